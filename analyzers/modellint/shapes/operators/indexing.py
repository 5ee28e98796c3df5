"""Subscripts, and the functions that gather and scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from modellint.shapes import (
    Axis,
    Context,
    Expr,
    Fault,
    Meta,
    Size,
    Unknowable,
    all_of,
    axis_of,
    ceil_divide,
    depends_on_data,
    eq,
    ge,
    is_known,
    le,
    lt,
    maximum,
    minimum,
    product,
    unknown_like,
)
from modellint.shapes.operators.broadcasting import broadcast, broadcast_into
from modellint.shapes.operators.common import (
    as_size,
    both,
    check_axis,
    fresh,
    guarded,
    length,
    method,
    need,
    need_dtype,
    need_rank,
    one_axis,
    resized,
    same_shape,
    tensor,
)
from modellint.shapes.operators.creation import of_data

_MASKS = ("bool", "uint8")
_INDICES = ("int64", "int32")


def _clamped(ctx: Context, bound: Size, size: Size) -> Size:
    """Where a slice's start or stop falls in an axis."""
    negative = guarded(ctx, lt(bound, 0))
    if negative is None:
        return unknown_like(bound, size)
    if negative:
        inside = guarded(ctx, ge(bound + size, 0))
        return maximum(bound + size, 0) if inside is None else bound + size if inside else 0
    inside = guarded(ctx, le(bound, size))
    return minimum(bound, size) if inside is None else bound if inside else size


def sliced(ctx: Context, size: Size, part: slice) -> Size:
    """How many elements a slice takes from an axis."""
    step = 1 if part.step is None else as_size(part.step)
    if isinstance(step, int) and step <= 0:
        ctx.fail(Fault.RANGE, f"a slice of a tensor cannot have the step {step}; use `flip`", raises="ValueError")
    if isinstance(part.start, Meta) or isinstance(part.stop, Meta):
        return ctx.data_size(0, size)
    bounds = [as_size(bound) for bound in (part.start, part.stop) if bound is not None]
    if not all(map(is_known, (size, *bounds))):
        return unknown_like(size, *bounds)
    start = 0 if part.start is None else _clamped(ctx, part.start, size)
    span = (size if part.stop is None else _clamped(ctx, part.stop, size)) - start
    if not is_known(span):
        return ctx.data_size(0, size) if any(map(depends_on_data, bounds)) else span
    forward = len(bounds) < 2 or guarded(ctx, ge(span, 0))
    return ceil_divide(maximum(span, 0) if forward is None else span if forward else 0, step)


def _in_range(ctx: Context, index: Size, input: Meta, axis: int) -> None:
    side = axis_of(input, axis)
    if is_known(index) and is_known(side.size):
        inside = all_of(lt(index, side.size), ge(index, -side.size))
        message = f"index {index} is out of range for an axis of size {{0}}, in a tensor of shape {input}"
        need(ctx, inside, Fault.RANGE, message, side, raises="IndexError")


def _parts(ctx: Context, index: Any) -> list[Any]:
    """The parts of a subscript, with lists as tensors."""
    if isinstance(index, list) and any(not isinstance(item, (int, Expr)) for item in index):
        raise Unknowable  # Whether torch reads it as a tuple depends on its version.
    parts = list(index) if isinstance(index, tuple) else [index]
    for number, part in enumerate(parts):
        if isinstance(part, (list, tuple, range)):
            parts[number] = _Listed(of_data(ctx, part), part)
        elif isinstance(part, Meta):
            need_dtype(ctx, part, (*_INDICES, *_MASKS) if part.sizes else (part.dtype or "",), "an index", "IndexError")
            if part.dtype is None:
                raise Unknowable
        elif isinstance(part, bool) or not (part is None or part is ... or isinstance(part, (int, Expr, slice))):
            raise Unknowable
    return parts


class _Listed(Meta):
    """An index whose values are written out."""

    def __init__(self, data: Meta, items: Sequence[Any]) -> None:
        super().__init__(data.shape, data.dtype if items else "int64")
        self.items = items if all(isinstance(item, int) for item in items) else ()


def _consumed(part: Any) -> int:
    return part.ndim if isinstance(part, Meta) and part.dtype in _MASKS else int(part is not None and part is not ...)


def _selected(ctx: Context, mask: Meta, input: Meta, first: int) -> Size:
    for axis in range(mask.ndim):
        sides = axis_of(mask, axis), axis_of(input, first + axis)
        message = f"a mask of shape {mask} does not fit a tensor of shape {input}: {{0}} is not {{1}}"
        need(ctx, eq(sides[0].size, sides[1].size), Fault.SIZES, message, *sides, raises="IndexError")
    return sum(mask.items) if isinstance(mask, _Listed) and mask.items else ctx.data_size(0, mask.numel)


