"""Operators that give the same elements another shape, and how those then lie in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from modellint.shapes import (
    UNKNOWN,
    Axis,
    Context,
    Fault,
    Meta,
    Shape,
    Size,
    Unknowable,
    axis_of,
    depends_on_data,
    eq,
    example_of,
    ge,
    is_known,
    le,
    maximum,
    minimum,
    product,
    unknown_like,
)
from modellint.shapes.dtypes import dtype_named
from modellint.shapes.operators.broadcasting import broadcast_into
from modellint.shapes.operators.common import (
    MOST_AXES,
    REQUIRED,
    as_shape,
    as_size,
    both,
    complex_of,
    fixed,
    function,
    guarded,
    length,
    method,
    need_rank,
    one_axis,
    real_of,
    resized,
    sequence,
    several_axes,
    stateless,
    tensor,
)
from modellint.shapes.sizes import atoms_of, exact_quotient


def reshaped(ctx: Context, input: Meta, shape: Shape) -> Shape:
    """`shape`, with its -1 worked out."""
    result = _completed(ctx, input, shape)
    if input.ranked:
        _match_axes(ctx, input.shape, result, shape)
    return result


def _completed(ctx: Context, input: Meta, shape: Shape) -> Shape:
    count = ctx.facts.simplify(input.numel)
    given = ctx.facts.simplify(product(size for size in shape if size != -1))
    message = f"a tensor of shape {{0}} cannot be given the shape {Meta(shape)}"
    if shape.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in shape):
        ctx.fail(Fault.RESHAPE, message, input)
    if -1 not in shape:
        ctx.require(
            eq(*_without_common_factors(ctx, count, given)),
            Fault.RESHAPE,
            f"{message}: it has {count} elements, not {given}",
            input,
        )
        return shape
    fits = given != 0 and eq(count % given, 0)
    ctx.require(fits, Fault.RESHAPE, f"{message}: {count} elements do not divide by {given}", input)
    return tuple(count // given if size == -1 else size for size in shape)


def _match_axes(ctx: Context, old: Shape, new: Shape, given: Shape) -> None:
    """torch pairs off old and new axes from the front, and guards on each pair that is equal in the example."""
    if all(isinstance(size, int) for size in old + new) or not all(map(example_of, old + new)):
        return
    left = list(old)
    for size, written in zip(new, given):
        while len(left) > 1 and example_of(left[0] % size):
            left[:2] = [left[0] * left[1]]
        if left and example_of(left[0]) == example_of(size):
            guarded(ctx, written == -1 or eq(left[0], size))
            del left[0]
        elif left:
            left[0] //= size


def _without_common_factors(ctx: Context, first: Size, second: Size) -> tuple[Size, Size]:
    """So that `batch * n == batch * 8` tells what `n` is."""
    for atom in list(atoms_of(first)):
        mine, theirs = exact_quotient(first, atom), exact_quotient(second, atom)
        if mine is not None and theirs is not None and ctx.surely(ge(atom, 1)):
            first, second = mine, theirs
    return first, second


def _view_strides(shape: Sequence[int], strides: Sequence[int], wanted: Sequence[int]) -> Shape | None:
    """The strides of a view with the wanted shape, or None if the elements would have to move."""
    runs: list[list[int]] = []
    for size, stride in zip(shape[::-1], strides[::-1]):
        if size != 1 and runs and stride == runs[-1][0] * runs[-1][1]:
            runs[-1][0] *= size
        elif size != 1:
            runs.append([size, stride])
    found = []
    for size in wanted[::-1]:
        if runs and runs[0][0] == 1:
            runs.pop(0)
        left, stride = runs[0] if runs else (1, 1)
        if left % size:
            return None
        found.append(stride)
        runs[:1] = [[left // size, stride * size]]
    return tuple(found[::-1])


def _laid_out(ctx: Context, input: Meta, shape: Shape, may_copy: bool) -> Meta:
    if not input.strides:
        return input.new(shape)
    parts = input.shape, input.strides, shape
    examples = [[example_of(size) for size in part] for part in parts]
    numbers = [[number for number in part if number is not None] for part in examples]
    if numbers != examples or 0 in numbers[0] or product(numbers[0]) != product(numbers[2]):
        return input.new(shape)
    strides = _view_strides(*numbers)
    if strides is None and not may_copy:
        message = f"a tensor of shape {{0}} is not contiguous, so it has no view of shape {Meta(shape)}; use `reshape`"
        ctx.fail(Fault.STRIDES, message, input)
    plain = all(isinstance(size, int) for part in parts for size in part)
    return Meta(shape, input.dtype).with_strides(() if strides is None else strides if plain else None)


@both("reshape")
def reshape(ctx: Context, input: Meta, *sizes: Any, shape: Any = None) -> Meta:
    return _laid_out(ctx, input, reshaped(ctx, input, as_shape(*sizes) if shape is None else as_shape(shape)), True)


@method("view")
def view(ctx: Context, input: Meta, *sizes: Any, size: Any = None, dtype: object = None) -> Meta:
    if dtype is not None or (sizes and isinstance(sizes[0], str)):
        name = dtype or sizes[0]
        return input.with_last(1, (UNKNOWN,)).to(dtype_named(name) if isinstance(name, str) else None)
    return _laid_out(ctx, input, reshaped(ctx, input, as_shape(*sizes) if size is None else as_shape(size)), False)


def _shaped_as(input: Meta, other: Meta) -> Meta:
    return Meta(other.sizes, input.dtype, None, other.rest)


method("view_as")(lambda ctx, input, other: view(ctx, input, other.shape) if other.ranked else _shaped_as(input, other))
method("reshape_as")(
    lambda ctx, input, other: reshape(ctx, input, other.shape) if other.ranked else _shaped_as(input, other)
)
both("ravel")(lambda ctx, input: Meta((input.numel,), input.dtype))
method("resize_")(lambda ctx, input, *sizes: input.new(as_shape(*sizes)))
method("resize_as_")(lambda ctx, input, other: _shaped_as(input, other))
both("as_strided")(lambda ctx, input, size, stride, storage_offset=None: Meta(as_shape(size), input.dtype, None))
method("contiguous")(lambda ctx, input, **keywords: input.with_strides(None if keywords else ()))


@both("flatten")
def flatten(ctx: Context, input: Meta, start_dim: int = 0, end_dim: int = -1) -> Meta:
    if not input.ranked:
        if -MOST_AXES <= start_dim < 0 and -MOST_AXES <= end_dim < 0:
            merged = product(input.size(axis) for axis in range(start_dim, end_dim + 1))
            return input.with_last(-start_dim, (merged, *map(input.size, range(end_dim + 1, 0))))
        if end_dim != -1:
            raise Unknowable
        return input.new([unknown_like(input.numel)] * (start_dim + 1))
    start, end = ctx.axis(start_dim, input), ctx.axis(end_dim, input)
    if start > end:
        ctx.fail(Fault.RANK, f"axis {start_dim} comes after axis {end_dim} in a tensor of shape {{0}}", input)
    shape = input.shape
    return _laid_out(ctx, input, (*shape[:start], product(shape[start : end + 1]), *shape[end + 1 :]), True)


@both("unflatten")
def unflatten(ctx: Context, input: Meta, dim: int, sizes: Any) -> Meta:
    axis = one_axis(ctx, dim, input)
    return resized(input, axis, *reshaped(ctx, Meta((length(input, axis),)), as_shape(sizes)))


stateless("Flatten", flatten, start_dim=1, end_dim=-1)
stateless(
    "Unflatten",
    lambda ctx, input, dim, unflattened_size: unflatten(ctx, input, dim, unflattened_size),
    dim=REQUIRED,
    unflattened_size=REQUIRED,
)


def arranged(input: Meta, axes: Sequence[int | None]) -> Meta:
    """A view with these axes of the input. None is a new axis of size 1, and one that is left out has size 1."""
    result = Meta([1 if axis is None else input.shape[axis] for axis in axes], input.dtype)
    kept = [axis for axis in axes if axis is not None and input.shape[axis] != 1]
    if input.strides == () and kept == sorted(kept):
        return result
    steps = input.steps
    return result.with_strides(steps and tuple(1 if axis is None else steps[axis] for axis in axes))


@both("unsqueeze")
@method("unsqueeze_")
def unsqueeze(ctx: Context, input: Meta, dim: int) -> Meta:
    if not input.ranked and dim >= 0:
        return Meta((), input.dtype, None, unknown_like(input.numel))
    axis = one_axis(ctx, dim, input, 1)
    if axis < 0:
        return input.with_last(-axis - 1, (1, *map(input.size, range(axis + 1, 0))))
    return arranged(input, [*range(axis), None, *range(axis, input.ndim)])


@both("squeeze")
@method("squeeze_")
def squeeze(ctx: Context, input: Meta, dim: Any = None, *more: int) -> Meta:
    if not input.ranked and isinstance(dim, int) and dim < 0 and not more:
        return resized(input, dim) if ctx.branch(eq(input.size(dim), 1)) else input
    axes = range(input.ndim) if dim is None else several_axes(ctx, (dim, *more) if more else dim, input)

    def goes(axis: int) -> bool:
        size = input.shape[axis]
        stays = depends_on_data(size) or (dim is None and axis == 0)
        return axis in axes and ctx.branch(eq(size, 1), otherwise=False if stays else None)

    return arranged(input, [axis for axis in range(input.ndim) if not goes(axis)])


@both("permute")
def permute(ctx: Context, input: Meta, *order: Any, dims: Any = None) -> Meta:
    order = sequence(dims) if dims is not None else order if order and isinstance(order[0], int) else sequence(*order)
    if len(input.sizes) > len(order) or (input.ranked and input.ndim != len(order)):
        ctx.fail(Fault.RANK, f"a tensor of shape {{0}} cannot be permuted by {len(order)} axes", input)
    if not input.ranked:
        input = Meta([input.size(axis) for axis in range(-len(order), 0)], input.dtype, None)
    return arranged(input, several_axes(ctx, order, input))


@both("transpose swapaxes swapdims")
@method("transpose_")
def transpose(ctx: Context, input: Meta, dim0: int, dim1: int) -> Meta:
    if not input.ranked and max(dim0, dim1) >= 0:
        return Meta((), input.dtype, None, unknown_like(input.numel))
    first, second = one_axis(ctx, dim0, input), one_axis(ctx, dim1, input)
    swap = {first: second, second: first}
    if not input.ranked:
        axes = range(min(swap), 0)
        return input.with_last(len(axes), tuple(input.size(swap.get(axis, axis)) for axis in axes)).with_strides(None)
    return arranged(input, [swap.get(axis, axis) for axis in range(input.ndim)])


@both("t")
@method("t_ H")
def t(ctx: Context, input: Meta) -> Meta:
    need_rank(ctx, input, 0, 2)
    return arranged(input, range(input.ndim)[::-1])


method("T")(lambda ctx, input: arranged(input, range(input.ndim)[::-1]))
method("mT mH")(
    both("adjoint")(lambda ctx, input: input if input.ranked and not input.sizes else transpose(ctx, input, -2, -1))
)


@both("movedim moveaxis")
def movedim(ctx: Context, input: Meta, source: Any, destination: Any) -> Meta:
    moved = dict(zip(several_axes(ctx, destination, input), several_axes(ctx, source, input)))
    others = (axis for axis in range(input.ndim) if axis not in moved.values())
    return arranged(input, [moved[axis] if axis in moved else next(others) for axis in range(input.ndim)])


@method("expand")
@both("broadcast_to")
def expand(ctx: Context, input: Meta, *sizes: Any, size: Any = None) -> Meta:
    wanted = as_shape(*sizes) if size is None else as_shape(size)
    added = len(wanted) - len(input.sizes)
    if added < 0 or (input.ranked and -1 in wanted[:added]):
        ctx.fail(Fault.RANK, f"a tensor of shape {{0}} cannot be expanded to {Meta(wanted)}", input)
    own = [input.size(axis) if not input.ranked or -axis <= input.ndim else 1 for axis in range(-len(wanted), 0)]
    shape = [mine if new == -1 or (not is_known(new) and isinstance(mine, int) and mine != 1) else new
             for mine, new in zip(own, wanted)]  # fmt: skip
    result = Meta(shape, input.dtype, None)
    broadcast_into(ctx, input, result, "the tensor to expand")
    if not input.ranked or input.steps is None or any(mine not in (1, new) for mine, new in zip(own, shape)):
        return result
    steps = (1,) * added + input.steps
    return result.with_strides(tuple(step if mine == new else 0 for step, mine, new in zip(steps, own, shape)))


method("expand_as")(
    lambda ctx, input, other: expand(ctx, input, other.shape) if other.ranked else _shaped_as(input, other)
)


@method("unfold")
def unfold(ctx: Context, input: Meta, dimension: int, size: Size, step: Size) -> Meta:
    axis = one_axis(ctx, dimension, input)
    fixed(ctx, size, step)
    sides = Axis(size := as_size(size), setting="size"), Axis(length(input, axis), input, axis)
    ctx.require(le(size, sides[1].size), Fault.RANGE, "a window of {0} does not fit in an axis of size {1}", *sides)
    if input.sizes or not input.ranked:
        input = resized(input, axis, (sides[1].size - size) // as_size(step) + 1)
    return input.with_last(0, (size,)).with_strides(None)


@both("diagonal")
def diagonal(ctx: Context, input: Meta, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Meta:
    rows, columns = several_axes(ctx, (dim1, dim2), input)
    size = minimum(input.shape[rows] + min(offset, 0), input.shape[columns] - max(offset, 0))
    kept = [size for axis, size in enumerate(input.shape) if axis not in (rows, columns)]
    return Meta((*kept, size if ctx.surely(ge(size, 0)) else maximum(size, 0)), input.dtype, None)


def _at_least(rank: int) -> Any:
    def widen(ctx: Context, *tensors: Any) -> Meta | tuple[Meta, ...]:
        if len(tensors) != 1 or not isinstance(tensors[0], Meta):
            return tuple(tensor(widen(ctx, each)) for each in (sequence(*tensors) if len(tensors) == 1 else tensors))
        input = tensors[0]
        while input.ndim < rank:
            input = unsqueeze(ctx, input, -1 if input.ndim == 2 else 0)
        return input

    return widen


for _rank in (1, 2, 3):
    function(f"atleast_{_rank}d")(_at_least(_rank))
function("view_as_real")(lambda ctx, input: input.with_last(0, (2,)).to(real_of(input.dtype)))


@function("view_as_complex")
def view_as_complex(ctx: Context, input: Meta) -> Meta:
    ctx.same(axis_of(input, -1), Axis(2), Fault.SIZES, "the last axis has size {0}, but complex numbers need {1}")
    return input.with_last(1, ()).to(complex_of(input.dtype))
