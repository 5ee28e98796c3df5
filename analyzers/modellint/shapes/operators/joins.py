"""Joining tensors, splitting them, and padding."""

from __future__ import annotations

from functools import reduce
from typing import Any

from modellint.shapes import (
    ANY_TENSOR,
    Axis,
    Context,
    Expr,
    Fault,
    Meta,
    Size,
    axis_of,
    ceil_divide,
    eq,
    example_of,
    ge,
    le,
    lt,
    maximum,
    unknown_like,
)
from modellint.shapes.dtypes import promote
from modellint.shapes.operators.common import (
    REQUIRED,
    as_shape,
    both,
    fixed,
    function,
    functional,
    need_rank,
    one_axis,
    resized,
    sequence,
    spread,
    stateless,
    under,
)
from modellint.shapes.operators.indexing import narrowed, select, sliced
from modellint.shapes.operators.views import unsqueeze
from modellint.shapes.table import RULES, Rule

_MOST_PIECES = 4096
"""A split into more is not followed, since each piece is a value of its own."""


def _agreed(ctx: Context, parts: list[Meta], dim: int | None, verb: str) -> Meta:
    """The shape that all parts have, where the sizes along `dim` add up."""
    model = next((part for part in parts if part.ranked), None) or max(parts, key=lambda part: len(part.sizes))
    rank = len(model.sizes)
    if dim is not None and not model.ranked and not -rank <= dim < 0:
        kept = model.sizes if dim < 0 else ()
        return Meta(kept, None, None, unknown_like(*[part.numel for part in parts]))
    joined = None if dim is None else dim if not model.ranked else ctx.axis(dim, model) - rank
    best = [axis_of(model, axis) for axis in range(-rank, 0)]
    for part in parts:
        if part is model:
            continue
        message = f"tensors of shapes {model} and {part} cannot be {verb}"
        if model.ranked and (len(part.sizes) > rank or (part.ranked and part.ndim != rank)):
            ctx.fail(Fault.RANK, f"{message}, as they differ in their number of axes", part, model)
        for axis in range(-rank, 0):
            if axis != joined:
                size = ctx.same(axis_of(part, axis), best[axis], Fault.SIZES, f"{message}: {{0}} is not {{1}}")
                best[axis] = best[axis]._replace(size=size)
    sizes = [side.size for side in best]
    if joined is not None:
        sizes[joined] = sum(part.size(joined) for part in parts)
    return Meta(sizes, None, () if all(part.strides == () for part in parts) else None, model.rest)


def _parts(ctx: Context, tensors: object) -> list[Meta]:
    parts = [part if isinstance(part, Meta) else ANY_TENSOR for part in sequence(tensors)]
    if not parts:
        ctx.fail(Fault.RANGE, "there are no tensors to join")
    return parts


@function("cat concat concatenate")
def cat(ctx: Context, tensors: object, dim: int = 0) -> Meta:
    parts = _parts(ctx, tensors)
    dtype = reduce(promote, [part.dtype for part in parts])
    for part in parts:
        need_rank(ctx, part, 1, what="a tensor to concatenate")
    # For the sake of old code, torch skips a tensor of shape [0] whatever the shape of the others.
    kept = [part for part in parts if not (part.ranked and part.sizes == (0,))]
    return _agreed(ctx, kept, dim, f"concatenated along axis {dim}").to(dtype) if kept else Meta((0,), dtype)


@function("stack")
def stack(ctx: Context, tensors: object, dim: int = 0) -> Meta:
    parts = _parts(ctx, tensors)
    one = _agreed(ctx, parts, None, "stacked").to(reduce(promote, [part.dtype for part in parts]))
    wider = unsqueeze(ctx, one, dim)
    return wider if not one.ranked and dim >= 0 else resized(wider, one_axis(ctx, dim, wider), len(parts))


def _stacking(rank: int, dim: int) -> Rule:
    def join(ctx: Context, tensors: object) -> Meta:
        parts = [RULES[f"torch.atleast_{rank}d"](ctx, part) for part in _parts(ctx, tensors)]
        return cat(ctx, parts, min(dim, parts[0].ndim - 1))

    return join


function("hstack")(_stacking(1, 1))
function("vstack row_stack")(_stacking(2, 0))
function("dstack")(_stacking(3, 2))


@function("column_stack")
def column_stack(ctx: Context, tensors: object) -> Meta:
    return cat(ctx, [part if part.ndim > 1 else part.new((part.numel, 1)) for part in _parts(ctx, tensors)], 1)


def _count(ctx: Context, pieces: Size) -> int:
    count = ctx.specialise(pieces)
    return count if count <= _MOST_PIECES else ctx.specialise(unknown_like())


def _cut(ctx: Context, input: Meta, dim: int) -> tuple[int, Size]:
    need_rank(ctx, input, 1)
    axis = one_axis(ctx, dim, input)
    return axis, ctx.facts.simplify(input.size(axis))


def _pieces(input: Meta, axis: int, piece: Size, count: int) -> tuple[Meta, ...]:
    last = narrowed(input, axis, input.size(axis) - piece * (count - 1))
    return (*[narrowed(input, axis, piece)] * (count - 1), last)


