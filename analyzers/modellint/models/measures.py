"""Shapes, sizes, ranks and dtypes as values, and Python's arithmetic on them.

One that is known is an ordinary constant, unless the running tool follows it as FX does. Otherwise it is a `Tensor` of
that kind, whose `value` says what is known of it.
"""

from __future__ import annotations

import ast

from modellint.interpreter import (
    Call,
    Const,
    External,
    Items,
    Machine,
    Plain,
    Seq,
    Slice,
    Value,
    boolean,
    constant,
)
from modellint.interpreter.described import describe_class, handles
from modellint.interpreter.objects import Opaque
from modellint.models.open_sizes import open_number
from modellint.models.sizing import facts_of
from modellint.models.tensors import RAGGED, Kind, Origin, Tensor, mode_of
from modellint.shapes import (
    ANY_TENSOR,
    UNKNOWN,
    Expr,
    Fault,
    Meta,
    Mismatch,
    Shape,
    Size,
    Source,
    Symbol,
    negation,
    unknown_like,
)
from modellint.shapes.dtypes import DTYPES, dtype_named
from modellint.shapes.scalars import RELATIONS, calculate, equal_shapes, is_scalar, symbols_of

DEVICE = "device"
"""The value of a tensor's device, which is never known."""
describe_class("torch.Size", "builtins.tuple")


class Device(Plain):
    """The device of a concrete tensor. All that matters is that it is no dtype."""

    __slots__ = ()


class Numpy(Opaque):
    """A concrete array or number of numpy's. A known number has its value in `formula`."""

    __slots__ = ("meta",)
    meta: Meta

    @property
    def is_number(self) -> bool:
        return self.meta.ranked and not self.meta.sizes and not isinstance(self, Array)


class Array(Numpy):
    """One that is certainly an array."""

    __slots__ = ()


class SizeTuple(Seq):
    """A `torch.Size` of known length, or the list that Paddle gives, which code often changes in place."""

    __slots__ = ("tensor",)

    def __init__(self, vm: Machine, tensor: Tensor, sizes: tuple[Value, ...]) -> None:
        super().__init__(vm, "list" if tensor.framework == "paddle" else "tuple", Items(sizes))
        self.tensor = tensor

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        values, axis = self.content.values, constant(key)
        if isinstance(key, Slice) and (known := key.known()):
            return SizeTuple(vm, self.tensor, values[known])
        if isinstance(axis, int) and not -len(values) <= axis < len(values):
            return _no_axis(vm, self.tensor, axis, node)
        return super().item(vm, key, node)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        count = len(self.content.values)
        if how == "unpack" and isinstance(node, (ast.Tuple, ast.List)) and len(node.elts) != count:
            message = f"{len(node.elts)} names are given for {count} sizes of a tensor of shape {self.tensor.meta}"
            mismatch = Mismatch(Fault.RANK, message, self.tensor.meta, raises="ValueError")
            mode_of(vm).mismatch(vm, mismatch, node, [self.tensor])
        return self.content

    def type_name(self) -> str:
        return "builtins.list" if self.kind == "list" else "torch.Size"


@handles("torch.Size.numel")
def _numel(vm: Machine, call: Call) -> Value:
    items = call.arg(0).iterate(vm, call.node, "unpack")
    total: Value = Const(1) if items.exact else Plain(int)
    for size in items.values:
        total = vm.operate("Mult", total, size, call.node)
    return total


def _no_axis(vm: Machine, tensor: Tensor, axis: int, node: ast.AST) -> Value:
    message = f"there is no axis {axis} in a tensor of shape {tensor.meta}"
    mode_of(vm).mismatch(vm, Mismatch(Fault.RANK, message, tensor.meta, raises="IndexError"), node, [tensor])
    return measured(vm, tensor, Kind.SIZE, UNKNOWN, node)


def value_of(value: Value | None) -> object:
    """What is known of a number, a truth or a dtype."""
    if isinstance(value, Const):
        return value.value
    if isinstance(value, Tensor):
        return value.value if value.kind in (Kind.SIZE, Kind.NUMBER, Kind.META) else None
    if isinstance(value, External):
        return dtype_named(value.name.rpartition(".")[2]) if value.name.startswith(("torch.", "paddle.")) else None
    number = None if value is None else open_number(value)
    return UNKNOWN if number is None and isinstance(value, Plain) and value.type is int else number


