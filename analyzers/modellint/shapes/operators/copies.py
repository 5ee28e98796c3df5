"""Operators that copy elements into a new order: repeats, flips, triangles and shuffles."""

from __future__ import annotations

from typing import Any

from modellint.shapes import (
    Context,
    Fault,
    Meta,
    Size,
    axis_of,
    eq,
)
from modellint.shapes.operators.common import (
    REQUIRED,
    as_shape,
    as_size,
    both,
    fresh,
    function,
    functional,
    method,
    need_rank,
    one_axis,
    resized,
    several_axes,
    stateless,
)
from modellint.shapes.operators.views import diagonal, movedim, transpose


@method("repeat")
def repeat(ctx: Context, input: Meta, *sizes: Any, repeats: Any = None) -> Meta:
    times = as_shape(*sizes) if repeats is None else as_shape(repeats)
    if len(times) < len(input.sizes):
        ctx.fail(Fault.RANK, f"a tensor of shape {{0}} needs a count for each axis, but gets {len(times)}", input)
    own = [input.size(axis) if not input.ranked or -axis <= input.ndim else 1 for axis in range(-len(times), 0)]
    return Meta([size * count for size, count in zip(own, times)], input.dtype)


@both("tile")
def tile(ctx: Context, input: Meta, *sizes: Any, dims: Any = None) -> Meta:
    times = as_shape(*sizes) if dims is None else as_shape(dims)
    return repeat(ctx, input, (1,) * (input.ndim - len(times)) + times)


@both("repeat_interleave")
def repeat_interleave(ctx: Context, input: Meta, repeats: Any, dim: Any = None, *, output_size: Any = None) -> Meta:
    if dim is None:
        input, dim = Meta((input.numel,), input.dtype), 0
    axis = one_axis(ctx, dim, input)
    if output_size is not None:
        return resized(input, axis, as_size(output_size))
    return resized(input, axis, ctx.data_size() if isinstance(repeats, Meta) else input.size(axis) * as_size(repeats))


@both("diag_embed")
def diag_embed(ctx: Context, input: Meta, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Meta:
    size = input.size(-1) + abs(offset)
    square = input.with_last(1, (size, size)).with_strides(None)
    return square if (dim1, dim2) == (-2, -1) else movedim(ctx, square, (-2, -1), (dim1, dim2))


@both("diag")
def diag(ctx: Context, input: Meta, diagonal_: int = 0, **keywords: int) -> Meta:
    need_rank(ctx, input, 1, 2)
    return (diag_embed if input.ndim == 1 else diagonal)(ctx, input, keywords.get("diagonal", diagonal_))


both("diagflat")(lambda ctx, input, offset=0: diag_embed(ctx, input.new((input.numel,)), offset))


@both("tril triu")
@method("tril_ triu_")
def triangle(ctx: Context, input: Meta, diagonal: object = 0) -> Meta:
    need_rank(ctx, input, 2)
    return fresh(input)


@both("flip")
def flip(ctx: Context, input: Meta, *axes: Any, dims: Any = None) -> Meta:
    for dim in (axes if len(axes) != 1 else axes[0], dims):
        if input.ranked and isinstance(dim, (int, tuple, list)):
            several_axes(ctx, dim, input)
    return fresh(input)


both("fliplr")(lambda ctx, input: flip(ctx, input, 1))
both("flipud")(lambda ctx, input: flip(ctx, input, 0))


@both("roll")
def roll(ctx: Context, input: Meta, shifts: object, dims: Any = ()) -> Meta:
    for dim in dims if isinstance(dims, (tuple, list)) else [dims]:
        flip(ctx, input, dim)
    return fresh(input)


@both("rot90")
def rot90(ctx: Context, input: Meta, k: int = 1, dims: Any = (0, 1)) -> Meta:
    turned = transpose(ctx, input, *dims)
    return (turned if k % 2 else input).with_strides(None)


@functional("pixel_shuffle")
@function("pixel_shuffle")
def pixel_shuffle(ctx: Context, input: Meta, upscale_factor: Size) -> Meta:
    need_rank(ctx, input, 3)
    factor, channels = as_size(upscale_factor), axis_of(input, -3)
    message = f"{{0}} channels do not divide by the square of the factor {factor}"
    ctx.require(eq(channels.size % (factor * factor), 0), Fault.WIDTH, message, channels)
    return input.with_last(3, (channels.size // (factor * factor), input.size(-2) * factor, input.size(-1) * factor))


@functional("pixel_unshuffle")
@function("pixel_unshuffle")
def pixel_unshuffle(ctx: Context, input: Meta, downscale_factor: Size) -> Meta:
    need_rank(ctx, input, 3)
    factor = as_size(downscale_factor)
    for side in (axis_of(input, -2), axis_of(input, -1)):
        ctx.require(eq(side.size % factor, 0), Fault.RANGE, f"a size of {{0}} does not divide by {factor}", side)
    return input.with_last(3, (input.size(-3) * factor * factor, input.size(-2) // factor, input.size(-1) // factor))


@functional("channel_shuffle")
def channel_shuffle(ctx: Context, input: Meta, groups: Size) -> Meta:
    need_rank(ctx, input, 3)
    channels = axis_of(input, 1)
    message = f"{{0}} channels do not divide into {groups} groups"
    ctx.require(eq(channels.size % as_size(groups), 0), Fault.WIDTH, message, channels)
    return fresh(input)


stateless("PixelShuffle", pixel_shuffle, upscale_factor=REQUIRED)
stateless("PixelUnshuffle", pixel_unshuffle, downscale_factor=REQUIRED)
stateless("ChannelShuffle", channel_shuffle, groups=REQUIRED)
