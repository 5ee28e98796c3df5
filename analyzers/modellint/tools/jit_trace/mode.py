"""`torch.jit.trace`: real tensors run, and whatever Python takes out of one is frozen in the graph."""

import ast

from modellint.interpreter import (
    Call,
    Class,
    Const,
    Dict,
    Fact,
    Frame,
    Function,
    Instance,
    Machine,
    OneOf,
    Raised,
    Seq,
    Value,
    Where,
    constant,
    options,
)
from modellint.interpreter.objects import Opaque, payload
from modellint.libraries.torch.custom_ops import annotated_result
from modellint.libraries.transformers.bases import OUTPUT
from modellint.models.events import Conversion
from modellint.models.layers import descendants, hooks, is_layer, training_flag
from modellint.models.measures import DEVICE, value_of
from modellint.models.reach import members, reachable
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import Kind, Origin, Tensor, Use, result_of_call, tensors_in
from modellint.syntax.nodes import dotted, method_name
from modellint.tools.jit_trace import bools, sizes
from modellint.tools.tracing.capture import EXTRACTED, TAKEN_OUT, Capture
from modellint.tools.tracing.limits import BACKWARD_HOOK
from modellint.tools.tracing.mode import RefusedCall
from modellint.tools.tracing.recording import builds_layer
from modellint.tools.tracing.script_functions import is_script_method

SCRIPTED_IF_TRACING = "__script_if_tracing_wrapper"
GUARDS = frozenset(
    {"torch.jit.is_tracing", "torch._C._get_tracing_state", "torch._C._is_tracing", "torchvision._is_tracing"}
)

OBJECT = "an object that is no tensor or container"
STATE = "nothing but a tensor that the model keeps"


class FrozenValue(Fact):
    """What was taken out of a tensor at `where` goes back into the computation."""

    used: Where


class GradientConstant(Fact):
    """A tensor that requires grad, and is no parameter, is read from the attribute set at `where`."""

    name: str
    read: Where


class DeviceFrozen(Fact):
    """A tensor is made on, or moved to, the device of another."""


class TrainingFrozen(Fact):
    """A dropout or a batch norm runs in training mode at `where`."""

    what: str


class OddResult(Fact):
    """The root returns something other than tensors in tuples and lists."""

    what: str


def _odd_part(result: Value) -> str:
    parts = reachable(result, lambda value: value.content.values if isinstance(value, Seq) else ())
    return next(filter(None, map(_oddity, parts)), "")


def _foreign_part(result: Value) -> str:
    """An object that not even the ONNX exporter, which takes dicts, strings and None, can flatten."""
    parts = reachable(result, lambda value: () if isinstance(value, OneOf) else members(value))
    return OBJECT if any(map(_is_bare_object, parts)) else ""


def _is_bare_object(value: Value) -> bool:
    if isinstance(value, Instance) and isinstance(value.cls, Class):
        return value.cls.described == {"builtins.object"}
    name = value.cls.name if isinstance(value, Instance) else value.name if isinstance(value, Opaque) else ""
    return name == "builtins.object"


def _oddity(value: Value) -> str:
    if isinstance(payload(value), Dict):
        return "a dict"
    if isinstance(value, Instance) and isinstance(value.cls, Class) and OUTPUT in value.cls.described:
        return "a dict"
    if isinstance(value, Seq) and value.kind == "list" and any(isinstance(one, Seq) for one in value.content.values):
        return "a list of lists or tuples"
    if isinstance(value, Tensor) and value.kind is Kind.PARTS and isinstance(value.value, tuple):
        return "None" if None in value.value else ""
    if isinstance(value, Const):
        return "None" if value.value is None else f"a Python {type(value.value).__name__}"
    return ""


def _is_moot(vm: Machine, operand: ast.AST) -> bool:
    """Whether a setting later in the same `and` or `or` decides the test, whatever this operand is."""
    match vm.where(operand).enclosing()[:2]:
        case [ast.BoolOp(op=sign, values=parts), ast.If() | ast.While()] if operand in parts:
            later = [vm.evaluate_or_unknown(part) for part in parts[parts.index(operand) + 1 :] if dotted(part)]
            return any(type(one) is Const and bool(one.value) is isinstance(sign, ast.Or) for one in later)
    return False


