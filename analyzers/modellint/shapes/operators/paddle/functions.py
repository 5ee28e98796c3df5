"""Paddle's tensor functions and methods."""

from __future__ import annotations

from typing import Any

from modellint.shapes import UNKNOWN, Context, Expr, Fault, Meta, Unknowable, axis_of, eq
from modellint.shapes.operators import (
    copies,
    creation,
    indexing,
    joins,
    linalg,
    linear,
    losses,
    normalization,
    patterns,
    pointwise,
    reductions,
    views,
)
from modellint.shapes.operators.common import (
    as_dtype,
    as_shape,
    as_size,
    one_axis,
    resized,
    same_shape,
    sequence,
    several_axes,
    tensor,
)
from modellint.shapes.operators.paddle.adapting import both, function, functional, method
from modellint.shapes.table import RULES

_AS_IN_TORCH = """
    abs neg sign floor ceil round trunc square exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid sin cos tan
    sinh cosh tanh asin acos atan erf add subtract multiply divide floor_divide remainder pow maximum minimum atan2
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not not_equal less_equal
    greater_equal isnan isinf isfinite isclose nan_to_num masked_fill masked_select clone tril triu flip t bmm
    amax amin logsumexp unbind moveaxis expand_as nonzero diag unflatten
"""
_OPERATORS = "add sub mul truediv floordiv mod pow matmul"
for _name in _AS_IN_TORCH.split():
    both(_name)(RULES[f"torch.Tensor.{_name}"])
