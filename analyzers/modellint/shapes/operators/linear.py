"""Matrix products, embeddings and distances."""

from __future__ import annotations

from typing import Any

from modellint.shapes import (
    UNKNOWN,
    Axis,
    Context,
    DType,
    Fault,
    Layer,
    Meta,
    Size,
    Unknowable,
    axis_of,
    layer,
    unknown_like,
)
from modellint.shapes.operators.broadcasting import broadcast, broadcast_into, result_type
from modellint.shapes.operators.common import (
    both,
    function,
    functional,
    is_integral,
    linalg,
    method,
    need_dtype,
    need_floats,
    need_rank,
    need_width,
    parameter,
    same_shape,
    sequence,
    several_axes,
    shared_dtype,
    stateless,
    tensor,
)
from modellint.shapes.operators.pointwise import arithmetic, float_arithmetic
from modellint.shapes.operators.reductions import norm, reduced
from modellint.shapes.table import Rule

_OPERANDS = ("the first operand", "the second")


@functional("linear")
def linear(ctx: Context, input: Meta, weight: Meta, bias: Meta | None = None) -> Meta:
    need_rank(ctx, input, 1)
    need_width(ctx, input, -1, axis_of(weight, -1, "in_features"), "features")
    return input.with_last(1, weight.shape[:-1]).with_strides(()).to(shared_dtype(ctx, input, weight))


