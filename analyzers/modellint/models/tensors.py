"""Tensors of any framework, and everything worked out from one: shapes, sizes, numbers and arrays."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, IntEnum
from typing import TYPE_CHECKING, Any

from modellint.interpreter import (
    FALSE,
    NONE,
    TRUE,
    Bound,
    Call,
    Const,
    Dict,
    External,
    Instance,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    Slice,
    Unknown,
    Value,
    Where,
)  # fmt: skip
from modellint.interpreter.described import ancestors, each
from modellint.interpreter.operators import COMPARISONS
from modellint.shapes import ANY_TENSOR, VARYING, Expr, Meta
from modellint.shapes.sizes import join

if TYPE_CHECKING:
    from modellint.models.mode import Mode


class Kind(Enum):
    """What it is when the model runs eagerly."""

    TENSOR = "tensor"
    PARTS = "tuple of tensors"
    SHAPE = "shape"
    SIZE = "size"
    META = "dtype or device"
    NUMBER = "number"
    LIST = "list"
    ARRAY = "array"
    ARGUMENT = "argument"
    """An argument of the root that is no tensor, but that a tool follows as if it were."""


class Origin(IntEnum):
    """What its contents depend on. An operation's result has the highest of its operands'."""

    CONSTANT = 0
    BUFFER = 1
    UNKNOWN = 2
    PARAMETER = 3
    SHAPE = 4
    RANDOM = 5
    INPUT = 6


class Use(Enum):
    """The ways in which Python needs a concrete value."""

    BRANCH = "branch"
    EXTREME = "min or max"
    ITERATE = "iterate"
    STAR = "star-unpack"
    LENGTH = "len"
    RANGE = "range"
    REPETITION = "repetition"
    NUMBER = "int, float or round"
    ITEM = "item"
    TOLIST = "tolist"
    NUMPY = "numpy method"
    NUMPY_CALL = "numpy function"
    MATH = "math function"
    FORMAT = "format"
    EINOPS = "einops"
    KEY = "key of a Python container"
    SET_ITEM = "item assignment"
    SIZE_ARGUMENT = "first of several sizes"
    SLICE_BOUND = "slice of a concrete tensor"
    CONCRETE_ARGUMENT = "argument that must be concrete"


_DATA = (Kind.TENSOR, Kind.PARTS, Kind.NUMBER, Kind.LIST, Kind.ARRAY)
_PROTOCOLS = each("collections.abc", "Iterable Sized Container Collection Reversible Hashable")
_TYPES = {
    Kind.PARTS: "builtins.tuple", Kind.SHAPE: "torch.Size", Kind.SIZE: "builtins.int", Kind.LIST: "builtins.list",
    Kind.ARRAY: "numpy.ndarray",
}  # fmt: skip
_SAME_DATA = frozenset({"T", "mT", "H", "mH", "real", "imag", "values", "indices", "data", "grad"})
_PAIR = ("values", "indices")
_METADATA = frozenset({"dtype", "device", "place", "is_cuda", "is_meta", "is_sparse", "is_nested", "is_quantized"})
_FLAGS = frozenset({"requires_grad", "stop_gradient", "layout", "volatile", "is_leaf", "is_cpu", "is_mps", "is_xpu"})
_TELLING = _METADATA.union(
    """shape size ndim dim view reshape permute transpose flatten chunk unsqueeze squeeze contiguous sum mean max
    min any all item tolist numpy detach float long abs""".split()  # noqa: SIM905
)
_FIELDS_OF_OUTPUTS = frozenset(
    "logits last_hidden_state hidden_states pooler_output sample loss keys items tensors features".split()  # noqa: SIM905
)
"""What code asks after to tell a model's output object from a bare tensor, which has none of these."""
TENSOR_CLASSES = frozenset({"torch.Tensor", "torch.autograd.Variable", "paddle.Tensor"})
RAGGED = Meta((), None, None, VARYING)
"""Of a tensor of which nothing is known, but that its shape depends on tensor values."""


def mode_of(vm: Machine) -> Mode:
    return vm.observer  # type: ignore[return-value]


