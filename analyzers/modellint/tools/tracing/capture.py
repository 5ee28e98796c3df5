"""What jit.trace and export have in common: shapes are known, and tensor values are not."""

import ast
from dataclasses import dataclass

from modellint.interpreter import FALSE, Call, External, Fact, Instance, Machine, OneOf, Plain, Unknown, Value, Where
from modellint.lint.references import mentions
from modellint.models.events import Conversion, Options
from modellint.models.inputs import as_input, parameters, root_call
from modellint.models.layers import descendants, is_layer
from modellint.models.measures import Array
from modellint.models.stock_layers import is_unbuilt
from modellint.models.tensors import Kind, Tensor, Use, tensors_in
from modellint.syntax.nodes import method_name
from modellint.tools.tracing.dynamic import Dynamic, declare
from modellint.tools.tracing.limits import LAZY
from modellint.tools.tracing.mode import RefusedCall, Tracing

COMPILING = frozenset({"torch.compiler.is_compiling", "torch._dynamo.is_compiling", "torch._utils.is_compiling"})
EXTRACTED = (Kind.NUMBER, Kind.LIST, Kind.ARRAY)
TAKEN_OUT = "this takes values out of a tensor"
_PACKED = ("pack_padded_sequence", "pack_sequence", "PackedSequence")


@dataclass(frozen=True)
class CaptureOptions(Options):
    onnx: bool = False
    """Whether an ONNX exporter makes the call."""
    strict: bool | None = False
    """For export, None means that either capture may run, so that only what both refuse is reported."""
    dynamic: Dynamic = Dynamic()  # noqa: RUF009
    dynamic_shapes: Value | None = None
    complete: bool = False
    """Whether the first example has all the arguments that the root gets."""


class DataRead(Fact):
    """The `.data` of a traced tensor, taken at `where`, goes into the computation."""

    tensor: Tensor


class Capture(Tracing):
    skips_plumbing = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.run_twins_once()
        self.options = conversion.given(CaptureOptions)
        self.sizes = self.options.dynamic.sizes()
        """What stands for each declared size."""
        if self.options.onnx:
            self.guards |= {"torch.onnx.is_in_onnx_export"}
        self.functions_applied: list[Where] = []
        """The calls of `autograd.Function.apply`."""

    def run(self, vm: Machine) -> None:
        root, where, method = self.root, self.conversion.where, self.options.method
        vm.observer = self
        callee = vm.attribute(root, method, where.node) if is_layer(root) else root

        for layer in unbuilt_layers(root, where):
            vm.record(RefusedCall(layer.where, LAZY))

        def call_root() -> Value:
            call = self._arguments(vm, callee)
            declare(call, self.sizes)
            return (root if method == "forward" else callee).call(vm, call)

        self.returned(vm, self.call_twice(vm, call_root))

    def _arguments(self, vm: Machine, callee: Value) -> Call:
        where, examples = self.conversion.where, self.conversion.examples
        is_seen = not self.conversion.real and bool(examples) and not (examples[0].rest or examples[0].more)
        if not (self.options.complete or is_seen) or any(
            isinstance(one, (Plain, Unknown, OneOf)) for one in examples[0].values()
        ):
            return root_call(vm, callee, examples, where)
        named = {key: one for one in parameters(vm, callee) for key in (one.position, one.name)}

        def traced(key: int | str, value: Value) -> Value:
            return as_input(vm, value, *((named[key].where, named[key].name) if key in named else (where, "input")))

        keywords = {name: traced(name, value) for name, value in examples[0].kwargs.items()}
        return Call([traced(*numbered) for numbered in enumerate(examples[0].args)], keywords, where.node)

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        if tensor.traced or not is_layer(owner) or self.registry.is_hidden(owner):
            return tensor
        self.state_read.append((owner, name))
        seen = tensor.fresh()
        if tensor.role:
            seen.traced, seen.source = True, (vm.where(node), f"`{name}` is part of the model's state")
        return seen

    def drew_random(self, vm: Machine, name: str, result: Value, where: Where) -> None:
        if isinstance(result, Tensor):
            result.traced, result.source = True, result.source or (where, "this is drawn anew on each call")
        super().drew_random(vm, name, result, where)

    def extract(self, vm: Machine, use: Use, tensor: Tensor, kind: Kind, node: ast.AST, function: str) -> Value:
        result = super().extract(vm, use, tensor, kind, node, function)
        if isinstance(result, Tensor) and tensor.kind is Kind.TENSOR:
            result.source = (result.where, TAKEN_OUT)
        return result

    def length(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        result = super().length(vm, tensor, node)
        if isinstance(result, Tensor):
            result.axis = 0
        return result

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        if not _takes_only_form(node):
            self._note_data(vm, operands)
        axes = {operand.axis for operand in operands if operand.kind is Kind.SIZE}
        result.axis = axes.pop() if len(axes) == 1 and result.kind is Kind.SIZE else None
        if result.kind is Kind.ARRAY or result.kind is Kind.NUMBER:
            direct = [o for o in operands if o.kind is Kind.TENSOR and o.traced]
            if direct and not any(o.kind in EXTRACTED for o in operands):
                result.source = (result.where, TAKEN_OUT)

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if isinstance(other, Array) and tensor.kind is Kind.TENSOR and isinstance(node, ast.BinOp):
            self.use(vm, Use.NUMPY_CALL, tensor, node, "numpy.ndarray")  # torch leaves the operator to the array.
        return None

    def _note_data(self, vm: Machine, operands: list[Tensor]) -> None:
        for operand in operands:
            node = operand.where.node
            is_data = isinstance(node, ast.Attribute) and node.attr == "data" and operand.traced
            # A PackedSequence passes for a tensor here, and its `data` is an ordinary field.
            if is_data and not operand.is_guess and _may_be_packed(operand) and mentions(operand.where, *_PACKED):
                vm.give_up("whether this `.data` is that of a tensor or of a packed sequence", operand.where)
            elif is_data and not operand.is_guess:
                vm.record(DataRead(operand.where, operand))

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        self.note_call(vm, name, call)
        if name == "torch.autograd.Function.apply":
            self.functions_applied.append(vm.where(call.node))
        return None

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        self._note_data(vm, list(tensors_in([result])))


def unbuilt_layers(root: Value, converted: Where) -> list[Instance]:
    """The lazy layers that have not run. Loading weights builds them too."""
    found = [layer for layer in descendants(root) if is_unbuilt(layer)] if is_layer(root) else []
    return [] if not found or mentions(converted, "load_state_dict") else found


def _may_be_packed(data: Tensor) -> bool:
    return not all(owner.kind is Kind.TENSOR and owner.meta.ranked for owner in data.operands)


def _takes_only_form(node: ast.AST) -> bool:
    name = method_name(node)
    return name.startswith("new") or name.endswith(("_like", "_as"))


def as_dense(name: str) -> Value | None:
    """An attribute that is the same for all the tensors that export and Dynamo take."""
    if name == "layout":
        return External("torch.strided")
    return FALSE if name in ("is_sparse", "is_nested", "is_quantized", "is_meta") else None