@method("__getitem__")
def getitem(ctx: Context, input: Meta, index: Any) -> Meta:
    parts = _parts(ctx, index)
    if input.ranked:
        return _subscript(ctx, input, parts)
    if not parts or parts[0] is not ... or any(isinstance(part, Meta) for part in parts):
        return _subscript_of_unknown_rank(ctx, input, parts)
    count = sum(map(_consumed, parts))
    tail = _subscript(ctx, Meta([input.size(axis) for axis in range(-count, 0)]), parts[1:])
    return input.with_last(count, tail.shape).with_strides(None)


def _subscript_of_unknown_rank(ctx: Context, input: Meta, parts: list[Any]) -> Meta:
    varying = [ctx.data_size() for part in parts if isinstance(part, Meta) and part.dtype in _MASKS]
    varying += [size for part in parts if isinstance(part, Meta) and isinstance(size := part.numel, Expr)]  # type: ignore[misc]
    if any(isinstance(part, slice) and not isinstance(part.stop or 0, int) for part in parts):
        raise Unknowable
    return Meta((), input.dtype, None, unknown_like(input.numel, *varying))


def _subscript(ctx: Context, input: Meta, parts: list[Any]) -> Meta:
    spare = input.ndim - sum(map(_consumed, parts))
    if spare < 0:
        message = f"a tensor of shape {{0}} is indexed on {input.ndim - spare} axes"
        ctx.fail(Fault.RANK, message, input, raises="IndexError")
    gap = next((number for number, part in enumerate(parts) if part is ...), len(parts))
    parts = [*parts[:gap], *[slice(None)] * spare, *[part for part in parts[gap:] if part is not ...]]
    steps = input.steps or (1,) * input.ndim
    sizes: list[Size] = []
    strides: list[Size] = []
    indices: list[Meta] = []
    listed: list[tuple[int, int]] = []
    places = set()
    axis = 0
    for part in parts:
        if part is None:
            sizes.append(1)
            strides.append(1)
        elif isinstance(part, slice):
            whole = part.start is None and part.stop is None and part.step is None
            sizes.append(input.shape[axis] if whole else sliced(ctx, input.shape[axis], part))
            strides.append(steps[axis] * (1 if part.step is None else as_size(part.step)))
        elif not isinstance(part, Meta):
            _in_range(ctx, part, input, axis)
        elif part.dtype in _MASKS or part.shape:
            indices.append(Meta((_selected(ctx, part, input, axis),)) if part.dtype in _MASKS else part)
            places.add(len(sizes))
            if isinstance(part, _Listed) and part.items and part.dtype != "bool":
                listed += [(extreme, axis) for extreme in {min(part.items), max(part.items)}]
        axis += _consumed(part)
    if not indices:
        return Meta(sizes, input.dtype).with_strides(None if input.strides is None else tuple(strides))
    for index, axis in listed if 0 not in sizes else ():
        _in_range(ctx, index, input, axis)
    place = places.pop() if len(places) == 1 else 0
    return Meta((*sizes[:place], *broadcast(ctx, *indices).shape, *sizes[place:]), input.dtype, None)


@method("__setitem__")
def setitem(ctx: Context, input: Meta, index: Any, value: object) -> None:
    target = getitem(ctx, input, index)
    if not isinstance(value, Meta):
        return
    while (
        target.ranked and value.ranked and value.ndim > target.ndim and guarded(ctx, eq(value.shape[0], 1)) is not False
    ):
        value = Meta(value.shape[1:], value.dtype)
    if not (target.data_dependent or value.data_dependent):
        broadcast_into(ctx, value, target, "the assigned value")


@both("select")
def select(ctx: Context, input: Meta, dim: int, index: Size) -> Meta:
    need_rank(ctx, input, 1, raises="IndexError")
    return _along(ctx, input, dim, as_size(index))


def _along(ctx: Context, input: Meta, dim: int, part: object) -> Meta:
    axis = one_axis(ctx, dim, input)
    return getitem(ctx, input, (..., part, *[slice(None)] * (-axis - 1)) if axis < 0 else (*[slice(None)] * axis, part))


def narrowed(input: Meta, axis: int, size: Size) -> Meta:
    """A view of part of an axis."""
    return resized(input, axis, size).with_strides(input.steps if input.ranked else None)


