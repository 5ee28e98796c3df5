"""While tracing a size is a tensor. It is no `int` to those who ask, and `size += 1` changes it under every name."""

import ast

from modellint.interpreter import FALSE, NONE, TRUE, Call, External, Fact, Instance, Machine, Raised, Seq, Value, Where
from modellint.interpreter.described import each
from modellint.models.stock_layers import STOCK, stock_name
from modellint.models.tensors import TENSOR_CLASSES, Kind, Tensor, meta_of
from modellint.shapes.dtypes import FLOATS
from modellint.syntax.nodes import callee_name, method_name
from modellint.tools.tracing.traced_values import changes_nothing

_DEEPEST = 8
_COMPARED = "compared"
_PASS_ON = ("size", "zip", "enumerate", "list", "tuple", "reversed")
_FUNCTIONAL = "torch.nn.functional"
_WINDOW = ("kernel_size", "dilation", "padding", "stride")
_NEED_INTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([f"{_FUNCTIONAL}.unfold", "torch.nn.Unfold"], _WINDOW),
    **dict.fromkeys([f"{_FUNCTIONAL}.fold", "torch.nn.Fold"], ("output_size", *_WINDOW)),
    **dict.fromkeys(
        each(_FUNCTIONAL, "adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d")
        + each("torch.nn", "AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool2d AdaptiveMaxPool3d"),
        ("output_size",),
    ),
    **dict.fromkeys([f"{_FUNCTIONAL}.lp_pool2d", "torch.nn.LPPool2d"], ("", "kernel_size")),
    **{
        f"torch.nn.{kind}Pad{axes}d": ("padding",)
        for kind in ("Zero", "Constant", "Reflection", "Replication", "Circular")
        for axes in (1, 2, 3)
    },
}
"""The parameters, after the input or `self`, for which torch's own code takes a size for a sequence."""
_SCALED = each(_FUNCTIONAL, "interpolate upsample")
_TYPED_CONSTRUCTORS = each("torch", "Tensor.new FloatTensor DoubleTensor HalfTensor")
_CHECKS = each("torch", "_check _check_index _check_value _check_type _check_is_size")
_UNPOOLS = {
    **dict.fromkeys(each(_FUNCTIONAL, "max_unpool1d max_unpool2d max_unpool3d"), 5),
    **dict.fromkeys(each("torch.nn", "MaxUnpool1d MaxUnpool2d MaxUnpool3d"), 2),
}
"""The position of `output_size`."""
_UNPOOLS_CHECK = (2, 14)
"""The oldest torch that is known to refuse them."""


class SizeRefused(Fact):
    """The code at `where` raises, as it gets a tensor for a size."""

    what: str
    advice: str = "convert it with `int()`, which fixes it in the graph"
    test: Where | None = None
    """The type test that leads there."""


class SizeUpdated(Fact):
    """The augmented assignment at `where` changes a size that is then used under another name."""

    used: Where


class SizeUpdates:
    def __init__(self) -> None:
        self._updated: dict[Tensor, Where] = {}

    def updated(self, vm: Machine, size: Tensor, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name) and is_tensor(size):
            self._updated[size] = vm.where(node)

    def used(self, vm: Machine, operands: list[Tensor], node: ast.AST) -> None:
        for operand in operands if self._updated else ():
            update = self._updated.get(operand)
            if update is None or update.node is node or not all(one in vm.conditions for one in update.conditions):
                continue
            if vm.frame is not update.frame or not _is_named(vm, operand, update):
                vm.record(SizeUpdated(self._updated.pop(operand), vm.where(node)))


def _is_named(vm: Machine, size: Tensor, update: Where) -> bool:
    """A loop that may not have run at all leaves it under the assigned name."""
    match update.node:
        case ast.AugAssign(target=ast.Name(id=name)):
            return vm.frame.vars.get(name) is size
    return False


