"""`torch.jit.trace`, `torch.export` and `torch.compile`: shapes are known, and tensor values are not.

Options: `onnx` (true for either exporter), `dynamic` (True, or the set of axes declared dynamic), `strict`
(of `jit.trace`), `method` (the one to run).
"""

import ast
import re
from dataclasses import dataclass

from modellint.interpreter import (
    Bound,
    Call,
    Class,
    Const,
    Dict,
    External,
    Fact,
    Frame,
    Function,
    Instance,
    Machine,
    Seq,
    Unfollowed,
    Value,
    Where,
    options,
)
from modellint.modes.inputs import root_call
from modellint.modes.runner import runs
from modellint.modes.tracing import Tracing
from modellint.semantics.copying.wrappers import Wrapped
from modellint.semantics.events import Conversion
from modellint.semantics.layers import is_layer
from modellint.semantics.objects import payload
from modellint.semantics.stock_layers import stock_name
from modellint.semantics.tensors import Kind, Origin, Tensor, Use, result_of_call, tensors_in
from modellint.semantics.transformers_bases import OUTPUT
from modellint.syntax.nodes import method_name

_COMPILING = {"torch.compiler.is_compiling", "torch._dynamo.is_compiling", "torch._utils.is_compiling"}
_GUARDS = {
    "trace": {"torch.jit.is_tracing", "torch._C._get_tracing_state", "torch._C._is_tracing", "torchvision._is_tracing"},
    "export": _COMPILING | {"torch.compiler.is_exporting"},
    "compile": _COMPILING | {"torch.compiler.is_dynamo_compiling"},
}
_EXTRACTED = (Kind.NUMBER, Kind.LIST, Kind.ARRAY)
_TAKEN_OUT = "this takes values out of a tensor"
_SIDE_EFFECTS = ("builtins.print", "warnings.warn", "time.time", "time.perf_counter")
_PACKED = re.compile("pack_padded_sequence|pack_sequence|PackedSequence")
_ALLOW_RNN = (External("torch._dynamo.config"), "allow_rnn")
_RECURRENT = ("torch.nn.RNN", "torch.nn.LSTM", "torch.nn.GRU")
_LOG_METHODS = ("debug", "info", "warning", "warn", "error", "critical", "exception", "log")


@dataclass(eq=False)
class FrozenValue(Fact):
    """What was taken out of a tensor at `where` goes back into the computation."""

    used: Where


@dataclass(eq=False)
class SideEffect(Fact):
    function: str


@dataclass(eq=False)
class GradientConstant(Fact):
    """A tensor that requires grad, and is no parameter, is read from the attribute set at `where`."""

    name: str
    read: Where


@dataclass(eq=False)
class OddResult(Fact):
    """The root returns something other than tensors in tuples and lists."""

    what: str


@dataclass(eq=False)
class CachedMethodCall(Fact):
    """A bound method that `lru_cache` wrapped at `where` is called."""

    called: Where


@dataclass(eq=False)
class RecurrentLayerCall(Fact):
    layer: Instance


@dataclass(eq=False)
class DataRead(Fact):
    """The `.data` of a traced tensor, taken at `where`, goes into the computation."""

    tensor: Tensor


