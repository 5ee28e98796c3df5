"""Operators that name their axes in a string: einsum and einops."""

from __future__ import annotations

import re
from functools import lru_cache, reduce
from typing import Any

from modellint.shapes import Axis, Context, Fault, Layer, Meta, Shape, Size, Unknowable, eq, layer, product, rule
from modellint.shapes.dtypes import promote
from modellint.shapes.operators.broadcasting import broadcast, wider
from modellint.shapes.operators.common import (
    as_shape,
    as_size,
    function,
    is_integral,
    need,
    sequence,
    tensor,
)
from modellint.shapes.operators.joins import cat, stack
from modellint.shapes.operators.views import reshaped

_ERROR = "EinopsError"
Groups = tuple[tuple[str, ...], ...]


def _spread_out(ctx: Context, input: Meta, count: int, gap: int | None, pattern: str, raises: str) -> tuple[Meta, Meta]:
    """The `count` axes that a pattern names, and those for which its ellipsis at position `gap` stands."""
    if not input.ranked and gap not in (None, 0):
        raise Unknowable
    if (input.ranked and input.ndim < count) or (gap is None and len(input.sizes) > count):
        message = f"`{pattern.strip()}` names {count} axes, but the tensor has shape {{0}}"
        ctx.fail(Fault.RANK, message, input, raises=raises)
    if not gap:
        return Meta([input.size(axis) for axis in range(-count, 0)]), input.with_last(count, ())
    end = gap + input.ndim - count
    return Meta(input.shape[:gap] + input.shape[end:]), Meta(input.shape[gap:end])


def _assembled(sizes: list[Size], gap: int | None, skipped: Meta) -> Meta:
    if gap is None:
        return Meta(sizes, None, None)
    if gap == 0:
        return skipped.with_last(0, tuple(sizes)).with_strides(None)
    return Meta((*sizes[:gap], *skipped.shape, *sizes[gap:]), None, None)


def _without_ellipsis(names: list[str]) -> tuple[list[str], int | None]:
    return [name for name in names if name != "..."], names.index("...") if "..." in names else None


def _contract(ctx: Context, equation: str, operands: tuple[Any, ...], label: str) -> Meta:
    inputs, arrow, output = equation.partition("->")
    terms = inputs.split(",")
    if len(terms) != len(operands):
        ctx.fail(Fault.RANK, f"`{equation}` names {len(terms)} operands, but gets {len(operands)}")
    sizes: dict[str, Axis] = {}
    skipped, seen = [], []
    for term, operand in zip(terms, map(tensor, operands)):
        names, gap = _without_ellipsis(re.findall(rf"\.\.\.|{label}", term))
        named, others = _spread_out(ctx, operand, len(names), gap, term, "RuntimeError")
        skipped += [others] * (gap is not None)
        seen += names
        for number, (name, size) in enumerate(zip(names, named.shape)):
            side = Axis(size, operand, number if gap is not None and number < gap else number - len(names))
            message = f"the axis `{name}` of `{equation}` has the sizes {{0}} and {{1}}"
            sizes[name] = wider(ctx, sizes.get(name, side), side, message)
    lone = ["...", *sorted(name for name in sizes if seen.count(name) == 1)]
    names, gap = _without_ellipsis(re.findall(rf"\.\.\.|{label}", output) if arrow else lone)
    if missing := [name for name in names if name not in sizes]:
        ctx.fail(Fault.RANK, f"the axis `{missing[0]}` of `{equation}` is in no operand")
    result = _assembled([sizes[name].size for name in names], gap, broadcast(ctx, *skipped))
    dtype = reduce(promote, [operand.dtype for operand in operands])
    return result.to(None if is_integral(dtype) else dtype)


@function("einsum")
def einsum(ctx: Context, equation: object, *operands: Any) -> Meta:
    if not isinstance(equation, str):
        raise Unknowable
    listed = len(operands) == 1 and isinstance(operands[0], (tuple, list))
    return _contract(ctx, equation.replace(" ", ""), sequence(*operands) if listed else operands, "[a-zA-Z]")


rule("einops.einsum", "einops.einops.einsum")(lambda ctx, *args: _contract(ctx, args[-1], args[:-1], r"\w+"))


@lru_cache(maxsize=256)
def _groups(side: str) -> Groups:
    """One tuple of names for each axis. An ellipsis that stands alone is `("...",)`, and one in brackets `("…",)`."""
    return tuple(
        (alone,) if alone else tuple(inside.replace("...", " … ").split())
        for inside, alone in re.findall(r"\(([^()]*)\)|(\.\.\.|\w+)", side.replace("…", "..."))
    )