class SizeTests:
    """Type tests get the tracer's answer. Where the code then raises, that is put down to the test."""

    def __init__(self) -> None:
        self._reversed: dict[Tensor, tuple[Where, int]] = {}

    def answer(self, vm: Machine, size: Tensor, classes: list[Value], node: ast.AST) -> Value | None:
        names = {cls.name for cls in classes if isinstance(cls, External)}
        if len(names) < len(classes) or not is_tensor(size):
            return None
        if not names.isdisjoint(TENSOR_CLASSES):
            return TRUE
        if names.isdisjoint(("builtins.int", "numbers.Integral", "numbers.Real", "numbers.Number")):
            return None
        where = vm.where(node)
        self._reversed[size] = where, vm.steps
        if vm.world.project.is_editable(where.path) and not changes_nothing(where):
            vm.give_up("whether this code does the same for a size that jit.trace has made a tensor", where)
        return FALSE

    def taken_apart(self, vm: Machine, size: Tensor, node: ast.AST) -> None:
        if size in self._reversed:
            vm.record(SizeRefused(vm.where(node), "this takes it for a sequence", test=self._reversed[size][0]))

    def raised(self, vm: Machine, error: Raised) -> None:
        for test, steps in self._reversed.values() if error.where and not vm.guarded else ():
            if vm.steps - steps <= vm.limits.blame_steps and len(vm.conditions) <= len(test.conditions):
                return vm.record(SizeRefused(error.where or test, "this check refuses it", test=test))


def check_call(vm: Machine, name: str, call: Call) -> None:
    if name == f"{STOCK}.__init__" and isinstance(layer := call.arg(0), Instance):
        name = stock_name(layer) or ""
    shown = name.rpartition(".")[2]
    for position, keyword in enumerate(_NEED_INTS.get(name, ()), 1):
        if keyword and is_tensor(call.get(position, keyword)):
            advice = "pass a tuple with one size for each axis"
            return vm.record(SizeRefused(vm.where(call.node), f"`{shown}` refuses one as `{keyword}`", advice))
    if name in _SCALED and call.get(5, "recompute_scale_factor") in (None, NONE, FALSE):
        if _holds_tensor(call.get(2, "scale_factor")):
            vm.record(SizeRefused(vm.where(call.node), f"`{shown}` refuses one as `scale_factor`", "pass `size`"))
    elif name in _TYPED_CONSTRUCTORS and is_tensor(call.args[-1] if call.args else None):
        if len(call.args) == 1 + (shown == "new") and _is_never_long(name, call.args[0]):
            vm.record(SizeRefused(vm.where(call.node), f"`{shown}` takes a lone one for its data", "use `torch.empty`"))
    elif name in _CHECKS and is_tensor(call.get(0, "cond")):
        vm.record(SizeRefused(vm.where(call.node), f"`{shown}` refuses a test of one", "use `torch._assert`"))
    elif name.startswith(_FUNCTIONAL):
        check_unpooling(vm, name, call)


def _is_never_long(name: str, first: Value) -> bool:
    return not name.endswith(".new") or meta_of(first).dtype in FLOATS


def check_unpooling(vm: Machine, name: str, call: Call) -> None:
    if name not in _UNPOOLS or call.more:
        return
    given, where = call.get(_UNPOOLS[name], "output_size") or NONE, vm.where(call.node)
    if given is NONE or _holds_tensor(given) or (isinstance(given, Tensor) and given.kind is Kind.SHAPE):
        if (vm.world.project.version("torch") or _UNPOOLS_CHECK) < _UNPOOLS_CHECK:
            return vm.give_up("whether this version of torch can trace unpooling", where)
        vm.record(SizeRefused(where, "unpooling refuses those of its output", "pass `output_size` as Python ints"))


def compared(size: Tensor) -> None:
    """`min` and `max` give a copy of it, though they may choose a Python number."""
    if size.kind is Kind.SIZE:
        size.extra = _COMPARED


def _holds_tensor(value: Value | None) -> bool:
    return any(map(is_tensor, value.content.values if isinstance(value, Seq) else (value,)))


def is_tensor(size: Value | None, depth: int = _DEEPEST) -> bool:
    """Whether it is a size that the tracer has made a tensor. `int()`, `len()` and `math` give Python's numbers."""
    if not (isinstance(size, Tensor) and size.traced and size.kind is Kind.SIZE and size.operands and depth):
        return False
    if size.extra is _COMPARED:
        return False
    node, whole = size.where.node, size.operands[0]
    if isinstance(node, (ast.BinOp, ast.AugAssign, ast.Compare)):
        return any(is_tensor(operand, depth - 1) for operand in size.operands)
    if whole.kind is Kind.TENSOR:
        return method_name(node) == "numel"
    is_item = not isinstance(node, ast.Call) or callee_name(node) in _PASS_ON
    return is_item and whole.kind is Kind.SHAPE and not isinstance(whole.where.node, ast.BinOp)