class Capture(Tracing):
    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        is_onnx = bool(conversion.options.get("onnx"))
        self.guards = frozenset(_GUARDS[conversion.target] | ({"torch.onnx.is_in_onnx_export"} if is_onnx else set()))
        self.rebinds_in_place = is_onnx and conversion.target == "trace"
        self.functions_applied: list[Where] = []
        """The calls of `autograd.Function.apply`."""
        self._last_return: Where | None = None
        self._checked: set[ast.AST | None] = set()
        """The numbers taken from tensors that the model states something about."""

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        if tensor.traced or not is_layer(owner) or self.registry.is_hidden(owner):
            return tensor
        self.state_read.append((owner, name))
        if tensor.grad and tensor.role in ("", "leaf") and name in owner.stores and not self.is_new(vm, owner):
            vm.record(GradientConstant(owner.stores[name], name, vm.where(node)))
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
            result.source = (result.where, _TAKEN_OUT)
        return result

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if use is Use.BRANCH and tensor.kind is not Kind.TENSOR and _number(tensor) in self._checked:
            vm.record(Unfollowed(vm.where(node), "whether `torch._check` decides this test"))
            return
        super().use(vm, use, tensor, node, detail, container)
        if detail == "torch.tensor" and tensor.kind is Kind.TENSOR and tensor.origin >= Origin.RANDOM:
            vm.record(FrozenValue(vm.where(node), vm.where(node)))

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        if stock_name(layer) in _RECURRENT and layer is not self.root and _ALLOW_RNN not in vm.heap.notes:
            vm.record(RecurrentLayerCall(vm.where(call.node), layer))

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
            if direct and not any(o.kind in _EXTRACTED for o in operands):
                result.source = (result.where, _TAKEN_OUT)
        elif result.kind in (Kind.TENSOR, Kind.PARTS):
            self._note_frozen(vm, operands, result.where)

    def _note_data(self, vm: Machine, operands: list[Tensor]) -> None:
        for operand in operands:
            node = operand.where.node
            is_data = isinstance(node, ast.Attribute) and node.attr == "data" and operand.traced
            # A PackedSequence passes for a tensor here, and its `data` is an ordinary field.
            if is_data and not operand.is_guess and not _PACKED.search(operand.where.piece.source.text):
                vm.record(DataRead(operand.where, operand))

    def _note_frozen(self, vm: Machine, operands: list[Tensor], used: Where) -> None:
        for operand in operands:
            if operand.kind in _EXTRACTED and operand.origin >= Origin.RANDOM and operand.source is not None:
                where, why = operand.source
                vm.record(FrozenValue(where if why is _TAKEN_OUT else operand.where, used))

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        self.note_call(vm, name, call)
        if name == "torch.autograd.Function.apply":
            self.functions_applied.append(vm.where(call.node))
            if self.conversion.target == "trace" and not self.conversion.options.get("onnx"):
                return result_of_call(vm, call)  # The graph calls it in Python, with real tensors.
        elif name.startswith("torch._check") and self.conversion.target != "trace":
            self._checked.update(filter(None, map(_number, tensors_in(call.args[:1]))))
        elif name in _SIDE_EFFECTS or (name.startswith("logging.") and name.endswith(_LOG_METHODS)):
            vm.record(SideEffect(vm.where(call.node), name))
        return None

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        owner, callee = call.get(0), getattr(call.node, "func", None)
        held = (
            owner.attrs.get(callee.attr) if isinstance(owner, Instance) and isinstance(callee, ast.Attribute) else None
        )
        if isinstance(held, Wrapped) and "cache" in held.wrapper and isinstance(held.function, Bound):
            vm.record(CachedMethodCall(held.where, vm.where(call.node)))
        return None

    def leave(self, vm: Machine, frame: Frame) -> None:
        self._last_return = frame.returns[0][1] if frame.returns else None

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        self._note_data(vm, list(tensors_in([result])))
        if self._last_return is None:
            return
        self._note_frozen(vm, list(tensors_in([result])), self._last_return)
        for value, _ in options(result):
            if what := _odd_part(value):
                vm.record(OddResult(self._last_return, what))


def _number(tensor: Tensor) -> ast.AST | None:
    """Where the value that it is worked out from was taken."""
    return tensor.source[0].node if tensor.source and tensor.holds_data else None


def _takes_only_form(node: ast.AST) -> bool:
    name = method_name(node)
    return name.startswith("new") or name.endswith(("_like", "_as"))


def _odd_part(value: Value, depth: int = 3) -> str:
    if isinstance(payload(value), Dict):
        return "a dict"
    if isinstance(value, Instance) and isinstance(value.cls, Class) and OUTPUT in value.cls.described:
        return "a dict"
    if isinstance(value, Const):
        return "None" if value.value is None else f"a Python {type(value.value).__name__}"
    if isinstance(value, Seq) and depth:
        return next(filter(None, (_odd_part(item, depth - 1) for item in value.content.values)), "")
    return ""


@runs("trace", "export", "compile")
def run_capture(vm: Machine, conversion: Conversion) -> None:
    root, where = conversion.model, conversion.where
    mode = vm.observer = Capture(vm, conversion)
    method = conversion.options.get("method") or "forward"
    callee = vm.attribute(root, method, where.node) if is_layer(root) else root

    def run() -> Value:
        call = root_call(vm, callee, conversion.examples, where)
        return (root if method == "forward" else callee).call(vm, call)

    mode.returned(vm, mode.call_twice(vm, run))