for _name in (
    *[f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r")],
    *[f"__{name}__" for name in ("and", "or", "xor", "eq", "ne", "lt", "le", "gt", "ge", "neg", "invert")],
    *("T", "detach", "cpu", "cuda", "contiguous", "permute"),
):
    method(_name)(RULES[f"torch.Tensor.{_name}"])
function("einsum")(patterns.einsum)
both("inverse")(linalg.square)
function("meshgrid")(lambda ctx, *args, **keywords: list(creation.meshgrid(ctx, *args, **keywords)))
both("equal less_than greater_than")(pointwise.comparison)
both("mod floor_mod")(pointwise.arithmetic)
both("clip scale roll")(pointwise.same)
both("where")(lambda ctx, condition, input, other: pointwise.where(ctx, condition, input, other))
method("astype")(both("cast")(lambda ctx, input, dtype: input.to(as_dtype(dtype))))

function("zeros ones empty rand randn")(lambda ctx, shape, dtype=None: creation.filled(ctx, shape, dtype=dtype))
function("uniform create_parameter")(lambda ctx, shape, dtype=None, *_, **__: creation.filled(ctx, shape, dtype=dtype))
function("full")(
    lambda ctx, shape, fill_value, dtype=None: creation.filled(ctx, shape).to(
        as_dtype(dtype, ctx.default_dtype if isinstance(fill_value, float) else None)
    )
)
function("zeros_like ones_like empty_like", "input dtype")(creation.like)
function("full_like", "input fill_value dtype")(creation.like)
function("randint")(lambda ctx, low=0, high=None, shape=(1,), dtype=None: creation.randint(ctx, shape, dtype=dtype))
function("randperm", "n dtype")(creation.randperm)
function("to_tensor")(creation.from_data)
function("linspace")(lambda ctx, start, stop, num, dtype=None: creation.linspace(ctx, start, stop, num, dtype=dtype))
function("eye")(
    lambda ctx, num_rows, num_columns=None, dtype=None: creation.eye(ctx, num_rows, num_columns, dtype=dtype)
)
functional("one_hot")(lambda ctx, input, num_classes: input.with_last(0, (as_size(num_classes),)).to("float32"))


@function("arange")
def arange(ctx: Context, start: Any = 0, end: Any = None, step: Any = 1, dtype: object = None) -> Meta:
    start, end = (0, start) if end is None else (start, end)
    backwards = all(isinstance(number, (int, float)) for number in (start, end, step)) and (end - start) * step < 0
    return creation.arange(ctx, start, start if backwards else end, step, dtype=dtype)


both("sum", "input dim dtype keepdim")(reductions.sum_)
both("prod")(lambda ctx, input, dim=None, keepdim=False: reductions.reduced(ctx, input, dim, keepdim))
both("mean max min all any")(reductions.reduced)
both("std var")(reductions.std)
both("norm")(reductions.norm)
both("sort", "input dim -descending -stable")(reductions.along)
both("argsort")(RULES["torch.argsort"])


@both("argmax argmin")
def argmax(ctx: Context, input: Meta, dim: Any = None, keepdim: bool = False, dtype: object = "int64") -> Meta:
    return reductions.reduced(ctx, input, dim, keepdim).to(as_dtype(dtype))


@both("topk")
def topk(ctx: Context, input: Meta, k: Any, dim: int | None = None, *_: object, **__: object) -> Any:
    return reductions.topk(ctx, input, as_size(k), -1 if dim is None else dim)


@both("cumsum")
def cumsum(ctx: Context, input: Meta, dim: int | None = None, dtype: object = None) -> Meta:
    return reductions.cumsum(ctx, Meta((input.numel,), input.dtype) if dim is None else input, dim or 0, dtype=dtype)


@both("reshape reshape_")
def reshape(ctx: Context, input: Meta, *sizes: Any, shape: Any = None) -> Meta:
    """A 0 keeps the size that the axis has."""
    wanted = as_shape(*sizes) if shape is None else as_shape(shape)
    return views.reshape(ctx, input, [input.size(axis) if size == 0 else size for axis, size in enumerate(wanted)])


@both("transpose")
def transpose(ctx: Context, input: Meta, perm: Any, dim1: int | None = None) -> Meta:
    if dim1 is not None:
        return views.transpose(ctx, input, perm, dim1)
    shape = ctx.shape_of(input, " ".join(f"size{axis}" for axis in range(len(sequence(perm)))))
    if len(perm) < len(shape):
        raise Unknowable  # Only some of Paddle's kernels refuse it.
    return views.permute(ctx, Meta(shape, input.dtype), perm)


def _forwards(part: Any) -> Any:
    """Paddle's slices may run backwards."""
    if not (isinstance(part, slice) and isinstance(part.step, int) and part.step < 0):
        return part
    return slice(None, None if part.start is None and part.stop is None else UNKNOWN, -part.step)


@method("__getitem__")
def getitem(ctx: Context, input: Meta, index: Any) -> Meta:
    return indexing.getitem(ctx, input, tuple(map(_forwards, index)) if isinstance(index, tuple) else _forwards(index))


@both("unsqueeze unsqueeze_")
def unsqueeze(ctx: Context, input: Meta, dim: Any) -> Meta:
    for axis in [dim] if isinstance(dim, int) else sequence(dim):
        input = views.unsqueeze(ctx, input, axis)
    return input


both("squeeze squeeze_")(views.squeeze)
both("flatten flatten_")(
    lambda ctx, input, start_axis=0, stop_axis=-1: views.flatten(ctx, input, start_axis, stop_axis)
)
both("expand broadcast_to")(lambda ctx, input, shape: views.expand(ctx, input, shape))
both("tile")(lambda ctx, input, repeat_times: copies.tile(ctx, input, repeat_times))
both("repeat_interleave")(copies.repeat_interleave)
function("concat")(lambda ctx, input, dim=0: joins.cat(ctx, input, dim))
function("stack")(lambda ctx, input, dim=0: joins.stack(ctx, input, dim))
both("unstack")(lambda ctx, input, dim=0, num=None: list(joins.unbind(ctx, input, dim)))


@both("split")
def split(ctx: Context, input: Meta, num_or_sections: Any, dim: int = 0) -> list[Meta]:
    """A number counts the pieces, which must be of one size. In a list, -1 takes what is left."""
    side = axis_of(input, one_axis(ctx, dim, input))
    if isinstance(num_or_sections, (int, Expr)):
        count = ctx.specialise(num_or_sections)
        ctx.require(eq(side.size % count, 0), Fault.SIZES, f"an axis of size {{0}} does not divide by {count}", side)
        return list(joins.split(ctx, input, [side.size // count] * count, dim))
    sizes = as_shape(sequence(num_or_sections))
    left = side.size - sum(size for size in sizes if size != -1)
    return list(joins.split(ctx, input, [left if size == -1 else size for size in sizes], dim))


both("chunk")(lambda ctx, input, chunks, dim=0: split(ctx, input, chunks, dim))


@both("gather index_select")
def gather(ctx: Context, input: Meta, index: Meta, dim: int | None = None) -> Meta:
    return resized(input, one_axis(ctx, dim or 0, input), *tensor(index).shape[:1])


@both("gather_nd")
def gather_nd(ctx: Context, input: Meta, index: Meta) -> Meta:
    return Meta((*index.shape[:-1], *input.shape[ctx.specialise(index.size(-1)) :]), input.dtype)


@both("slice")
def slice_(ctx: Context, input: Meta, axes: Any, starts: Any, ends: Any) -> Meta:
    for axis, start, end in zip(several_axes(ctx, sequence(axes), input), as_shape(starts), as_shape(ends)):
        input = resized(input, axis, indexing.sliced(ctx, input.size(axis), slice(start, end)))
    return input


both("take_along_axis")(lambda ctx, arr, indices, dim: indexing.take_along_dim(ctx, arr, indices, dim))
both("scatter put_along_axis scatter_nd_add")(pointwise.same)


@both("matmul")
def matmul(ctx: Context, input: Meta, other: Meta, transpose_x: bool = False, transpose_y: bool = False) -> Meta:
    def turned(operand: Meta, wanted: bool) -> Meta:
        return views.transpose(ctx, operand, -2, -1) if wanted and (not operand.ranked or operand.ndim > 1) else operand

    return linear.matmul(ctx, turned(input, transpose_x), turned(other, transpose_y))


both("mm")(lambda ctx, input, mat2: linear.matmul(ctx, input, mat2))
both("outer")(lambda ctx, input, other: Meta((input.numel, other.numel), input.dtype))


@functional("linear")
def linear_(ctx: Context, input: Meta, weight: Meta, bias: object = None) -> Meta:
    """Its weight is the transpose of torch's."""
    return linear.linear(ctx, input, views.t(ctx, weight))


functional("embedding")(linear.embedding)
functional(
    "relu relu6 leaky_relu elu selu celu gelu silu swish mish sigmoid tanh hardswish hardsigmoid hardtanh softplus "
    "softsign log_sigmoid dropout dropout2d dropout3d alpha_dropout batch_norm instance_norm group_norm prelu normalize"
)(pointwise.same)
functional("softmax log_softmax")(pointwise.softmax)
functional("glu")(pointwise.glu)
functional("cosine_similarity")(linear.cosine_similarity)
functional("layer_norm")(normalization.layer_norm)


def _reduced(loss: Meta, reduction: object) -> Meta:
    return loss if reduction == "none" else Meta((), loss.dtype)


@functional("mse_loss l1_loss")
def regression(ctx: Context, input: Meta, target: Meta, reduction: object = "mean") -> Meta:
    return _reduced(losses.regression(ctx, input, target), reduction)


@functional("smooth_l1_loss kl_div")
def elementwise_loss(ctx: Context, input: Meta, target: Meta, reduction: object = "mean", *_: Any, **__: Any) -> Meta:
    return _reduced(input, reduction)


@functional("binary_cross_entropy binary_cross_entropy_with_logits")
def binary_loss(
    ctx: Context, input: Meta, target: Meta, weight: object = None, reduction: object = "mean", **_: object
) -> Meta:
    same_shape(ctx, target, input, "the label has shape {0}, but the input {1}")
    return _reduced(input, reduction)


@functional("cross_entropy nll_loss")
def cross_entropy(
    ctx: Context,
    input: Meta,
    target: Meta,
    weight: object = None,
    ignore_index: object = -100,
    reduction: object = "mean",
    **_: object,
) -> Meta:
    return _reduced(input.blurred().to(input.dtype), reduction)