def _bind(ctx: Context, input: Meta, side: str, lengths: dict[str, Any]) -> tuple[dict[str, Size], Meta]:
    """The size of each name on the left side of a pattern, and the axes of its ellipsis."""
    groups = _groups(side)
    gap = groups.index(("...",)) if ("...",) in groups else None
    groups = tuple(group for group in groups if group != ("...",))
    named, skipped = _spread_out(ctx, input, len(groups), gap, side, _ERROR)
    sizes = {name: as_size(size) for name, size in lengths.items()}
    for group, size in zip(groups, named.shape):
        free = [name for name in group if name not in sizes and not name.isdigit()]
        known = product(sizes[name] if name in sizes else int(name) for name in group if name not in free)
        message = f"an axis of size {size} in a tensor of shape {{0}} does not fit `({' '.join(group)})`"
        if len(free) > 1:
            ctx.fail(Fault.RESHAPE, f"the sizes of `{free[0]}` and `{free[1]}` are both left open", raises=_ERROR)
        if not free:
            need(ctx, eq(size, known), Fault.RESHAPE, f"{message}, which is {known}", input, raises=_ERROR)
            continue
        if known != 1:
            message = f"{message}, as it does not divide by {known}"
            need(ctx, known != 0 and eq(size % known, 0), Fault.RESHAPE, message, input, raises=_ERROR)
        if free[0] != "_":
            sizes[free[0]] = size // known
    return sizes, skipped


@rule("einops.rearrange", "einops.repeat", "einops.einops.rearrange", "einops.einops.repeat")
def rearrange(ctx: Context, tensor: Any, pattern: str, /, **lengths: Any) -> Meta:
    input = tensor if isinstance(tensor, Meta) else stack(ctx, tensor)
    left, _, right = pattern.partition("->")
    sizes, skipped = _bind(ctx, input, left, lengths)
    groups = _groups(right)
    sizes["…"] = skipped.numel
    if missing := [name for group in groups for name in group if name not in (*sizes, "...") and not name.isdigit()]:
        ctx.fail(Fault.RESHAPE, f"the size of `{missing[0]}` in `{pattern}` is not given", raises=_ERROR)
    shape = [product(sizes[n] if n in sizes else int(n) for n in group) for group in groups if group != ("...",)]
    return _assembled(shape, groups.index(("...",)) if ("...",) in groups else None, skipped).to(input.dtype)


@rule("einops.reduce", "einops.einops.reduce")
def reduce_(ctx: Context, tensor: Any, pattern: str, /, reduction: object, **lengths: Any) -> Meta:
    result = rearrange(ctx, tensor, pattern, **lengths)
    if not isinstance(reduction, str) or reduction in ("any", "all"):
        return result.to("bool" if isinstance(reduction, str) else None)
    return result.to("int64") if reduction in ("sum", "prod") and is_integral(result.dtype) else result


@rule("einops.parse_shape", "einops.einops.parse_shape")
def parse_shape(ctx: Context, x: Meta, pattern: str) -> dict[str, Size]:
    return _bind(ctx, x, pattern, {})[0]


@layer("einops.layers.torch.Rearrange", "einops.layers.paddle.Rearrange")
class Rearrange(Layer):
    def __init__(self, pattern: str, **axes_lengths: Any) -> None:
        self.pattern, self.axes_lengths = pattern, axes_lengths

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return rearrange(ctx, input, self.pattern, **self.axes_lengths)


@layer("einops.layers.torch.Reduce", "einops.layers.paddle.Reduce")
class Reduce(Rearrange):
    def __init__(self, pattern: str, reduction: object, **axes_lengths: Any) -> None:
        self.pattern, self.reduction, self.axes_lengths = pattern, reduction, axes_lengths

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return reduce_(ctx, input, self.pattern, self.reduction, **self.axes_lengths)


@rule("einops.pack", "einops.packing.pack")
def pack(ctx: Context, tensors: object, pattern: str) -> tuple[Meta, list[Shape]]:
    names = pattern.split()
    gap, flat, shapes = names.index("*"), [], []
    for each in map(tensor, sequence(tensors)):
        named, packed = _spread_out(ctx, each, len(names) - 1, gap, pattern, _ERROR)
        flat.append(each.new((*named.shape[:gap], packed.numel, *named.shape[gap:])))
        shapes.append(packed.shape)
    return cat(ctx, flat, gap), shapes


@rule("einops.unpack", "einops.packing.unpack")
def unpack(ctx: Context, tensor: Meta, packed_shapes: object, pattern: str) -> list[Meta]:
    names = pattern.split()
    gap, shapes = names.index("*"), [as_shape(sequence(shape)) for shape in sequence(packed_shapes)]
    shape = _spread_out(ctx, tensor, len(names), None, pattern, _ERROR)[0].shape
    left = shape[gap] - sum(product(each) for each in shapes if -1 not in each)
    shapes = [reshaped(ctx, Meta((left,)), each) if -1 in each else each for each in shapes]
    return [Meta((*shape[:gap], *each, *shape[gap + 1 :]), tensor.dtype, None) for each in shapes]