@layer("torch.nn.Linear", "torch.nn.modules.linear.NonDynamicallyQuantizableLinear")
class Linear(Layer):
    def __init__(
        self, in_features: Size, out_features: Size, bias: bool = True, device: object = None, dtype: DType = None
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = parameter(out_features, in_features, dtype=dtype)
        self.bias = None if bias is False or bias is None else parameter(out_features, dtype=dtype)

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return linear(ctx, input, self.weight, self.bias)


@layer("torch.nn.LazyLinear")
class LazyLinear(Linear):
    def __init__(self, out_features: Size, bias: bool = True, device: object = None, dtype: DType = None) -> None:
        super().__init__(UNKNOWN, out_features, bias, device, dtype)


@functional("bilinear")
def bilinear(ctx: Context, input1: Meta, input2: Meta, weight: Meta, bias: Meta | None = None) -> Meta:
    need_width(ctx, input1, -1, axis_of(weight, 1, "in1_features"), "features")
    need_width(ctx, input2, -1, axis_of(weight, 2, "in2_features"), "features")
    message = "the inputs differ in their leading axes: {0} and {1}"
    same_shape(ctx, input1.with_last(1, ()), input2.with_last(1, ()), message)
    return input1.with_last(1, weight.shape[:1]).to(shared_dtype(ctx, input1, weight))


@layer("torch.nn.Bilinear")
class Bilinear(Layer):
    def __init__(
        self, in1_features: Size, in2_features: Size, out_features: Size, bias: bool = True, **factory: object
    ) -> None:
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        self.weight = parameter(out_features, in1_features, in2_features, dtype=factory.get("dtype"))
        self.bias = parameter(out_features, dtype=factory.get("dtype")) if bias else None

    def forward(self, ctx: Context, input1: Meta, input2: Meta) -> Meta:
        return bilinear(ctx, input1, input2, self.weight)


@functional("embedding")
def embedding(ctx: Context, input: Meta, weight: Meta, *_: object, **__: object) -> Meta:
    need_dtype(ctx, input, ("int64", "int32"), "the index of an embedding")
    need_rank(ctx, weight, 2, 2, "the weight")
    return input.with_last(0, (weight.size(-1),)).with_strides(()).to(weight.dtype)


@layer("torch.nn.Embedding")
class Embedding(Layer):
    def __init__(
        self, num_embeddings: Size, embedding_dim: Size, *_: object, dtype: DType = None, **__: object
    ) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = parameter(num_embeddings, embedding_dim, dtype=dtype)

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return embedding(ctx, input, self.weight)


@functional("embedding_bag")
def embedding_bag(ctx: Context, input: Meta, weight: Meta, offsets: Any = None, *args: Any, **keywords: Any) -> Meta:
    if not is_integral(input.dtype):
        raise Unknowable  # torch still accepts the weight first.
    need_rank(ctx, input, 1, 2, raises="ValueError")
    closed = args[6] if len(args) > 6 else keywords.get("include_last_offset", False)
    bags = input.shape[0] if input.ndim == 2 else tensor(offsets).size(-1) - bool(closed)
    return Meta((bags, weight.size(-1)), weight.dtype)


@layer("torch.nn.EmbeddingBag")
class EmbeddingBag(Embedding):
    def __init__(self, num_embeddings: Size, embedding_dim: Size, *args: object, **keywords: Any) -> None:
        super().__init__(num_embeddings, embedding_dim, dtype=keywords.get("dtype"))
        self.include_last_offset = args[6] if len(args) > 6 else keywords.get("include_last_offset", False)

    def forward(self, ctx: Context, input: Meta, offsets: Any = None, per_sample_weights: Any = None) -> Meta:
        return embedding_bag(ctx, input, self.weight, offsets, include_last_offset=self.include_last_offset)


def _contract(ctx: Context, first: Meta, axis: int, second: Meta, other_axis: int) -> None:
    message = f"shapes {first} and {second} cannot be multiplied: {{0}} is not {{1}}"
    ctx.same(axis_of(first, axis), axis_of(second, other_axis), Fault.SIZES, message)


@both("matmul")
@linalg("matmul")
@method("__matmul__")
def matmul(ctx: Context, input: Meta, other: Meta) -> Meta:
    for operand in (input, other):
        need_rank(ctx, tensor(operand), 1, what="an operand")
    dtype = shared_dtype(ctx, input, other, _OPERANDS)
    if len(other.sizes) < 2:
        if other.ranked:
            _contract(ctx, input, -1, other, -1)
            return input.with_last(1, ()).to(dtype)
        return Meta((), dtype, None, unknown_like(input.numel, other.numel))
    _contract(ctx, input, -1, other, -2)
    if input.ranked and input.ndim == 1:
        return other.with_last(2, other.sizes[-1:]).to(dtype)
    if other.ranked and other.ndim == 2:
        return input.with_last(1, other.sizes[-1:]).to(dtype)
    if len(input.sizes) < 2:
        return Meta(other.sizes[-1:], dtype, None, unknown_like(input.numel, other.numel))
    batch = broadcast(ctx, input.with_last(2, ()), other.with_last(2, ()))
    result = batch.with_last(0, (input.size(-2), other.size(-1))).to(dtype)
    return result.with_strides(() if len(input.sizes) > 2 else None)


method("__rmatmul__")(lambda ctx, input, other: matmul(ctx, other, input))


def _product(first_rank: int, second_rank: int) -> Rule:
    """A product of operands of fixed ranks, which does not broadcast."""

    def multiply(ctx: Context, input: Meta, other: Any = None, **keywords: Meta) -> Meta:
        (other,) = keywords.values() or [other]
        need_rank(ctx, input, first_rank, first_rank, _OPERANDS[0])
        need_rank(ctx, other, second_rank, second_rank, "the second operand")
        if first_rank == 3:
            message = f"shapes {input} and {other} differ in their batch: {{0}} is not {{1}}"
            ctx.same(axis_of(input, -3), axis_of(other, -3), Fault.SIZES, message)
        return matmul(ctx, _of_rank(input, first_rank), _of_rank(other, second_rank)).with_strides(())

    return multiply


def _of_rank(input: Meta, rank: int) -> Meta:
    return input if input.ranked else Meta([input.size(axis) for axis in range(-rank, 0)], input.dtype, None)


def _added_to(multiply: Rule) -> Rule:
    def add(ctx: Context, input: Meta, *operands: Meta, beta: object = 1, alpha: object = 1, **named: Meta) -> Any:
        result = multiply(ctx, *operands, *[named[name] for name in sorted(named)])
        if not (isinstance(beta, (int, float)) and beta == 0):
            broadcast_into(ctx, input, result, "the tensor that is added")
        return result

    return add


mm, bmm, mv = _product(2, 2), _product(3, 3), _product(2, 1)
both("mm")(mm)
both("bmm")(bmm)
both("mv")(mv)
both("dot vdot")(_product(1, 1))
both("addmm")(_added_to(mm))
both("baddbmm")(_added_to(bmm))
both("addmv")(_added_to(mv))
both("addbmm")(_added_to(lambda ctx, first, second: reduced(ctx, bmm(ctx, first, second), 0)))


@both("outer ger")
def outer(ctx: Context, input: Meta, vec2: Meta) -> Meta:
    for operand in (input, vec2):
        need_rank(ctx, operand, 1, 1, "an operand")
    return Meta((input.size(-1), vec2.size(-1)), result_type(ctx, input, vec2))


@function("tensordot")
def tensordot(ctx: Context, input: Meta, b: Meta, dims: Any = 2) -> Meta:
    pairs = (range(-dims, 0), range(dims)) if isinstance(dims, int) else sequence(dims)
    mine, theirs = several_axes(ctx, pairs[0], input), several_axes(ctx, pairs[1], b)
    for axis, other_axis in zip(mine, theirs):
        if input.shape[axis] != 1 and b.shape[other_axis] != 1:
            _contract(ctx, input, axis, b, other_axis)
    kept = [size for meta, gone in ((input, mine), (b, theirs)) for n, size in enumerate(meta.shape) if n not in gone]
    return Meta(kept, input.dtype, None)


@both("kron")
def kron(ctx: Context, input: Meta, other: Meta) -> Meta:
    rank = max(input.ndim, other.ndim)
    first, second = ((1,) * (rank - each.ndim) + each.shape for each in (input, other))
    return Meta([a * b for a, b in zip(first, second)], result_type(ctx, input, other), None)


@function("cdist")
def cdist(ctx: Context, x1: Meta, x2: Meta, *_: object, **__: object) -> Meta:
    for operand in (x1, x2):
        need_rank(ctx, operand, 2, what="an operand")
        need_floats(ctx, operand, "an operand")
    ctx.same(axis_of(x1, -1), axis_of(x2, -1), Fault.SIZES, "points with {0} and {1} coordinates have no distance")
    batch = broadcast(ctx, x1.with_last(2, ()), x2.with_last(2, ()))
    return batch.with_last(0, (x1.size(-2), x2.size(-2))).to(x1.dtype)


@functional("cosine_similarity")
@function("cosine_similarity")
def cosine_similarity(ctx: Context, x1: Meta, x2: Meta, dim: int = 1, eps: object = 1e-8) -> Meta:
    return reduced(ctx, float_arithmetic(ctx, x1, x2), dim)


@functional("pairwise_distance")
@function("pairwise_distance")
def pairwise_distance(ctx: Context, x1: Meta, x2: Meta, p: object = 2, eps: object = 0, keepdim: bool = False) -> Meta:
    return norm(ctx, float_arithmetic(ctx, x1, x2), 2, -1, keepdim)


stateless("CosineSimilarity", cosine_similarity, dim=1, eps=1e-8)
stateless("PairwiseDistance", pairwise_distance, p=2.0, eps=1e-6, keepdim=False)
functional("pdist")(lambda ctx, input, p=2: Meta((input.shape[0] * (input.shape[0] - 1) // 2,), input.dtype))
linalg("vecdot")(lambda ctx, input, y, dim=-1: reduced(ctx, arithmetic(ctx, input, y), dim))
both("cross")(lambda ctx, input, other, dim=None: arithmetic(ctx, input, other))


@linalg("cross")
def cross(ctx: Context, input: Meta, other: Meta, *, dim: int = -1) -> Any:
    for operand in (input, other):
        ctx.same(axis_of(operand, dim), Axis(3), Fault.SIZES, "a cross product needs an axis of size {1}, not {0}")
    return arithmetic(ctx, input, other)