class Trace(Capture):
    guards = GUARDS

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.rebinds_in_place = self.options.onnx
        self._last_return: Where | None = None
        self._distributions: set[ast.AST] = set()
        self._size_updates = sizes.SizeUpdates()
        self._size_tests = sizes.SizeTests()
        self._used_in_place: set[Where] = set()
        """Where each such parameter or buffer was made."""

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        seen = super().read_state(vm, tensor, owner, name, node)
        is_constant = seen is not tensor and tensor.role in ("", "leaf")
        if is_constant and tensor.grad and name in owner.stores and not self.is_new(vm, owner):
            vm.record(GradientConstant(owner.stores[name], name, vm.where(node)))
        return seen

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        super().stock_forward(vm, layer, call)
        name = stock_name(layer) or ""
        sizes.check_unpooling(vm, name, call)
        drops = "Dropout" in name and constant(layer.attrs.get("p")) != 0
        learns = "BatchNorm" in name and constant(layer.attrs.get("track_running_stats")) is not False
        if (drops or learns) and constant(training_flag(layer)) is True:
            vm.record(TrainingFrozen(vm.where(call.node), "dropout" if drops else "batch norm"))

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if use is Use.BRANCH and _is_moot(vm, node):
            return
        if use in (Use.ITERATE, Use.STAR, Use.LENGTH):
            self._size_tests.taken_apart(vm, tensor, node)
        elif use is Use.EXTREME:
            sizes.compared(tensor)
        super().use(vm, use, tensor, node, detail, container)
        if use is Use.NUMPY_CALL and detail.startswith("numpy.random.") and not tensor.holds_data:
            self._draws.drew(vm, detail, vm.where(node))
        if detail == "torch.tensor" and tensor.kind is Kind.TENSOR and tensor.origin >= Origin.RANDOM:
            vm.record(FrozenValue(vm.where(node), vm.where(node)))

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        return self._size_tests.answer(vm, tensor, classes, node) or super().is_instance(vm, tensor, classes, node)

    def raised(self, vm: Machine, error: Raised) -> None:
        self._size_tests.raised(vm, error)

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        self._size_updates.used(vm, operands, node)
        if operands and operands[0].role and (isinstance(node, ast.AugAssign) or method_name(node).endswith("_")):
            self._used_in_place.add(operands[0].where)
        if result.kind in (Kind.TENSOR, Kind.PARTS):
            self._note_frozen(vm, operands, result.where)

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        self._size_updates.updated(vm, tensor, node)
        return super().update_in_place(vm, tensor, operator, other, node)

    def _note_frozen(self, vm: Machine, operands: list[Tensor], used: Where) -> None:
        for operand in operands:
            if operand.kind in EXTRACTED and operand.origin >= Origin.RANDOM and operand.source is not None:
                where, why = operand.source
                vm.record(FrozenValue(where if why is TAKEN_OUT else operand.where, used))

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        result = super().call_external(vm, name, call)
        bools.check_call(vm, name, call)
        sizes.check_call(vm, name, call)
        is_dropout = name.startswith("torch.nn.functional.dropout") and constant(call.get(1, "p")) != 0
        if (
            is_dropout
            and constant(call.get(2, "training")) is True
            and not isinstance(call.node_of(2, "training"), ast.Constant)
        ):
            vm.record(TrainingFrozen(vm.where(call.node), "dropout"))
        if name.startswith("torch.distributions.") and name.rpartition(".")[2][0].isupper():
            self._distributions.add(call.node)
        elif name.startswith("torch.") and any(value_of(value) is DEVICE for value in call.values()):
            vm.record(DeviceFrozen(vm.where(call.node)))
        if name == "torch.autograd.Function.apply" and not self.options.onnx:
            return result_of_call(vm, call)  # The graph calls it in Python, with real tensors.
        return result

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        bools.check_operator(vm, operator, tensor, other, node)
        if operator == "getitem":
            self._size_tests.taken_apart(vm, tensor, node)
        return super().tensor_operator(vm, operator, tensor, other, node)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        is_compiled = SCRIPTED_IF_TRACING in function.attrs or is_script_method(function)
        return annotated_result(vm, function, call) if is_compiled else None

    def leave(self, vm: Machine, frame: Frame) -> None:
        self._last_return = frame.returns[0][1] if frame.returns else None

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        if self._last_return is None:
            return
        self._note_frozen(vm, list(tensors_in([result])), self._last_return)
        forms = options(result)
        for value, conditions in forms:
            if len(forms) > 1 and isinstance(value, Const) and any(one.subject.runtime for one in conditions):
                continue  # Only other data leads there, and the branch is reported as frozen.
            is_distribution = any(tensor.where.node in self._distributions for tensor in tensors_in([value]))
            if what := OBJECT if is_distribution else _foreign_part(value) or _odd_part(value):
                vm.record(OddResult(self._last_return, what))
        made = result.where if isinstance(result, Tensor) and result.kind is Kind.TENSOR else None
        if made is not None and builds_layer(made) and made not in self._used_in_place:
            vm.record(OddResult(self._last_return, STATE))


def run(vm: Machine, conversion: Conversion) -> None:
    mode = Trace(vm, conversion)
    for layer in descendants(conversion.model) if is_layer(conversion.model) and not mode.options.onnx else ():
        backward = [hook for hook in hooks(layer) if method_name(hook.where.node).endswith("backward_hook")]
        vm.facts += [RefusedCall(hook.where, BACKWARD_HOOK) for hook in backward]
    mode.run(vm)
