"""Paddle's convolution, pooling, padding and resampling, which take a `data_format` and more forms of padding."""

from __future__ import annotations

from typing import Any

from modellint.shapes import UNKNOWN, Axis, Context, Meta, Shape, Size, Unknowable, ceil_divide, ge
from modellint.shapes.operators import convolution, copies, joins, pooling
from modellint.shapes.operators.common import as_shape, as_size, need_rank, need_width, sequence, spread
from modellint.shapes.operators.convolution import SPATIAL, batched, over
from modellint.shapes.operators.paddle.adapting import channels_first, functional
from modellint.shapes.table import Rule


def _borders(padding: Any, axes: int) -> Shape | None:
    """The padding of each axis at both ends together, or None for "SAME"."""
    if isinstance(padding, str):
        return None if padding.upper() == "SAME" else (0,) * axes
    if isinstance(padding, (tuple, list)) and any(isinstance(part, (tuple, list)) for part in padding):
        raise Unknowable
    if isinstance(padding, (tuple, list)) and len(padding) == 2 * axes:
        ends = as_shape(padding)
        return tuple(before + after for before, after in zip(ends[::2], ends[1::2]))
    return tuple(2 * border for border in spread(padding, axes))


def _image(ctx: Context, input: Meta, axes: int) -> Meta:
    need_rank(ctx, input, axes + 2, axes + 2)
    return batched(ctx, input, axes)


def _slid(ctx: Context, input: Meta, kernel: Shape, stride: Any, padding: Any, dilation: Any, ceil: bool) -> Shape:
    axes, sizes = len(kernel), []
    borders = _borders(padding, axes)
    for axis, width, step, spacing in zip(range(-axes, 0), kernel, spread(stride, axes), spread(dilation, axes)):
        if borders is None:
            sizes.append(ceil_divide(input.size(axis), step))
            continue
        reach = spacing * (width - 1) + 1
        room = input.size(axis) + (borders[axis] - reach + (step - 1) * bool(ceil))
        # With a kernel that overhangs, Paddle gives one element, none or an error.
        sizes.append(room // step + 1 if ctx.holds(ge(room, 0)) else UNKNOWN)
    return tuple(sizes)


def convolve(
    ctx: Context,
    axes: int,
    input: Meta,
    weight: Meta,
    bias: object = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Size = 1,
    data_format: object = None,
) -> Any:
    def apply(image: Meta) -> Meta:
        image = _image(ctx, image, axes)
        need_width(ctx, image, 1, Axis(weight.shape[1] * as_size(groups), weight, 1, "in_channels"), "channels")
        sizes = _slid(ctx, image, weight.shape[2:], stride, padding, dilation, False)
        return image.with_last(axes + 1, (weight.shape[0], *sizes))

    return channels_first(ctx, input, data_format, apply)


def convolve_transposed(
    ctx: Context,
    axes: int,
    input: Meta,
    weight: Meta,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
    groups: Size = 1,
    output_size: Any = None,
    data_format: object = None,
) -> Any:
    def apply(image: Meta) -> Meta:
        image, borders = _image(ctx, image, axes).to(None), _borders(padding, axes)
        full = convolution.convolve_transposed(
            ctx, axes, image, weight, None, stride, 0, output_padding, groups, dilation
        )
        if output_size is not None:
            return full.with_last(axes, spread(output_size, axes)).to(input.dtype)
        if borders is None:
            return full.with_last(axes, (UNKNOWN,) * axes).to(input.dtype)
        return full.with_last(axes, tuple(size - cut for size, cut in zip(full.shape[2:], borders))).to(input.dtype)

    return channels_first(ctx, input, data_format, apply)


def pool(
    ctx: Context,
    axes: int,
    input: Meta,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: object = None,
    **_: object,
) -> Any:
    def apply(image: Meta) -> Meta:
        image, step = _image(ctx, image, axes), kernel_size if stride is None else stride
        return image.with_last(axes, _slid(ctx, image, spread(kernel_size, axes), step, padding, 1, ceil_mode))

    result = channels_first(ctx, input, data_format, apply)
    return (result, result.to(None)) if return_mask else result


def adaptive_pool(
    ctx: Context, axes: int, input: Meta, output_size: Any, return_mask: bool = False, data_format: object = None
) -> Any:
    def apply(image: Meta) -> Any:
        return pooling.adaptive_pool(ctx, axes, _image(ctx, image, axes), output_size)

    result = channels_first(ctx, input, data_format, apply)
    return (result, result.to(None)) if return_mask else result


WINDOW = "kernel_size stride padding"
AVERAGE = {1: "exclusive ceil_mode", 2: "ceil_mode exclusive divisor_override data_format"}
AVERAGE[3] = AVERAGE[2]
for _n in SPATIAL:
    _order = "dilation groups output_size" if _n == 2 else "groups dilation output_size"
    functional(f"conv{_n}d")(over(_n, convolve))
    functional(f"conv{_n}d_transpose", f"input weight -bias stride padding output_padding {_order} data_format")(
        over(_n, convolve_transposed)
    )
    functional(f"max_pool{_n}d")(over(_n, pool))
    functional(f"avg_pool{_n}d", f"input {WINDOW} {AVERAGE[_n]}")(over(_n, pool))
    functional(f"adaptive_max_pool{_n}d")(over(_n, adaptive_pool))
    functional(f"adaptive_avg_pool{_n}d", "input output_size data_format")(over(_n, adaptive_pool))


@functional("interpolate upsample")
def interpolate(
    ctx: Context,
    input: Meta,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: object = False,
    align_mode: object = 0,
    data_format: object = None,
    **_: object,
) -> Any:
    mode = mode.lower() if isinstance(mode, str) else mode
    return channels_first(ctx, input, data_format, lambda x: pooling.interpolate(ctx, x, size, scale_factor, mode))


@functional("pad")
def pad(
    ctx: Context, input: Meta, pad: Any, mode: Any = "constant", value: object = 0.0, data_format: object = None
) -> Any:
    """Constant amounts for every axis begin at the first one. Fewer begin at the last spatial axis."""
    amounts = sequence(pad)
    if mode == "constant" and len(amounts) == 2 * input.ndim:
        return joins.pad(ctx, input, [end for axis in range(input.ndim)[::-1] for end in amounts[2 * axis :][:2]])
    if len(amounts) != 2 * (input.ndim - 2):
        raise Unknowable
    return channels_first(ctx, input, data_format, lambda x: joins.pad(ctx, x, amounts))


def _shuffle(operator: Rule) -> Rule:
    def shuffle(ctx: Context, input: Meta, *args: Any, data_format: object = None, **factor: Any) -> Any:
        layout = args[1] if len(args) > 1 else data_format
        return channels_first(ctx, input, layout, lambda image: operator(ctx, image, *args[:1], **factor))

    return shuffle


pixel_shuffle = functional("pixel_shuffle")(_shuffle(copies.pixel_shuffle))
pixel_unshuffle = functional("pixel_unshuffle")(_shuffle(copies.pixel_unshuffle))
functional("grid_sample")(
    lambda ctx, input, grid, *_, **__: input.new((*input.shape[:2], *grid.shape[1 : input.ndim - 1]))
)


@functional("unfold")
def unfold(
    ctx: Context, input: Meta, kernel_sizes: Any, strides: Any = 1, paddings: Any = 0, dilations: Any = 1
) -> Meta:
    return convolution.unfold(ctx, input, kernel_sizes, dilations, paddings, strides)
