"""Operators that work along axes: reductions, scans, sorting and searching."""

from __future__ import annotations

from typing import Any, NamedTuple

from modellint.shapes import Axis, Context, DType, Fault, Meta, Size, Unknowable, all_of, ge, le, maximum, unknown_like
from modellint.shapes.operators.broadcasting import broadcast
from modellint.shapes.operators.common import (
    as_dtype,
    as_size,
    both,
    check_axis,
    floated,
    fresh,
    function,
    functional,
    is_integral,
    length,
    linalg,
    method,
    need_floats,
    need_rank,
    one_axis,
    real_of,
    resized,
    several_axes,
    special,
    tensor,
)
from modellint.shapes.operators.pointwise import arithmetic


class Found(NamedTuple):
    values: Meta
    indices: Meta


class Extremes(NamedTuple):
    min: Meta
    max: Meta


def _found(values: Meta) -> Found:
    return Found(values, values.to("int64"))


def reduced(ctx: Context, input: Meta, dim: Any = None, keepdim: object = False) -> Meta:
    """Without the axes `dim`, or without all if none is given."""
    if dim is None or (isinstance(dim, (tuple, list)) and not dim):
        return Meta((1,) * input.ndim if keepdim else (), input.dtype)
    if not input.ranked and any(axis >= 0 for axis in (dim if isinstance(dim, (tuple, list)) else [dim])):
        return Meta((), input.dtype, None, unknown_like(input.numel))
    axes = sorted(several_axes(ctx, dim, input), reverse=input.ranked)
    for axis in axes if input.sizes or not input.ranked else ():
        input = resized(input, axis, *[1] * bool(keepdim))
    return input


def _picked(ctx: Context, input: Meta, dim: Any, keepdim: object) -> Meta:
    """A reduction that picks an element, of which there must be one."""
    result = reduced(ctx, input, dim, keepdim)
    axes = several_axes(ctx, dim, input) if input.ranked and dim is not None else range(len(input.sizes))
    if input.ranked and any(length(input, axis) == 0 for axis in axes):
        raises = "RuntimeError" if dim is None else "IndexError"
        ctx.fail(Fault.RANGE, "a tensor of shape {0} has no element to pick", input, raises=raises)
    return result


def _summed(input: Meta, dtype: object) -> DType:
    return as_dtype(dtype, "int64" if is_integral(input.dtype) else input.dtype)


@both("sum nansum prod")
def sum_(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False, *, dtype: object = None) -> Meta:
    return reduced(ctx, input, dim, keepdim).to(_summed(input, dtype))


@both("mean nanmean")
def mean(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False, *, dtype: object = None) -> Meta:
    need_floats(ctx, input.to(as_dtype(dtype, input.dtype)))
    return reduced(ctx, input, dim, keepdim).to(as_dtype(dtype, input.dtype))


@both("std var")
def std(
    ctx: Context, input: Meta, dim: Any = None, unbiased: object = True, keepdim: bool = False, *, correction: Any = 1
) -> Meta:
    return mean(ctx, input, None if isinstance(dim, bool) else dim, keepdim).to(real_of(input.dtype))


@function("std_mean var_mean")
def std_mean(ctx: Context, input: Meta, *args: Any, **keywords: Any) -> tuple[Meta, Meta]:
    spread = std(ctx, input, *args, **keywords)
    return spread, spread.to(input.dtype)


@both("all any")
def all_(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False) -> Meta:
    result = input if isinstance(dim, (tuple, list)) and not dim else reduced(ctx, input, dim, keepdim)
    return result.to("uint8" if input.dtype == "uint8" else "bool")


@both("amax amin")
def amax(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False) -> Meta:
    return _picked(ctx, input, dim, keepdim)


@both("argmax argmin")
def argmax(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False) -> Meta:
    return _picked(ctx, input, dim, keepdim).to("int64")


