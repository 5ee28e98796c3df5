"""Normalisation, which keeps a shape but needs the right number of channels."""

from __future__ import annotations

from typing import Any

from modellint.shapes import Axis, Context, DType, Fault, Layer, Meta, Size, axis_of, eq, is_known, layer, ne, product
from modellint.shapes.operators.common import (
    REQUIRED,
    as_shape,
    as_size,
    floated,
    fresh,
    function,
    functional,
    guarded,
    need,
    need_floats,
    need_rank,
    need_width,
    parameter,
    same_shape,
    shared_dtype,
    stateless,
)
from modellint.shapes.operators.convolution import SPATIAL, lazy, need_groups


def _channels(ctx: Context, input: Meta, axis: int, setting: str, *statistics: object) -> Meta:
    need_floats(ctx, input)
    for each in dict.fromkeys(each for each in statistics if isinstance(each, Meta)):
        need_width(ctx, input, axis, Axis(each.numel, each, 0, setting), "channels")
        shared_dtype(ctx, input, each)
    return fresh(input)


def _several(ctx: Context, input: Meta, count: Size, what: str) -> None:
    message = f"an input of shape {{0}} has one value for each {what}, which is too few for its statistics"
    need(ctx, ne(count, 1), Fault.RANGE, message, input, raises="ValueError")


@functional("batch_norm")
def batch_norm(
    ctx: Context,
    input: Meta,
    running_mean: object,
    running_var: object,
    weight: object = None,
    bias: object = None,
    training: object = False,
    *_: object,
    **__: object,
) -> Meta:
    if input.numel == 0:
        return input
    need_rank(ctx, input, 2)
    if training is True and input.ranked:
        _several(ctx, input, product((input.shape[0], *input.shape[2:])), "channel")
    return _channels(ctx, input, 1, "num_features", running_mean, weight, bias)


@functional("instance_norm")
def instance_norm(
    ctx: Context,
    input: Meta,
    running_mean: object = None,
    running_var: object = None,
    weight: object = None,
    bias: object = None,
    use_input_stats: object = True,
    *_: object,
    **__: object,
) -> Meta:
    if use_input_stats is True and input.ranked:
        _several(ctx, input, product(input.shape[2:]), "channel of an instance")
    return _channels(ctx, input, 1, "num_features", running_mean, weight, bias)


class BatchNorm(Layer):
    buffers = ("running_mean", "running_var", "num_batches_tracked")
    ranks: tuple[int, int | None] = (2, None)

    def __init__(
        self,
        num_features: Size,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *_: object,
        dtype: DType = None,
        bias: bool = True,
        **__: object,
    ) -> None:
        self.num_features, self.affine, self.track_running_stats = num_features, affine, track_running_stats
        self.eps, self.momentum = eps, momentum
        vector = parameter(num_features, dtype=dtype)
        self.weight, self.bias = vector if affine else None, vector if affine and bias else None
        self.running_mean = self.running_var = vector if track_running_stats else None
        self.num_batches_tracked = Meta((), "int64") if track_running_stats else None

    def forward(self, ctx: Context, input: Meta) -> Meta:
        need_rank(ctx, input, *self.ranks, raises="ValueError")
        if not input.ranked and self.ranks[0] == self.ranks[1]:
            input = Meta(ctx.shape_of(input, SPATIAL[self.ranks[0] - 2]), input.dtype, None)
        training = self.running_mean is None or getattr(self, "training", None)
        return batch_norm(ctx, input, self.running_mean, self.running_var, self.weight, self.bias, training)


class InstanceNorm(BatchNorm):
    def __init__(
        self,
        num_features: Size,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        *args: object,
        **keywords: Any,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **keywords)

    def forward(self, ctx: Context, input: Meta) -> Meta:
        need_rank(ctx, input, *self.ranks, raises="ValueError")
        if input.ranked and (self.running_mean is None or getattr(self, "training", None) is True):
            _several(ctx, input, product(input.shape[1 - self.ranks[0] :]), "channel of an instance")
        guarded(ctx, eq(input.size(-self.ranks[0]), as_size(self.num_features)))  # Without weights it only warns.
        return _channels(ctx, input, -self.ranks[0], "num_features", self.running_mean, self.weight)


