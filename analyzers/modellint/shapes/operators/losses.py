"""Losses. Each rule gives the loss of every element, and its row adds the reduction and the layer."""

from __future__ import annotations

from typing import Any

from modellint.shapes import Context, Fault, Layer, Meta, Unknowable, axis_of, eq, is_known, layer, unknown_like
from modellint.shapes.operators.broadcasting import broadcast_into
from modellint.shapes.operators.common import (
    fixed,
    functional,
    guarded,
    is_integral,
    need,
    need_dtype,
    need_floats,
    need_rank,
    real_of,
    same_shape,
    shared_dtype,
    tensor,
)
from modellint.shapes.operators.pointwise import arithmetic, float_arithmetic
from modellint.shapes.operators.reductions import reduced
from modellint.shapes.table import Rule

_DIFFERENT = "the target has shape {0}, but the input {1}"


def regression(ctx: Context, input: Meta, target: Meta, **_: object) -> Any:
    """It runs on any shapes that broadcast, but a result larger than both compares each row with every other."""
    for sizes in zip(tensor(target).sizes, tensor(input).sizes) if input.ranked and target.ranked else ():
        if not guarded(ctx, eq(*sizes)):  # torch compares the shapes, in order to warn.
            break
    result = arithmetic(ctx, input, target)
    if result.ranked and input.ndim != target.ndim and _stretched(input, result) and _stretched(target, result):
        message = f"an input of shape {{0}} and a target of shape {{1}} broadcast to {result}"
        ctx.doubt(Fault.LOSS, f"{message}, so each prediction is compared with every target", input, target)
    return result.to(real_of(result.dtype))


def _stretched(operand: Meta, result: Meta) -> bool:
    own = (1,) * (result.ndim - operand.ndim) + operand.shape
    return any(mine == 1 and size != 1 and is_known(size) for mine, size in zip(own, result.shape))


def binary(ctx: Context, input: Meta, target: Meta, weight: object = None, **_: object) -> Meta:
    same_shape(ctx, target, input, _DIFFERENT, "ValueError")
    need_floats(ctx, input)
    broadcast_into(ctx, weight, input, "the weight")
    return input.with_strides(None).to(shared_dtype(ctx, target, input, ("the target", "the input")))


def binary_with_logits(ctx: Context, input: Meta, target: Meta, **options: object) -> Meta:
    same_shape(ctx, target, input, _DIFFERENT, "ValueError")
    for name in ("weight", "pos_weight"):
        broadcast_into(ctx, options.get(name), input, name)
    need_floats(ctx, target, "the target")
    return input.with_strides(None).to(input.dtype if input.dtype == target.dtype else None)


def likelihood(ctx: Context, input: Meta, target: Meta, weight: object = None, **_: object) -> Meta:
    """Classes lie along axis 1, and the target names one for each other position."""
    need_floats(ctx, input)
    need_rank(ctx, input, 1, raises="ValueError")
    need_dtype(ctx, target, ("int64", "uint8"), "a target of class indices")
    if not input.ranked:
        return target.with_strides(None).to(input.dtype)
    classes = _classes(ctx, input, weight)
    result = reduced(ctx, input, classes)
    if input.ndim > 1 and target.ranked:
        if target.shape:
            sides = axis_of(target, 0), axis_of(input, 0)
            message = "the target has a batch of {0}, but the input one of {1}"
            need(ctx, eq(sides[0].size, sides[1].size), Fault.SIZES, message, *sides, raises="ValueError")
        same_shape(ctx, target, result, f"the target has shape {{0}}, but an input of shape {input} needs {{1}}")
    return result


def _classes(ctx: Context, input: Meta, weight: object) -> int:
    axis = min(input.ndim - 1, 1)
    if isinstance(weight, Meta):
        ctx.same(axis_of(weight, -1), axis_of(input, axis), Fault.WIDTH, "there are {0} weights for {1} classes")
        fixed(ctx, input.size(axis))
    return axis


def cross_entropy(ctx: Context, input: Meta, target: Meta, weight: object = None, **_: object) -> Meta:
    """A target of the input's own shape holds probabilities."""
    need_floats(ctx, input)
    # The layer before may have assumed a batch axis that a one-hot target shows not to be there.
    is_one_hot = input.ranked and target.ranked and input.ndim > target.ndim > 1 and input.size(-1) == target.size(-1)
    if not (input.ranked and target.ranked) or (is_one_hot and not isinstance(input.size(0), int)):
        if is_integral(target.dtype):
            return likelihood(ctx, input, target, weight)
        return Meta((), input.dtype, None, unknown_like(input.numel))
    if input.ndim != target.ndim or (input.ndim == 1 and is_integral(target.dtype)):
        return likelihood(ctx, input, target, weight)
    if is_integral(target.dtype):
        message = f"class indices of shape {{0}} must have one axis fewer than the input of shape {input}"
        ctx.fail(Fault.RANK, message, target)
    same_shape(ctx, target, input, _DIFFERENT)
    return reduced(ctx, arithmetic(ctx, input, target), _classes(ctx, input, weight))