class Tensor(Value):
    __slots__ = (
        "axis", "base", "extra", "framework", "grad", "kind", "meta", "operands", "origin", "role", "source", "stale",
        "traced", "value", "where",
    )  # fmt: skip
    reactive = True
    runtime = True

    def __init__(self, where: Where, origin: Origin = Origin.CONSTANT, kind: Kind = Kind.TENSOR) -> None:
        self.where = where
        self.kind = kind
        self.origin = origin
        self.traced = False
        self.source: tuple[Where, str] | None = None
        """Why it is traced, or which buffer it comes from."""
        self.meta = ANY_TENSOR
        """Its shape and dtype. A shape has its sizes here."""
        self.value: object = None
        """For a size, number, rank or dtype, what it is: see `shapes.scalars`. For parts, their metas."""
        self.operands: Sequence[Tensor] = ()
        """What it was worked out from, so that a finding can say where a size came from."""
        self.framework = ""
        """`paddle`, where its methods are Paddle's."""
        self.grad = False
        """Whether it requires grad. Without a `role` it is then no leaf."""
        self.role = ""
        """`parameter`, `buffer`, `transient` (a buffer outside the checkpoint), `leaf` or `mask`."""
        self.base: Tensor | None = None
        """The tensor that it is a view of."""
        self.stale: Where | None = None
        """An augmented assignment that should have changed it."""
        self.axis: int | None = None
        """For a size, the axis that it measures."""
        self.extra: Any = None
        """For the running mode. Operations drop it."""

    def fresh(self) -> Tensor:
        copy = self.derive(self.where, self.kind)
        copy.role, copy.meta, copy.value, copy.extra = self.role, self.meta, self.value, self.extra
        copy.operands = self.operands
        return copy

    def derive(self, where: Where, kind: Kind = Kind.TENSOR) -> Tensor:
        result = Tensor(where, self.origin, kind)
        result.traced, result.source, result.framework = self.traced, self.source, self.framework
        result.meta, result.operands = RAGGED if self.meta.data_dependent else ANY_TENSOR, (self,)
        result.grad = self.grad and kind in (Kind.TENSOR, Kind.PARTS) and "no_grad" not in where.scopes
        return result

    def refine(self, vm: Machine, meta: Meta) -> None:
        """Its use has shown more of its shape. What only a branch shows is not kept."""
        if self.traced and len(vm.conditions) <= len(self.where.conditions):
            self.meta = meta

    def change(self, vm: Machine, meta: Meta) -> None:
        """It is reshaped or cast in place."""
        is_certain = len(vm.conditions) <= len(self.where.conditions)
        if meta != self.meta:
            vm.heap.set_field(vm.heap.origin, self, "meta", meta if is_certain else meta.join(self.meta))

    @property
    def ragged(self) -> bool:
        """Whether a tool follows it, and its shape depends on tensor values, as after a mask selection."""
        return self.traced and self.meta.data_dependent

    @property
    def holds_data(self) -> bool:
        """Whether knowing it takes the values in a tensor, rather than only shapes."""
        return self.kind in _DATA or self.ragged

    @property
    def is_guess(self) -> bool:
        """Whether it is taken for a tensor only for want of an annotation or an example."""
        return isinstance(self.extra, Value)

    def symbolic(self) -> bool:
        return self.traced

    def needed(self, vm: Machine, use: str, node: ast.AST, detail: str = "") -> Value | None:
        return mode_of(vm).needed(vm, Use(use), self, node, detail)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return mode_of(vm).test(vm, self, node)

    def negate(self, vm: Machine, node: ast.AST) -> Value:
        return mode_of(vm).negate(vm, self, node)

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        return mode_of(vm).read_state(vm, self, owner, name, node)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        special = mode_of(vm).tensor_attribute(vm, self, name, node)
        if special is not None:
            return special
        if self.kind is Kind.META or (self.kind is Kind.ARGUMENT and name != "shape"):
            return self.derive(vm.where(node), self.kind)
        if name in ("shape", "ndim") or name in _METADATA or name in _FLAGS:
            return mode_of(vm).measure(vm, self, name, node)
        if self.kind is Kind.PARTS and name in (fields := getattr(self.value, "_fields", _PAIR)):
            return mode_of(vm).item(vm, self, Const(fields.index(name)), node)
        if name in _SAME_DATA:
            result = self.derive(vm.where(node))
            result.meta = self.meta if name in ("data", "grad") and self.kind is Kind.TENSOR else result.meta
            result.grad = result.grad and name not in ("data", "grad")
            result.base = self if name == "data" and self.role == "parameter" else None
            return mode_of(vm).shaped(vm, f"torch.Tensor.{name}", Call([self], {}, node), result)
        return Bound(External(f"torch.Tensor.{name}"), self)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        if self.kind is not Kind.TENSOR:
            return None
        return True if name in _TELLING else False if name in _FIELDS_OF_OUTPUTS else None

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        mode_of(vm).attribute_set(vm, self, name, node)
        if name == "requires_grad" and self.role and isinstance(value, Const):
            vm.heap.set_field(vm.heap.origin, self, "grad", bool(value.value))
        elif name == "data":
            mode_of(vm).data_set(vm, self, value, node)
            self.change(vm, meta_of(value))
        elif self.role == "parameter" and not vm.symbolic_run:
            self._keep(vm, self.attributes(vm) | {name: value})

    def delete_attribute(self, vm: Machine, name: str, node: ast.AST) -> None:
        if name in (kept := self.attributes(vm)):
            self._keep(vm, {other: value for other, value in kept.items() if other != name})

    def attributes(self, vm: Machine) -> dict[Hashable, Value]:
        """What was set on a parameter. After a branch that changes them, none is known."""
        kept = vm.heap.notes.get(self)
        return kept.table if isinstance(kept, Dict) else {}

    def _keep(self, vm: Machine, attributes: dict[Hashable, Value]) -> None:
        vm.heap.write(vm.heap.origin, vm.heap.notes, self, Dict(vm, attributes))

    def call(self, vm: Machine, call: Call) -> Value:
        return combine(
            vm, [self, *tensors_in(call.values())], call.node, self.kind if self.kind is Kind.META else Kind.TENSOR
        )

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        mode = mode_of(vm)
        if special := mode.tensor_operator(vm, "getitem", self, key, node):
            return special
        return (
            self._indexed(vm, key, node) if self.kind in (Kind.TENSOR, Kind.ARRAY) else mode.item(vm, self, key, node)
        )

    def _indexed(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        parts = key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,)
        indices = [part for part in parts if isinstance(part, Tensor)]
        bounds = [b for p in parts if isinstance(p, Slice) for b in p.parts if isinstance(b, Tensor) and b.traced]
        if bounds and not self.traced and self.origin is not Origin.UNKNOWN and not any(i.traced for i in indices):
            mode_of(vm).use(vm, Use.SLICE_BOUND, bounds[0], node, container=self)
        result = combine(vm, [self, *indices, *bounds], node, self.kind)
        if any(index.role == "mask" for index in indices):
            result.meta = RAGGED
        if all(isinstance(part, (Slice, Const)) for part in parts):
            result.base = self.base or self
        return mode_of(vm).shaped(vm, "torch.Tensor.__getitem__", Call([self, key], {}, node), result)

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        mode_of(vm).use(vm, Use.SET_ITEM, self, node)
        mode_of(vm).item_set(vm, self, key, value, node)
        parts = key.content.values if isinstance(key, Seq) else (key,)
        bounds = [b for p in parts if isinstance(p, Slice) for b in p.parts if isinstance(b, Tensor) and b.traced]
        if bounds and not self.traced and self.origin is not Origin.UNKNOWN:
            mode_of(vm).use(vm, Use.SLICE_BOUND, bounds[0], node, container=self)
        call = Call([self, key, value], {}, node)
        mode_of(vm).shaped(vm, "torch.Tensor.__setitem__", call, self.derive(vm.where(node)))

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        if how != "unpack":
            mode_of(vm).use(vm, Use.STAR if how == "star" else Use.ITERATE, self, node, how)
        return mode_of(vm).items(vm, self, node, how)

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        mode_of(vm).use(vm, Use.STAR, self, node, "keywords")
        return {}

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return mode_of(vm).length(vm, self, node)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        mode_of(vm).use(vm, Use.ITERATE, self, node, "in")
        return Plain(bool)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        special = mode_of(vm).tensor_operator(vm, operator, self, other, node)
        if special is not None:
            return special
        operands = [self, other] if isinstance(other, Tensor) else [self, *tensors_in([other or NONE])]
        kinds = [operand.kind for operand in operands]
        if operator == "Mod" and reflected and isinstance(other, Const) and isinstance(other.value, str):
            return Plain(str)
        kind = next((k for k in (Kind.TENSOR, Kind.ARRAY, Kind.NUMBER, Kind.SHAPE, Kind.SIZE) if k in kinds), self.kind)
        is_test = operator in COMPARISONS
        if isinstance(other, Seq) and not is_test:
            kind = Kind.SHAPE if kind is not Kind.TENSOR else kind
        result = combine(vm, operands, node, Kind.SIZE if is_test and kind is Kind.SHAPE else kind)
        if isinstance(other, Unknown):
            result.origin = max(result.origin, Origin.UNKNOWN)
            result.traced = result.traced or other.tainted
        if is_test or (operator in ("BitAnd", "BitOr", "Invert") and self.role == "mask"):
            result.grad, result.role = False, "mask"
            result.meta = result.meta.to("bool") if result.kind is Kind.TENSOR else result.meta
        left, right = (other, self) if reflected and other else (self, other)
        return mode_of(vm).calculated(vm, operator, left, right, result, node)

    def update(self, vm: Machine, operator: str, other: Value, node: ast.AugAssign) -> Value | None:
        return mode_of(vm).update_in_place(vm, self, operator, other, node)

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return mode_of(vm).is_none(vm, self, node)

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        return mode_of(vm).is_instance(vm, self, classes, node)

    def eager_instance(self, vm: Machine, classes: list[Value]) -> Value:
        """What `isinstance` says when no tool is running."""
        names = {cls.name for cls in classes if isinstance(cls, External)}
        if self.kind is Kind.TENSOR:
            is_parameter = self.role == "parameter" and "torch.nn.Parameter" in names
            return FALSE if not is_parameter and names.isdisjoint((*TENSOR_CLASSES, *_PROTOCOLS)) else TRUE
        if self.kind in _TYPES:
            return FALSE if names.isdisjoint(ancestors(_TYPES[self.kind])) else TRUE
        return FALSE if self.kind is not Kind.ARGUMENT and names <= TENSOR_CLASSES else Plain(bool)

    def family(self) -> Hashable:
        return (self.kind, self.role, self.traced or self.origin is Origin.UNKNOWN)

    def merge(self, other: Value) -> Value | None:
        if not isinstance(other, Tensor):
            return None
        result = (self if self.traced >= other.traced else other).fresh()
        result.origin = max(self.origin, other.origin)
        result.grad, result.meta = self.grad and other.grad, self.meta.join(other.meta)
        result.value = _joined(self.value, other.value)
        result.extra = self.extra if self.extra == other.extra else None
        return result

    def outline(self) -> Hashable:
        value = None if self.kind is Kind.SHAPE else tuple(self.value) if isinstance(self.value, list) else self.value
        return (self.kind, self.traced, self.origin, self.meta, value, self.role, self.extra)