function("batch_norm")(
    lambda ctx, input, weight, bias, running_mean, *_, **__: batch_norm(ctx, input, running_mean, None, weight, bias)
)
layer("torch.nn.SyncBatchNorm", "torch.nn.modules.batchnorm._BatchNorm")(BatchNorm)
for _n in SPATIAL:
    for _base, _ranks in ((BatchNorm, (2 if _n == 1 else _n + 2, _n + 2)), (InstanceNorm, (_n + 1, _n + 2))):
        _name = f"{_base.__name__}{_n}d"
        _eager = layer(f"torch.nn.{_name}")(type(_name, (_base,), {"ranks": _ranks}))
        layer(f"torch.nn.Lazy{_name}")(lazy(_eager))


@functional("layer_norm rms_norm")
@function("layer_norm rms_norm")
def layer_norm(ctx: Context, input: Meta, normalized_shape: Any, weight: object = None, *_: object, **__: Any) -> Meta:
    shape = as_shape(normalized_shape)
    need_rank(ctx, input, len(shape))
    need_floats(ctx, input)
    message = f"the input has shape {input}, but must end in {Meta(shape)}"
    for axis in range(-len(shape), 0):
        ctx.same(axis_of(input, axis), Axis(shape[axis], setting="normalized_shape"), Fault.WIDTH, message)
    if isinstance(weight, Meta):
        same_shape(ctx, weight, Meta(shape), "the weight has shape {0}, but must have {1}")
    known = tuple(new if is_known(new) else input.size(axis) for axis, new in zip(range(-len(shape), 0), shape))
    return input.with_last(len(shape), known)


@layer("torch.nn.LayerNorm")
class LayerNorm(Layer):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: object = None,
        dtype: DType = None,
    ) -> None:
        self.normalized_shape = as_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.weight = parameter(*self.normalized_shape, dtype=dtype) if elementwise_affine else None
        self.bias = self.weight if bias else None

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return layer_norm(ctx, input, self.normalized_shape)


@layer("torch.nn.RMSNorm")
class RMSNorm(LayerNorm):
    def __init__(self, normalized_shape: Any, eps: Any = None, elementwise_affine: bool = True, **factory: Any) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, False, **factory)
        del self.bias


@functional("group_norm")
@function("group_norm")
def group_norm(ctx: Context, input: Meta, num_groups: Size, weight: object = None, *_: object, **__: object) -> Meta:
    need_rank(ctx, input, 2)
    result, channels = _channels(ctx, input, 1, "num_channels", weight), axis_of(input, 1)
    message = f"{{0}} channels do not divide into {as_size(num_groups)} groups"
    ctx.require(eq(channels.size % as_size(num_groups), 0), Fault.WIDTH, message, channels)
    return result


@layer("torch.nn.GroupNorm")
class GroupNorm(Layer):
    def __init__(
        self, num_groups: Size, num_channels: Size, eps: float = 1e-5, affine: bool = True, **keywords: object
    ) -> None:
        need_groups(num_channels, num_groups, "num_channels")
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self.weight = parameter(num_channels, dtype=keywords.get("dtype")) if affine else None
        self.bias = self.weight if keywords.get("bias", True) else None

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return group_norm(ctx, input, self.num_groups, self.weight)


@functional("local_response_norm")
def local_response_norm(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    need_rank(ctx, input, 3, raises="ValueError")
    return fresh(input).to(floated(ctx, input.dtype))


stateless("LocalResponseNorm CrossMapLRN2d", local_response_norm, size=REQUIRED, alpha=1e-4, beta=0.75, k=1.0)
