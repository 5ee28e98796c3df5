"""Pooling, and the operators that resample an image."""

from __future__ import annotations

from typing import Any

from modellint.shapes import UNKNOWN, Axis, Context, Fault, Meta, Size, Unknowable, axis_of, ge, le, scaled
from modellint.shapes.operators.common import (
    REQUIRED,
    as_shape,
    as_size,
    fixed,
    function,
    functional,
    guarded,
    need_floats,
    need_rank,
    same_shape,
    shared_dtype,
    spread,
    stateless,
)
from modellint.shapes.operators.convolution import SPATIAL, batched, over, slid

_MODES = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}


def pooled(ctx: Context, side: Axis, kernel: Size, stride: Size, padding: Size, dilation: Size, ceil: bool) -> Size:
    message = f"padding of {padding} is more than half of a kernel of {kernel}"
    ctx.require(le(padding, kernel // 2), Fault.RANGE, message)
    if not ceil:
        return slid(ctx, side, kernel, stride, 2 * padding, dilation)
    reach = dilation * (kernel - 1) + 1
    count = (side.size + 2 * padding - reach + stride - 1) // stride + 1
    # A last window that would start in the padding is dropped.
    dropped = guarded(ctx, ge((count - 1) * stride, side.size + padding))
    if dropped is None:
        count = (side.size + padding - 1) // stride + 1 if ctx.surely(le(reach - padding, stride)) else UNKNOWN
    count -= bool(dropped)
    ctx.require(ge(count, 1), Fault.RANGE, f"a kernel that spans {reach} does not fit an axis of size {{0}}", side)
    return count


def max_pool(
    ctx: Context,
    axes: int,
    input: Meta,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    input = batched(ctx, input, axes)
    if stride is None or (isinstance(stride, (tuple, list)) and not stride):
        stride = kernel_size
    settings = [spread(setting, axes) for setting in (kernel_size, stride, padding, dilation)]
    fixed(ctx, *dict.fromkeys(size for setting in settings for size in setting))
    sizes = tuple(
        pooled(ctx, axis_of(input, axis), kernel, step, border, spacing, ceil_mode)
        for axis, kernel, step, border, spacing in zip(range(-axes, 0), *settings)
    )
    return _with_indices(input.with_last(axes, sizes), return_indices)


def _max_pool1d(ctx: Context, input: Meta, *args: Any, **keywords: Any) -> Any:
    result = max_pool(ctx, 1, input, *args, **keywords)
    if isinstance(result, Meta):
        fixed(ctx, input.size(-1))  # The kernel without indices checks its input with plain numbers.
    return result


def _with_indices(result: Meta, wanted: bool) -> Any:
    return (result, result.to("int64")) if wanted else result


def avg_pool(
    ctx: Context,
    axes: int,
    input: Meta,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: object = True,
    divisor_override: object = None,
) -> Any:
    if axes == 3:
        for axis, kernel in zip(range(-3, 0), spread(kernel_size, 3)):
            slid(ctx, axis_of(batched(ctx, input, 3), axis), kernel, 1, 0, 1)
    return max_pool(ctx, axes, input, kernel_size, stride, padding, 1, ceil_mode)


def lp_pool(
    ctx: Context,
    axes: int,
    input: Meta,
    norm_type: object,
    kernel_size: Any,
    stride: Any = None,
    ceil_mode: bool = False,
) -> Any:
    return avg_pool(ctx, axes, input, kernel_size, stride, 0, ceil_mode)


def adaptive_pool(ctx: Context, axes: int, input: Meta, output_size: Any, return_indices: bool = False) -> Any:
    input = batched(ctx, input, axes)
    wanted = output_size if isinstance(output_size, (tuple, list)) else [output_size] * axes
    if len(wanted) != axes:
        raise Unknowable
    sizes = tuple(input.size(axis) if size is None else as_size(size) for axis, size in zip(range(-axes, 0), wanted))
    return _with_indices(input.with_last(axes, sizes), return_indices)


def adaptive_max_pool(ctx: Context, axes: int, input: Meta, output_size: Any, return_indices: bool = False) -> Any:
    result = adaptive_pool(ctx, axes, input, output_size, return_indices)
    if isinstance(output_size, (tuple, list)):
        fixed(ctx, *[input.size(axis) for axis, size in zip(range(-axes, 0), output_size) if size is None])
    return result


def adaptive_avg_pool(ctx: Context, axes: int, input: Meta, output_size: Any) -> Any:
    """To a size of 1 it is a mean, which takes any number of axes."""
    ones = output_size if isinstance(output_size, (tuple, list)) else [output_size] * axes
    if axes > 1 and input.ranked and input.ndim >= axes and all(as_size(size) == 1 for size in ones):
        return input.with_last(axes, (1,) * axes)
    return adaptive_pool(ctx, axes, input, output_size)


def max_unpool(
    ctx: Context,
    axes: int,
    input: Meta,
    indices: Meta,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Meta:
    input = batched(ctx, input, axes)
    same_shape(ctx, indices, input, "the indices have shape {0}, but the input {1}")
    if output_size is not None:
        return input.with_last(axes, as_shape(output_size)[-axes:])
    settings = (spread(setting, axes) for setting in (kernel_size, kernel_size if stride is None else stride, padding))
    sizes = [(size - 1) * step + kernel - 2 * pad for size, kernel, step, pad in zip(input.sizes[-axes:], *settings)]
    return input.with_last(axes, tuple(sizes))


def _unpool_layer(
    ctx: Context, axes: int, input: Meta, indices: Meta, output_size: Any = None, **settings: Any
) -> Meta:
    return max_unpool(ctx, axes, input, indices, output_size=output_size, **settings)


def fractional_pool(
    ctx: Context,
    axes: int,
    input: Meta,
    kernel_size: Any,
    output_size: Any = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: object = None,
) -> Any:
    if output_size is None:
        output_size = _scaled_sizes(batched(ctx, input, axes), axes, output_ratio)
    return adaptive_pool(ctx, axes, input, output_size, return_indices)


_WINDOW: dict[str, Any] = {"kernel_size": REQUIRED, "stride": None, "padding": 0}
for _n in SPATIAL:
    _max_pool = over(_n, max_pool) if _n > 1 else _max_pool1d
    function(f"max_pool{_n}d")(functional(f"max_pool{_n}d")(_max_pool))
    functional(f"avg_pool{_n}d")(over(_n, avg_pool))
    functional(f"lp_pool{_n}d")(over(_n, lp_pool))
    functional(f"adaptive_max_pool{_n}d")(over(_n, adaptive_max_pool))
    functional(f"adaptive_avg_pool{_n}d")(over(_n, adaptive_avg_pool))
    functional(f"max_unpool{_n}d")(over(_n, max_unpool))
    stateless(f"MaxPool{_n}d", _max_pool, **_WINDOW, dilation=1, return_indices=False, ceil_mode=False)
    stateless(f"AvgPool{_n}d", over(_n, avg_pool), **_WINDOW, ceil_mode=False, count_include_pad=True)
    stateless(f"LPPool{_n}d", over(_n, lp_pool), norm_type=REQUIRED, kernel_size=REQUIRED, stride=None, ceil_mode=False)
    stateless(f"AdaptiveMaxPool{_n}d", over(_n, adaptive_max_pool), output_size=REQUIRED, return_indices=False)
    stateless(f"AdaptiveAvgPool{_n}d", over(_n, adaptive_avg_pool), output_size=REQUIRED)
    stateless(f"MaxUnpool{_n}d", over(_n, _unpool_layer), **_WINDOW)
function("avg_pool1d")(over(1, avg_pool))
function("adaptive_avg_pool1d")(over(1, adaptive_pool))
for _n in (2, 3):
    functional(f"fractional_max_pool{_n}d")(_pool := over(_n, fractional_pool))
    stateless(
        f"FractionalMaxPool{_n}d",
        _pool,
        kernel_size=REQUIRED,
        output_size=None,
        output_ratio=None,
        return_indices=False,
    )


def _scaled_sizes(input: Meta, axes: int, factor: Any) -> tuple[Size, ...]:
    factors = factor if isinstance(factor, (tuple, list)) else [factor] * axes
    return tuple(
        scaled(size, by) if isinstance(by, float) and by == by else size * as_size(by)
        for size, by in zip(input.sizes[-axes:], factors)
    )


@functional("interpolate upsample")
def interpolate(
    ctx: Context, input: Meta, size: Any = None, scale_factor: Any = None, mode: Any = "nearest", *_: Any, **__: Any
) -> Meta:
    given = scale_factor if size is None else size
    listed = len(given) if isinstance(given, (tuple, list)) else None
    axes = listed or (_MODES.get(mode) if isinstance(mode, str) else None)
    if not input.ranked and axes in SPATIAL:
        input = Meta(ctx.shape_of(input, SPATIAL[axes]), input.dtype, None)
    if listed is not None and listed != input.ndim - 2:
        message = f"{listed} sizes are given for an input of shape {{0}}, which has {max(input.ndim - 2, 0)} to resize"
        ctx.fail(Fault.RANK, message, input, raises="ValueError")
    if isinstance(mode, str) and mode in _MODES:
        rank = _MODES[mode] + 2
        need_rank(ctx, input, rank, rank, f"the input of {mode} interpolation", "NotImplementedError")
        if input.dtype != "uint8":
            need_floats(ctx, input, f"the input of {mode} interpolation")
    need_rank(ctx, input, 3, 5, raises="NotImplementedError")
    axes = input.ndim - 2
    result = input.with_last(axes, _scaled_sizes(input, axes, scale_factor) if size is None else spread(size, axes))
    for new in result.sizes[2:]:
        ctx.require(ge(new, 1), Fault.RANGE, "a tensor of shape {0} cannot be resized to {1}", input, result)
    return result


def _upsampling(mode: str) -> Any:
    return lambda ctx, input, size=None, scale_factor=None: interpolate(ctx, input, size, scale_factor, mode)


functional("upsample_nearest")(_upsampling("nearest"))
functional("upsample_bilinear")(_upsampling("bilinear"))
stateless("Upsample", interpolate, size=None, scale_factor=None, mode="nearest", align_corners=None)
stateless("UpsamplingNearest2d", _upsampling("nearest"), size=None, scale_factor=None)
stateless("UpsamplingBilinear2d", _upsampling("bilinear"), size=None, scale_factor=None)


@functional("grid_sample")
def grid_sample(ctx: Context, input: Meta, grid: Meta, *_: object, **__: object) -> Meta:
    need_rank(ctx, input, 4, 5)
    rank = input.ndim if input.ranked else grid.ndim
    need_rank(ctx, grid, rank, rank, "the grid")
    message = "the grid has a batch of {0}, but the input one of {1}"
    batch = ctx.same(axis_of(grid, -rank), axis_of(input, -rank), Fault.SIZES, message)
    ctx.same(axis_of(grid, -1), Axis(rank - 2), Fault.SIZES, "the grid has {0} coordinates, but {1} are expected")
    dtype = shared_dtype(ctx, input, grid, ("the input", "the grid"))
    return Meta((batch, input.size(1 - rank), *map(grid.size, range(1 - rank, -1))), dtype)


@functional("affine_grid")
def affine_grid(ctx: Context, theta: Meta, size: Any, align_corners: object = None) -> Meta:
    batch, _, *sizes = as_shape(size)
    same_shape(ctx, theta, Meta((batch, len(sizes), len(sizes) + 1)), "theta has shape {0}, but must have {1}")
    return Meta((batch, *sizes, len(sizes)), theta.dtype)