def _joined(first: object, second: object) -> object:
    if isinstance(first, Meta) and isinstance(second, Meta):
        return first.join(second)
    if isinstance(first, (int, Expr)) and isinstance(second, (int, Expr)):
        return join(first, second)
    if isinstance(first, (tuple, list)) and type(first) is type(second) and len(first) == len(second):
        parts = tuple(map(_joined, first, second))
        return None if None in parts else parts
    return first if first == second else None


def meta_of(value: Value | None) -> Meta:
    return value.meta if isinstance(value, Tensor) and value.kind is Kind.TENSOR else ANY_TENSOR


def tensors_in(values: Iterable[Value], depth: int = 2) -> Iterator[Tensor]:
    """The tensors among these arguments, those in lists and dicts too."""
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif depth and isinstance(value, Seq):
            yield from tensors_in(value.content.values, depth - 1)
        elif depth and isinstance(value, Dict):
            yield from tensors_in(value.table.values(), depth - 1)
        elif depth and isinstance(value, OneOf):
            yield from tensors_in([option for option, _ in value.options], depth - 1)


def combine(vm: Machine, operands: list[Tensor], node: ast.AST, kind: Kind = Kind.TENSOR) -> Tensor:
    """The result of an operation on these."""
    result = Tensor(vm.where(node), Origin.CONSTANT, kind)
    result.operands = operands
    for operand in operands:
        if operand.origin > result.origin or (operand.traced and not result.traced):
            result.origin = max(result.origin, operand.origin)
            result.source = operand.source if operand.traced or not result.traced else result.source
        result.traced |= operand.traced
        result.meta = RAGGED if operand.meta.data_dependent else result.meta
        result.framework = result.framework or operand.framework
        result.grad |= operand.grad
    result.grad = result.grad and kind in (Kind.TENSOR, Kind.PARTS) and "no_grad" not in vm.scopes
    if vm.symbolic_run:
        mode_of(vm).operated(vm, operands, result, node)
    return result


def result_of_call(vm: Machine, call: Call, kind: Kind = Kind.TENSOR) -> Tensor:
    """The result of a framework operation. Arguments that are not known make it no constant."""
    values = call.values()
    result = combine(vm, list(tensors_in(values)), call.node, kind)
    if not result.traced:
        flat = [item for value in values for item in (value.content.values if isinstance(value, Seq) else (value,))]
        unknown = [value for value in flat if isinstance(value, (Unknown, OneOf))]
        if any(value.symbolic() for value in unknown):
            result.traced, result.origin = True, Origin.INPUT
        elif any(isinstance(value, Unknown) for value in unknown):
            result.origin = max(result.origin, Origin.UNKNOWN)
    return result


def tensor_behind(vm: Machine, owner: Unknown, name: str, node: ast.AST) -> Tensor | None:
    """What unfollowed code made from a traced value must itself be a tensor, if it has a shape."""
    if not owner.tainted or name not in _TELLING:
        return None
    tensor = Tensor(vm.where(node), Origin.INPUT)
    tensor.traced = True
    return tensor