@both("narrow")
def narrow(ctx: Context, input: Meta, dim: int, start: Any, length: Size) -> Meta:
    need_rank(ctx, input, 1)
    side, start, length = axis_of(input, axis := one_axis(ctx, dim, input)), as_size(start), as_size(length)
    room = -start if guarded(ctx, lt(start, 0)) else side.size - start
    message = f"{length} elements from {start} on do not fit in an axis of size {{0}}"
    ctx.require(all_of(ge(length, 0), le(length, room)), Fault.RANGE, message, side)
    return narrowed(input, axis, length)


@both("index_select")
def index_select(ctx: Context, input: Meta, dim: int, index: Meta) -> Meta:
    need_rank(ctx, index, 0, 1, "the index", "IndexError")
    need_dtype(ctx, index, _INDICES, "the index")
    axis = one_axis(ctx, dim, input)
    return resized(input, axis, index.numel) if input.sizes or not input.ranked else input


def _index_fits(ctx: Context, index: Meta, other: Meta, dim: int | None, what: str) -> None:
    """The index may be no larger than the other operand, but along `dim`."""
    if not (index.ranked and other.ranked) or index.numel == 0:
        return
    need_dtype(ctx, index, _INDICES, "the index")
    message = f"an index of shape {index} does not fit {what} of shape {other}"
    if max(index.ndim, 1) != max(other.ndim, 1):
        ctx.fail(Fault.RANK, message, index, other)
    skipped = None if dim is None else ctx.axis(dim, other)
    for axis in range(index.ndim):
        sides = axis_of(index, axis), Axis(length(other, axis), other, axis)
        if axis != skipped:
            ctx.require(le(sides[0].size, sides[1].size), Fault.SIZES, message, *sides)


@both("gather")
def gather(ctx: Context, input: Meta, dim: int, index: Meta, *, sparse_grad: bool = False) -> Meta:
    _index_fits(ctx, index, input, dim, "an input")
    return index.with_strides(()).to(input.dtype)


@both("scatter scatter_add scatter_reduce")
def scatter(ctx: Context, input: Meta, dim: int, index: Any, src: Any = None, *_: object, **__: object) -> Meta:
    if isinstance(index, Meta) and isinstance(dim, int):
        _index_fits(ctx, index, input, dim, "an input")
        if isinstance(src, Meta):
            _index_fits(ctx, index, src, None, "a source")
            _same_dtype(ctx, src, input)
    return fresh(input)


def _same_dtype(ctx: Context, source: Meta, input: Meta) -> None:
    if source.dtype and input.dtype and source.dtype != input.dtype:
        ctx.fail(Fault.DTYPE, f"the source is {source.dtype}, but the tensor is {input.dtype}", source, input)


@both("index_add index_copy index_fill index_reduce")
def index_write(ctx: Context, input: Meta, dim: int, index: Any, source: Any = None, *_: object, **__: object) -> Meta:
    check_axis(ctx, dim, input)
    if isinstance(index, Meta) and isinstance(source, Meta) and source.sizes and input.ranked and input.sizes:
        same_shape(ctx, source, index_select(ctx, input, dim, index), "the source has shape {0}, but must have {1}")
    return fresh(input)


method("scatter_ scatter_add_ scatter_reduce_")(scatter)
method("index_add_ index_copy_ index_fill_ index_reduce_")(index_write)
method("index_put_ masked_scatter_ put_")(lambda ctx, input, *_, **__: input)
both("index_put slice_scatter select_scatter diagonal_scatter")(lambda ctx, input, *_, **__: fresh(input))
both("masked_scatter")(lambda ctx, input, mask, source: broadcast(ctx, input, mask).to(input.dtype))
both("take")(lambda ctx, input, index: fresh(tensor(index)).to(input.dtype))


@both("take_along_dim")
def take_along_dim(ctx: Context, input: Meta, indices: Meta, dim: int | None = None) -> Meta:
    if dim is None:
        return Meta((indices.numel,), input.dtype)
    return broadcast(ctx, resized(input, one_axis(ctx, dim, input), 1), indices).to(input.dtype)


@both("masked_select")
def masked_select(ctx: Context, input: Meta, mask: Meta) -> Meta:
    need_dtype(ctx, mask, ("bool",), "the mask")
    return Meta((ctx.data_size(0, broadcast(ctx, input, mask).numel),), input.dtype)


@both("nonzero argwhere")
def nonzero(ctx: Context, input: Meta, *, as_tuple: bool = False) -> Meta | tuple[Meta, ...]:
    count = ctx.data_size(0, product(input.sizes) if input.ranked else None)
    if as_tuple:
        return (Meta((count,), "int64", None),) * max(input.ndim, 1)
    return Meta((count, input.ndim if input.ranked else unknown_like()), "int64", None)