@both("split split_with_sizes")
def split(ctx: Context, input: Any = None, sizes: Any = None, dim: int = 0, **keywords: Any) -> tuple[Meta, ...]:
    input = keywords.pop("tensor", input)
    (sizes,) = keywords.values() or [sizes]
    axis, size = _cut(ctx, input, dim)
    if isinstance(sizes, (int, Expr)):
        if size == 0:
            return (input,)
        ctx.require(ge(sizes, 1), Fault.RANGE, f"an axis cannot be split into pieces of size {sizes}")
        whole = ctx.surely(eq(size % sizes, 0))
        pieces = _pieces(input, axis, sizes, _count(ctx, size // sizes if whole else ceil_divide(size, sizes)))
        if example_of(last := pieces[-1].size(axis)) == 1:
            fixed(ctx, last)  # torch treats a size of 1 apart.
        return pieces
    sizes = as_shape(sequence(sizes))
    message = f"pieces of sizes {Meta(sizes)} add up to {{1}}, but the axis has size {{0}}"
    ctx.same(axis_of(input, axis), Axis(sum(sizes)), Fault.SIZES, message)
    return tuple(narrowed(input, axis, piece) for piece in sizes)


@both("chunk")
def chunk(ctx: Context, input: Meta, chunks: Size, dim: int = 0) -> tuple[Meta, ...]:
    axis, size = _cut(ctx, input, dim)
    count = _count(ctx, chunks)
    ctx.require(count > 0, Fault.RANGE, f"an axis cannot be split into {count} chunks")
    piece = ceil_divide(size, count)
    if not (ctx.surely(eq(size % count, 0)) or ctx.branch(lt(piece * (count - 1), size), otherwise=True)):
        count = _count(ctx, ceil_divide(size, piece))
    return _pieces(input, axis, piece, count)


@both("tensor_split")
def tensor_split(ctx: Context, input: Meta, indices_or_sections: Any, dim: int = 0) -> tuple[Meta, ...]:
    axis, size = _cut(ctx, input, dim)
    if isinstance(indices_or_sections, (int, Expr)):
        count = _count(ctx, indices_or_sections)
        return tuple(narrowed(input, axis, (size + count - 1 - number) // count) for number in range(count))
    cuts = sequence(indices_or_sections)
    return tuple(narrowed(input, axis, sliced(ctx, size, slice(*ends))) for ends in zip((None, *cuts), (*cuts, None)))


@both("unbind")
def unbind(ctx: Context, input: Meta, dim: int = 0) -> tuple[Meta, ...]:
    count = _count(ctx, _cut(ctx, input, dim)[1])
    return (select(ctx, input, dim, unknown_like()),) * count


@functional("pad")
def pad(ctx: Context, input: Meta, pad: Any, mode: Any = "constant", value: object = None) -> Meta:
    amounts = as_shape(sequence(pad))
    count = len(amounts) // 2
    if len(amounts) % 2:
        ctx.fail(Fault.RANGE, f"padding comes in pairs, but {len(amounts)} amounts are given")
    if not isinstance(mode, str) or mode == "constant":
        need_rank(ctx, input, count)
    else:
        need_rank(ctx, input, count + 1, count + 2, f"an input for {mode} padding of {count} axes")
    sizes: list[Size] = []
    for number in range(count):
        side, ends = axis_of(input, -1 - number), amounts[2 * number : 2 * number + 2]
        fit_padding(ctx, side, ends, mode)
        sizes.insert(0, side.size + ends[0] + ends[1])
        ctx.require(ge(sizes[0], 0), Fault.RANGE, f"padding of {ends} takes more than an axis of size {{0}} has", side)
    return input.with_last(count, tuple(sizes))


def fit_padding(ctx: Context, side: Axis, amounts: tuple[Size, ...], mode: object) -> None:
    """Padding that copies from the input needs enough of it."""
    if isinstance(mode, str) and mode in ("reflect", "circular"):
        for amount in dict.fromkeys(amounts):
            fits = (lt if mode == "reflect" else le)(amount, side.size)
            ctx.require(fits, Fault.RANGE, f"{mode} padding of {amount} does not fit an axis of size {{0}}", side)


def _padding(mode: str, axes: int) -> Rule:
    def forward(ctx: Context, input: Meta, padding: Any, value: object = 0) -> Meta:
        return pad(ctx, input, padding if isinstance(padding, (tuple, list)) else spread(padding, 2 * axes), mode)

    return forward


for _axes in (1, 2, 3):
    stateless(f"ConstantPad{_axes}d", _padding("constant", _axes), padding=REQUIRED, value=REQUIRED)
    stateless(f"ZeroPad{_axes}d", _padding("constant", _axes), padding=REQUIRED)
    stateless(f"ReflectionPad{_axes}d", _padding("reflect", _axes), padding=REQUIRED)
    stateless(f"ReplicationPad{_axes}d", _padding("replicate", _axes), padding=REQUIRED)
    stateless(f"CircularPad{_axes}d", _padding("circular", _axes), padding=REQUIRED)


@under("torch.nn.utils.rnn")("pad_sequence")
def pad_sequence(ctx: Context, sequences: object, batch_first: bool = False, *_: object, **__: object) -> Meta:
    parts = _parts(ctx, sequences)
    longest = reduce(maximum, [part.shape[0] for part in parts])
    front = (len(parts), longest) if batch_first else (longest, len(parts))
    return Meta((*front, *parts[0].shape[1:]), parts[0].dtype)