def measured(vm: Machine, tensor: Tensor, kind: Kind, value: object, node: ast.AST) -> Value:
    """A size, a rank, a dtype or a number that is read from this tensor, or worked out from this size."""
    if isinstance(value, Expr):
        value = facts_of(vm).simplify(value)
    if not (tensor.traced and mode_of(vm).follows_sizes):
        if isinstance(value, (int, float)):
            return boolean(value) if isinstance(value, bool) else Const(value)
        if value in DTYPES:
            return External(f"{tensor.framework or 'torch'}.{value}")
        if not tensor.traced:
            return Device() if value is DEVICE else _concrete(value) if kind is Kind.SIZE else Plain()
    result = tensor.derive(vm.where(node), kind)
    result.value = value
    if any(symbol.data_dependent for symbol in symbols_of(value)):
        result.meta = RAGGED if kind is Kind.SIZE else result.meta
    elif value is not None or kind is Kind.META:
        result.meta, result.origin = ANY_TENSOR, min(tensor.origin, Origin.SHAPE)
    return result


def _concrete(size: object) -> Plain:
    plain = Plain(int)
    plain.formula = size if isinstance(size, Expr) and not (size.imprecise or size.data_dependent) else None
    return plain


def shape_of(vm: Machine, tensor: Tensor, meta: Meta, node: ast.AST) -> Value:
    """The shape of this tensor, or the part of it that `meta` has."""
    if meta.ranked and not (tensor.traced and mode_of(vm).follows_sizes):
        return SizeTuple(vm, tensor, _sizes(vm, tensor, meta.sizes, node))
    if not tensor.traced:
        return Plain(tuple)
    result = tensor.derive(vm.where(node), Kind.SHAPE)
    result.meta, result.value = meta, tensor if meta is tensor.meta else None
    result.origin = tensor.origin if meta.data_dependent else min(tensor.origin, Origin.SHAPE)
    return result


def _sizes(vm: Machine, tensor: Tensor, sizes: Shape, node: ast.AST) -> tuple[Value, ...]:
    return tuple(measured(vm, tensor, Kind.SIZE, size, node) for size in sizes)