def _broadcasting(ctx: Context, *operands: Meta, **_: object) -> Any:
    result = float_arithmetic(ctx, *map(tensor, operands))
    return result.to(real_of(result.dtype) if len({operand.dtype for operand in operands}) == 1 else None)


def _by_row(ctx: Context, *operands: Meta, **_: object) -> Meta:
    return reduced(ctx, _broadcasting(ctx, *operands), -1)


def _gaussian(ctx: Context, input: Meta, target: Meta, var: object, **_: object) -> Any:
    return _broadcasting(ctx, input, target).to(input.dtype if getattr(var, "dtype", None) == input.dtype else None)


def _cosine(ctx: Context, input1: Meta, input2: Meta, target: Meta, **_: object) -> Meta:
    need_rank(ctx, target, 0, 1, "the target")
    return _by_row(ctx, input1, input2)


def _by_class(ctx: Context, input: Meta, target: Meta, **_: object) -> Meta:
    return reduced(ctx, _broadcasting(ctx, input, target), input.ndim - 1)


def _by_first(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    return reduced(ctx, input, -1)


def _connectionist(ctx: Context, log_probs: Meta, *_: object, **__: object) -> Meta:
    need_rank(ctx, log_probs, 2, 3)
    return Meta(log_probs.shape[1:-1], log_probs.dtype)


def _row(name: str, layer_name: str, each: Rule, operands: str, options: str) -> None:
    """`options` follow the operands in the function, and are the parameters of the layer."""
    operand_names = operands.split()

    @functional(name)
    def loss(ctx: Context, *args: Any, **keywords: Any) -> Any:
        given = dict(zip(operand_names + options.split(), args)) | keywords
        if any(operand not in given for operand in operand_names):
            raise Unknowable
        result = each(ctx, *[given.pop(operand) for operand in operand_names], **given)
        reduce, reduction = given.get("reduce"), given.get("reduction", "mean")
        legacy = reduce is not None or given.get("size_average") is not None
        return result if (reduce is False if legacy else reduction == "none") else Meta((), result.dtype)

    @layer(f"torch.nn.{layer_name}")
    class Loss(Layer):
        buffers = ("weight", "pos_weight")

        def __init__(self, *args: Any, **keywords: Any) -> None:
            vars(self).update({"reduction": "mean"} | dict(zip(options.split(), args)) | keywords)

        def forward(self, ctx: Context, *args: Any, **keywords: Any) -> Any:
            return loss(ctx, *args, **vars(self) | keywords)


_PAIR, _REDUCTION = "input target", "size_average reduce reduction"
_CLASSES = "weight size_average ignore_index reduce reduction"
_row("mse_loss", "MSELoss", regression, _PAIR, _REDUCTION)
_row("l1_loss", "L1Loss", regression, _PAIR, _REDUCTION)
_row("smooth_l1_loss", "SmoothL1Loss", regression, _PAIR, f"{_REDUCTION} beta")
_row("huber_loss", "HuberLoss", regression, _PAIR, "reduction delta")
_row("kl_div", "KLDivLoss", regression, _PAIR, f"{_REDUCTION} log_target")
_row("poisson_nll_loss", "PoissonNLLLoss", _broadcasting, _PAIR, "log_input full size_average eps reduce reduction")
_row("binary_cross_entropy", "BCELoss", binary, _PAIR, f"weight {_REDUCTION}")
_row(
    "binary_cross_entropy_with_logits",
    "BCEWithLogitsLoss",
    binary_with_logits,
    _PAIR,
    f"weight {_REDUCTION} pos_weight",
)
_row("nll_loss", "NLLLoss", likelihood, _PAIR, _CLASSES)
_row("cross_entropy", "CrossEntropyLoss", cross_entropy, _PAIR, f"{_CLASSES} label_smoothing")
_row("soft_margin_loss", "SoftMarginLoss", _broadcasting, _PAIR, _REDUCTION)
_row("hinge_embedding_loss", "HingeEmbeddingLoss", _broadcasting, _PAIR, f"margin {_REDUCTION}")
_row("margin_ranking_loss", "MarginRankingLoss", _broadcasting, "input1 input2 target", f"margin {_REDUCTION}")
_row("gaussian_nll_loss", "GaussianNLLLoss", _gaussian, "input target var", "full eps reduction")
_row("cosine_embedding_loss", "CosineEmbeddingLoss", _cosine, "input1 input2 target", f"margin {_REDUCTION}")
_row("triplet_margin_loss", "TripletMarginLoss", _by_row, "anchor positive negative", f"margin p eps swap {_REDUCTION}")
_row("multilabel_soft_margin_loss", "MultiLabelSoftMarginLoss", _by_class, _PAIR, f"weight {_REDUCTION}")
_row("multilabel_margin_loss", "MultiLabelMarginLoss", _by_first, _PAIR, _REDUCTION)
_row("multi_margin_loss", "MultiMarginLoss", _by_first, _PAIR, f"p margin weight {_REDUCTION}")
_row("ctc_loss", "CTCLoss", _connectionist, "log_probs targets input_lengths target_lengths", "blank reduction")