@both("max min median nanmedian")
def max_(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    if other is not None or isinstance(dim, Meta):
        return arithmetic(ctx, input, dim if other is None else other)
    if dim is not None and not isinstance(dim, int):
        raise Unknowable
    return reduced(ctx, input) if dim is None else _found(_picked(ctx, input, dim, keepdim))


both("aminmax")(lambda ctx, input, dim=None, keepdim=False: Extremes(*[_picked(ctx, input, dim, keepdim)] * 2))
both("mode")(lambda ctx, input, dim=-1, keepdim=False: _found(_picked(ctx, input, dim, keepdim)))
both("count_nonzero")(lambda ctx, input, dim=None: reduced(ctx, input, dim).to("int64"))


@both("logsumexp")
@special("logsumexp")
def logsumexp(ctx: Context, input: Meta, dim: Any, keepdim: bool = False) -> Meta:
    return reduced(ctx, input, dim, keepdim).to(floated(ctx, input.dtype))


@both("norm")
def norm(
    ctx: Context, input: Meta, p: object = 2, dim: Any = None, keepdim: bool = False, *, dtype: object = None
) -> Meta:
    result = mean(ctx, input, dim, keepdim, dtype=dtype)
    return result.to(real_of(result.dtype))


@linalg("norm vector_norm")
def vector_norm(ctx: Context, input: Meta, ord: object = 2, *args: Any, **keywords: Any) -> Meta:
    return norm(ctx, input, ord, *args, **keywords)


@linalg("matrix_norm")
def matrix_norm(ctx: Context, input: Meta, ord: object = 2, dim: Any = (-2, -1), *args: Any, **keywords: Any) -> Meta:
    return norm(ctx, input, ord, dim, *args, **keywords)


both("dist")(lambda ctx, input, other, p=2: norm(ctx, arithmetic(ctx, input, other)))


@functional("normalize")
def normalize(ctx: Context, input: Meta, p: object = 2, dim: Any = 1, eps: object = 1e-12) -> Meta:
    check_axis(ctx, dim, input)
    need_floats(ctx, input)
    return fresh(input)


@both("quantile nanquantile")
def quantile(ctx: Context, input: Meta, q: Any, dim: Any = None, keepdim: bool = False, **_: object) -> Meta:
    levels = () if isinstance(q, (int, float)) else tensor(q).shape
    return Meta((*levels, *mean(ctx, input, dim, keepdim).shape), input.dtype, None)


@both("cumsum cumprod")
def cumsum(ctx: Context, input: Meta, dim: int, *, dtype: object = None) -> Meta:
    return along(ctx, input, dim).to(_summed(input, dtype))


@both("logcumsumexp")
def along(ctx: Context, input: Meta, dim: object = -1) -> Meta:
    check_axis(ctx, dim, input)
    return fresh(input)


method("cumsum_ cumprod_")(lambda ctx, input, dim: input)
both("cummax cummin")(lambda ctx, input, dim: _found(along(ctx, input, dim)))
both("sort")(lambda ctx, input, dim=-1, descending=False, stable=False: _found(along(ctx, input, dim)))
both("argsort")(lambda ctx, input, dim=-1, descending=False, stable=False: along(ctx, input, dim).to("int64"))
both("msort")(lambda ctx, input: fresh(input))


def _enough(ctx: Context, input: Meta, axis: int, k: Size, least: int) -> None:
    sides = Axis(k, setting="k"), Axis(length(input, axis), input, axis)
    fits = all_of(ge(k, least), le(k, sides[1].size))
    ctx.require(fits, Fault.RANGE, "k is {0}, but the axis has {1} elements", *sides)


@both("topk")
def topk(ctx: Context, input: Meta, k: Any, dim: int = -1, largest: object = True, sorted: object = True) -> Found:
    axis, count = one_axis(ctx, dim, input), ctx.data_size() if isinstance(k, Meta) else as_size(k)
    _enough(ctx, input, axis, count, 0)
    return _found(resized(input, axis, count) if input.sizes or not input.ranked else input)


@both("kthvalue")
def kthvalue(ctx: Context, input: Meta, k: Size, dim: int = -1, keepdim: bool = False) -> Found:
    _enough(ctx, input, one_axis(ctx, dim, input), as_size(k), 1)
    return _found(reduced(ctx, input, dim, keepdim))


@both("diff")
def diff(ctx: Context, input: Meta, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None) -> Meta:
    axis = one_axis(ctx, dim, input)
    parts = [tensor(part) for part in (input, prepend, append) if part is not None]
    size = sum(part.size(axis) for part in parts) - n if n else input.size(axis)
    result = resized(input, axis, size if ctx.surely(ge(size, 0)) else maximum(size, 0))
    return result if all(part.dtype == input.dtype for part in parts) else result.to(None)


def _positions(ctx: Context, input: object, out_int32: bool = False, **_: object) -> Meta:
    return broadcast(ctx, input).to("int32" if out_int32 else "int64")


function("searchsorted")(lambda ctx, sorted_sequence, input, **keywords: _positions(ctx, input, **keywords))
function("bucketize")(lambda ctx, input, boundaries, **keywords: _positions(ctx, input, **keywords))
both("histc")(lambda ctx, input, bins=100, min=0, max=0: Meta((as_size(bins),), input.dtype))


@both("bincount")
def bincount(ctx: Context, input: Meta, weights: Meta | None = None, minlength: Size = 0) -> Meta:
    need_rank(ctx, input, 1, 1)
    count = ctx.data_size(minlength if isinstance(minlength, int) else 0)
    if weights is None:
        return Meta((count,), "int64")
    return Meta((count,), weights.dtype if weights.dtype in ("float32", None) else "float64")


@both("unique_consecutive")
def unique_consecutive(
    ctx: Context, input: Meta, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Meta | tuple[Meta, ...]:
    if dim is None:
        count = ctx.data_size(0, input.numel)
        values, inverse = Meta((count,), input.dtype), fresh(input)
    else:
        axis = one_axis(ctx, dim, input)
        count = ctx.data_size(0, input.size(axis))
        values, inverse = resized(input, axis, count).with_strides(None), Meta((input.size(axis),))
    extras = [inverse.to("int64")] * bool(return_inverse) + [Meta((count,), "int64")] * bool(return_counts)
    return (values, *extras) if extras else values


both("unique")(lambda ctx, input, sorted=True, *args, **keywords: unique_consecutive(ctx, input, *args, **keywords))