def measure(vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value:
    """`shape`, `numel`, `ndim`, `dtype` or `device`; any other name is a flag that is not known."""
    meta = tensor.meta if tensor.kind in (Kind.TENSOR, Kind.ARRAY) else tensor.meta.blurred()
    if name == "shape":
        return shape_of(vm, tensor, meta, node)
    if name == "numel":
        return measured(vm, tensor, Kind.SIZE, tensor.meta.numel if tensor.kind is Kind.SHAPE else meta.numel, node)
    rank = len(meta.sizes) if meta.ranked else None
    known = {"ndim": rank, "dtype": meta.dtype if tensor.kind is Kind.TENSOR else None, "device": DEVICE}
    return measured(vm, tensor, Kind.META, known.get(name), node)


def shape_item(vm: Machine, shape: Tensor, key: Value, node: ast.AST) -> Value:
    """An index into a shape that is followed, or whose rank is not known."""
    meta, axis = shape.meta, value_of(key)
    if isinstance(key, Slice):
        return shape_of(vm, shape, _sliced(meta, key.known()), node)
    if not isinstance(axis, int):
        size: Size = unknown_like(meta.numel)
    elif meta.ranked and not -meta.ndim <= axis < meta.ndim:
        return _no_axis(vm, shape, axis, node)
    else:
        size = meta.size(axis)
    result = measured(vm, shape, Kind.SIZE, size, node)
    if isinstance(result, Tensor) and isinstance(axis, int):
        result.axis = axis
    return result


def _sliced(meta: Meta, part: slice | None) -> Meta:
    if part is not None and meta.ranked:
        return Meta(meta.sizes[part])
    if part is not None and part.step is None and (part.stop is None or part.stop < 0):
        if part.start is not None and -8 <= part.start < 0:
            return Meta([meta.size(axis) for axis in range(part.start, part.stop or 0)])
        if not part.start:
            return meta.with_last(-(part.stop or 0), ())
    return meta.blurred()


def shape_items(vm: Machine, shape: Tensor, node: ast.AST, how: str) -> Items:
    """Unpacking a shape shows its rank, and gives its axes their names."""
    meta, owner = shape.meta, shape.value
    if not meta.ranked and how == "unpack" and isinstance(node, (ast.Tuple, ast.List)):
        missing = node.elts[: max(len(node.elts) - len(meta.sizes), 0)]
        sizes = (*[meta.size(0)] * len(missing), *meta.sizes)
        if mode_of(vm).guesses and len(sizes) == len(node.elts):
            sizes = tuple(map(_named, sizes, node.elts))
            if isinstance(owner, Tensor):
                owner.refine(vm, Meta(sizes, meta.dtype, meta.strides))
        meta = Meta(sizes)
    if meta.ranked:
        return Items(_sizes(vm, shape, meta.sizes, node))
    return Items(_sizes(vm, shape, (unknown_like(meta.numel),), node), False)


def _named(size: Size, target: ast.expr) -> Size:
    is_named = isinstance(target, ast.Name) and target.id.strip("_")
    return Symbol(target.id, Source.GUESS) if size is UNKNOWN and isinstance(target, ast.Name) and is_named else size


def sizes_in(value: Value | None) -> Meta | None:
    """The sizes that a shape, a tuple or a list holds."""
    if isinstance(value, Tensor):
        return value.meta if value.kind is Kind.SHAPE else None
    if not isinstance(value, Seq) or not value.content.exact:
        return None
    sizes = [value_of(item) for item in value.content.values]
    return Meta([size if isinstance(size, (int, Expr)) else UNKNOWN for size in sizes])


def arithmetic(vm: Machine, operator: str, left: Value, right: Value | None, result: Tensor, node: ast.AST) -> Value:
    """An operator on sizes, numbers and shapes. `result` has all but its value."""
    if any(isinstance(side, Seq) or getattr(side, "kind", None) is Kind.SHAPE for side in (left, right)):
        return _on_shapes(vm, operator, left, right, result, node)
    if right is not None and operator in ("FloorDiv", "Mod"):
        open_number(right, is_size=True)
    first, second = value_of(left), value_of(right)
    if first is None or (second is None and right is not None) or DEVICE in (first, second):
        return result
    if not (symbols_of(first) or symbols_of(second)):
        result.value = constant(vm.operate(operator, Const(first), right and Const(second), node))
    elif is_scalar(first) and (right is None or is_scalar(second)):
        result.value = calculate(operator, first, second)  # type: ignore[arg-type]
    return result


def _on_shapes(vm: Machine, operator: str, left: Value, right: Value | None, result: Tensor, node: ast.AST) -> Value:
    if operator == "Mult":
        items, count = (left, right) if isinstance(left, Seq) else (right, left)
        if isinstance(items, Seq) and isinstance(count, Tensor) and not mode_of(vm).follows_sizes:
            return vm.operate(operator, items, count.needed(vm, "repetition", node) or Plain(int), node)
    first, second = sizes_in(left), sizes_in(right)
    if first is None or second is None or not second.ranked:
        return result
    if operator == "Add":
        result.meta = first.with_last(0, second.sizes)
    elif operator in ("Eq", "NotEq") and first.ranked:
        same = equal_shapes(first.sizes, second.sizes)
        result.value = same if RELATIONS[operator] == "==" else negation(same)
    return result


def first_axis(tensor: Tensor) -> Size:
    """What `len` gives."""
    meta = tensor.meta
    if tensor.kind in (Kind.PARTS, Kind.LIST) and isinstance(tensor.value, (tuple, list)):
        return len(tensor.value)
    if tensor.kind is Kind.SHAPE:
        return len(meta.sizes) if meta.ranked else UNKNOWN
    if tensor.kind is Kind.PARTS or not (meta.sizes or not meta.ranked):
        return unknown_like(meta.numel)
    return meta.size(0)
