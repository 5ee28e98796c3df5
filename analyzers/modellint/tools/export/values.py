"""Export's tensors are fake: they have no values, even where no input goes into them."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from modellint.interpreter import (
    NONE,
    Call,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    Plain,
    Seq,
    Value,
    Where,
    constant,
    tuple_of,
)
from modellint.interpreter.described import each
from modellint.interpreter.where import Condition
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.lint.queries import parent
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.models.measures import first_axis
from modellint.models.members import number_in
from modellint.models.mode import TensorUse
from modellint.models.sizing import facts_of, learn
from modellint.models.tensors import Kind, Origin, Tensor, Use, tensors_in
from modellint.shapes import Expr, Size, Symbol, Test, depends_on_data, eq
from modellint.shapes.dtypes import FLOATS
from modellint.shapes.scalars import Real, symbols_of, truth_of
from modellint.syntax.nodes import callee_name, dotted
from modellint.tools.export.facts import ConstantWritten, ExactTypeTest, StrictRefusal
from modellint.tools.export.limits import BOTH, OWN_ATTRIBUTE, SCRIPTED_LAYER, STRICT
from modellint.tools.export.sizes import Symbolic
from modellint.tools.tracing.capture import as_dense
from modellint.tools.tracing.mode import RefusedCall
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.script_functions import is_script_method
from modellint.tools.tracing.sides import SidesAlike, aliases
from modellint.tools.tracing.traced_values import needs_values

_HIDDEN = Origin.RANDOM
"""The origin of a result whose values export cannot see, though they come from no input."""
_FACTORIES = frozenset(each("torch", "zeros ones empty full arange linspace logspace eye"))
_LITERALS = frozenset(each("torch", "tensor as_tensor Tensor FloatTensor LongTensor"))
"""Of one number these make a constant, whose value non-strict export keeps."""
_NUMPY = (Use.NUMPY, Use.NUMPY_CALL)
_DYNAMO_TRACES = (*_NUMPY, Use.NUMBER, Use.LENGTH, Use.EXTREME)
_INSPECTORS = frozenset(each("builtins", "type getattr hasattr"))
_ROWS = (Use.LENGTH, Use.ITERATE, Use.STAR, Use.TOLIST)


class Valueless(Symbolic):
    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self._counts: dict[Tensor, Size] = {}
        """How many elements each mask selects. torch gives one symbol for all its uses."""
        self._plain: dict[Tensor, tuple[str, Where | None]] = {}
        """The reads of tensors that are plain attributes. Those are real, until an operator takes them."""
        self._own_attributes: dict[Tensor, dict[Hashable, Value]] = {}
        """What the model has set on a parameter. Its fake lacks these."""

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        """Record only what export cannot answer. The rules that all tracers share word it."""
        if tensor in self._plain and use in _NUMPY:
            _hide(tensor)
        if not tensor.traced or (use is Use.KEY and isinstance(container, Dict) and tensor.kind is not Kind.TENSOR):
            return
        where = vm.where(node)
        if tensor.kind in (Kind.SIZE, Kind.NUMBER):
            self.size_used(vm, use, tensor, node, detail)
            is_open = self._is_open(vm, use, tensor, where)
        elif tensor.kind is Kind.TENSOR and use in _ROWS and detail != "in":
            is_open = self._has_open_rows(vm, use, tensor, node)
        else:
            use, is_open = Use.BRANCH if detail == "in" else use, detail != "in" or self.strict is False
        if self.strict is not False and (use in _DYNAMO_TRACES or (use is Use.BRANCH and _is_rewritten(where))):
            return
        if is_open and (needs_values(tensor) or use in _NUMPY):
            vm.record(TensorUse(_unless_bounded(where, tensor), use, tensor, detail, container))
            is_truth = use is Use.BRANCH and tensor.kind is Kind.TENSOR and tensor.meta.dtype == "bool"
            if is_truth and vm.world.project.is_editable(where.path) and (found := aliases(vm, where, _may_refuse)):
                vm.record(SidesAlike(where, found))

    def _is_open(self, vm: Machine, use: Use, number: Tensor, where: Where) -> bool:
        value = facts_of(vm).simplify(number.value) if isinstance(number.value, Expr) else number.value
        if isinstance(value, int):
            return False
        if use is Use.EXTREME:
            return isinstance(value, Real) and number.kind is Kind.NUMBER  # Of integers it is an expression.
        if use is Use.BRANCH and _is_asserted(where):
            return False  # It becomes a check in the graph.
        is_vague = number.kind is Kind.SIZE and any(symbol.imprecise for symbol in symbols_of(value))
        if is_vague and number.ragged and number.axis not in (0, None):
            vm.give_up("whether tensor values decide this size", where)
            return False
        return True

    def _has_open_rows(self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST) -> bool:
        size = facts_of(vm).simplify(first_axis(tensor))
        if use is Use.TOLIST and self.strict and tensor.meta.dtype in FLOATS:
            vm.record(StrictRefusal(vm.where(node), "`tolist()` of a float tensor", "keep it a tensor"))
        elif use is Use.TOLIST:
            for length in tensor.meta.sizes if tensor.meta.ranked else (size,):
                self.concrete(vm, length, node, "tolist")
        elif use is Use.STAR and depends_on_data(size):
            self.needs_data(vm, [size], node, "*")
        return use in (Use.LENGTH, Use.ITERATE) and depends_on_data(size)

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        truth = super().test(vm, tensor, node)
        if truth is None and isinstance(tensor.value, (Test, Expr)) and _is_asserted(vm.where(node)):
            learn(vm, truth_of(tensor.value))
        return truth

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        seen = super().read_state(vm, tensor, owner, name, node)
        if isinstance(seen, Tensor) and seen is not tensor and not tensor.role and not self.is_new(vm, owner):
            self._plain[seen] = name, owner.stores.get(name)
        if isinstance(seen, Tensor) and seen is not tensor and (own := tensor.attributes(vm)):
            self._own_attributes[seen] = own
        return seen

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        if name in self._own_attributes.get(tensor, ()) and self.strict is False:
            vm.record(RefusedCall(vm.where(node), OWN_ATTRIBUTE))
            return self._own_attributes[tensor][name]
        return as_dense(name)

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        tensor = call.get(0)
        if name in _INSPECTORS and self.strict is False and isinstance(tensor, Tensor) and tensor.traced:
            if name == "builtins.type":
                _check_exact_type(vm, tensor, vm.where(call.node))
            elif constant(call.get(1)) in self._own_attributes.get(tensor, ()):
                vm.give_up("the code that misses an attribute of a parameter, which export drops", vm.where(call.node))
                return None
        return super().call_external(vm, name, call)

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        if layer is not self.root and layer.is_a(vm, SCRIPT_BASE) and _fails_as_child(vm, layer):
            vm.record(RefusedCall(vm.where(call.node), SCRIPTED_LAYER))
        return super().call_layer(vm, layer, call)

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        tensors = [operand for operand in operands if operand.kind in (Kind.TENSOR, Kind.PARTS)]
        if result.kind in (Kind.TENSOR, Kind.PARTS) and any(one.traced or one in self._plain for one in tensors):
            _hide(result)

    def made(self, vm: Machine, name: str, call: Call, result: Tensor) -> None:
        """A function or method has given this result."""
        first = call.get(0)
        is_long = isinstance(first, Seq) and first.content.exact and len(first.content.values) > 1
        is_derived = name.endswith("_like") or name.startswith("torch.Tensor.new_")
        if name in _LITERALS and self.strict is False and isinstance(first, Tensor) and _is_unknown_size(first):
            result.traced, result.origin = False, Origin.CONSTANT
        elif name in _FACTORIES or (name in _LITERALS and (is_long or self.strict)) or (is_derived and result.traced):
            _hide(result)
        elif isinstance(first, Tensor) and name in ("torch.nonzero", "torch.Tensor.nonzero"):
            self._counted(vm, first, result)
        elif isinstance(first, Tensor) and name.endswith("_") and not name.endswith(("__", "requires_grad_")):
            self._written(vm, first, call.node)

    def shaped(self, vm: Machine, name: str, call: Call, result: Value) -> Value:
        guards = len(self.size_guards)
        result, key = super().shaped(vm, name, call, result), call.get(1)
        keys = key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,)
        if any(isinstance(one, Seq) for one in keys):
            del self.size_guards[guards:]  # A list of indices becomes a tensor, which is checked only when it runs.
        masks = [one for one in keys if isinstance(one, Tensor) and one.meta.dtype == "bool"]
        if name == "torch.Tensor.__getitem__" and len(masks) == 1 and isinstance(result, Tensor):
            self._counted(vm, masks[0], result)
        return result

    def _counted(self, vm: Machine, mask: Tensor, result: Tensor) -> None:
        for size in result.meta.sizes:
            if isinstance(size, Symbol) and isinstance(size.origin, Where) and size.origin.node is result.where.node:
                learn(vm, eq(size, self._counts.setdefault(mask, size)))

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        super().item_set(vm, tensor, key, value, node)
        self._written(vm, tensor, node)

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        self._written(vm, tensor, node)
        return super().update_in_place(vm, tensor, operator, other, node)

    def _written(self, vm: Machine, tensor: Tensor, node: ast.AST) -> None:
        while tensor not in self._plain and tensor.operands and _may_alias(tensor):
            tensor = tensor.operands[0]
        if tensor in self._plain:
            vm.record(ConstantWritten(vm.where(node), *self._plain[tensor]))


def _check_exact_type(vm: Machine, tensor: Tensor, where: Where) -> None:
    test = parent(where)
    if tensor.kind is not Kind.TENSOR or tensor.is_guess or not isinstance(test, ast.Compare):
        return
    real = External("torch.nn.Parameter" if tensor.role == "parameter" else "torch.Tensor")
    sides = [one for side in (test.left, *test.comparators) for one in getattr(side, "elts", [side])]
    if any(dotted(side) and vm.evaluate_or_unknown(side) == real for side in sides):
        vm.record(ExactTypeTest(where.at(test), tensor))


def _fails_as_child(vm: Machine, layer: Instance) -> bool:
    """A traced layer exports. A `script_method` runs as Python, with something else for `self`."""
    if isinstance(layer, Converted):
        return layer.conversion.target == "script"
    forward = layer.lookup(vm, "forward")
    if not isinstance(forward, Function):
        return False
    own = [one.arg for one in forward.node.args.args[:1]]
    reads = [node for node in ast.walk(forward.node) if isinstance(node, ast.Attribute) and dotted(node.value) in own]
    return bool(reads) if is_script_method(forward) else any(is_layer(layer.attrs.get(one.attr, NONE)) for one in reads)


def open_numbers(vm: Machine, value: Value | None) -> list[Tensor]:
    """The numbers, and the tensors that stand for one, in an argument whose values export does not know."""
    numbers = [one for one in tensors_in([value] if value else []) if one.traced and needs_values(one)]
    sizes = [facts_of(vm).simplify(one.value) if isinstance(one.value, Expr) else None for one in numbers]
    return [
        one
        for one, size in zip(numbers, sizes)
        if (one.kind is Kind.TENSOR and one.meta.ranked and not one.meta.sizes)
        or (size is not None and depends_on_data(size))
    ]


def as_numbers(vm: Machine, sizes: Seq, node: ast.AST) -> Value:
    """An operator takes the number out of a tensor that it gets for a size."""

    def number(size: Value) -> Value:
        if not (isinstance(size, Tensor) and size.kind is Kind.TENSOR and open_numbers(vm, size)):
            return size
        taken = size.derive(vm.where(node), Kind.NUMBER)
        taken.value = number_in(vm, size, "int", node)
        return taken

    return tuple_of(vm, *map(number, sizes.content.values)) if sizes.content.exact else sizes


def _may_refuse(name: str) -> bool:
    """Dynamo traces the branches of `torch.cond`."""
    return name in STRICT or name in BOTH or not name.startswith(("torch.", "math.", "modellint."))


def _is_unknown_size(tensor: Tensor) -> bool:
    """It is followed only because its number was not worked out. To export it is most likely a constant."""
    return tensor.kind is Kind.SIZE and not tensor.ragged and all(one.imprecise for one in symbols_of(tensor.value))


def _hide(result: Tensor) -> None:
    if result.origin in (Origin.CONSTANT, Origin.SHAPE):
        result.origin, result.traced = _HIDDEN, True
        result.source = (result.where, "export sees no values in this tensor either")


def _may_alias(tensor: Tensor) -> bool:
    return tensor.base is not None or callee_name(tensor.where.node) in ("to", "type_as", "contiguous")


def _unless_bounded(where: Where, tensor: Tensor) -> Where:
    """Export knows how large such a size can be, which may settle a comparison with anything but 0 or 1."""
    test = tensor.value
    if not isinstance(test, Test) or not test.imprecise or any(size in (0, 1) for size in test.sizes()):
        return where
    bounded = Condition(where, Plain(bool), True, "no upper bound of that size settles the test")
    return Where(where.frame, where.node, (*where.conditions, bounded), where.scopes)


def _is_asserted(where: Where) -> bool:
    return isinstance(statement := where.statement(), ast.Assert) and statement.test is where.node


def _is_rewritten(where: Where) -> bool:
    """Dynamo turns a plain `assert tensor` into a check in the graph."""
    message = getattr(where.statement(), "msg", None)
    return _is_asserted(where) and (message is None or isinstance(message, ast.Constant))
