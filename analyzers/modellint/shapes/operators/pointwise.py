"""Operators that work element by element, and broadcasting."""

from __future__ import annotations

from functools import reduce

from modellint.shapes import (
    Axis,
    Context,
    DType,
    Expr,
    Fault,
    Meta,
    Size,
    Unknowable,
    axis_of,
    eq,
    is_known,
    rule,
    unknown_like,
)
from modellint.shapes.dtypes import promote, promote_weakly

Operand = Meta | Expr | complex


def broadcast(ctx: Context, *operands: Meta) -> Meta:
    """The shape that they have together, with no dtype."""
    open_ended = [operand for operand in operands if operand.rest is not None]
    sizes: list[Size] = []
    for axis in range(-max(len(operand.sizes) for operand in operands), 0):
        sides = [axis_of(each, axis) for each in operands if not each.ranked or -axis <= len(each.sizes)]
        sizes.append(reduce(lambda first, second: _wider(ctx, first, second), sides).size)
    rests = [operand.rest for operand in open_ended if operand.rest is not None]
    aligned = all(each.rest is rests[0] and len(each.sizes) == len(sizes) for each in open_ended)
    rest = None if not rests else rests[0] if aligned else unknown_like(*rests)
    return Meta(sizes, None, () if all(operand.strides == () for operand in operands) else None, rest)


def _wider(ctx: Context, first: Axis, second: Axis) -> Axis:
    if first.size == second.size or second.size == 1:
        return first
    if first.size == 1:
        return second
    if not (is_known(first.size) and is_known(second.size)):
        fixed = [side for side in (first, second) if isinstance(side.size, int)]
        return fixed[0] if fixed else Axis(unknown_like(first.size, second.size))
    if ctx.branch(eq(first.size, 1), otherwise=False):
        return second
    if ctx.branch(eq(second.size, 1), otherwise=False):
        return first
    return first._replace(size=ctx.same(first, second, Fault.SIZES, "sizes {0} and {1} do not broadcast"))


def result_type(ctx: Context, *operands: Operand) -> DType:
    """`torch.result_type`: tensors with axes count first, then those without, then numbers."""
    tiers: list[list[DType]] = [[], [], []]
    for operand in operands:
        if isinstance(operand, Meta):
            tiers[operand.ranked and not operand.sizes].append(operand.dtype)
        elif isinstance(operand, (int, Expr)):
            tiers[2].append("bool" if isinstance(operand, bool) else "int64")
        elif isinstance(operand, (float, complex)):
            tiers[2].append(ctx.default_dtype if isinstance(operand, float) else "complex64")
        else:
            raise Unknowable
    return reduce(lambda weak, strong: promote_weakly(strong, weak), [reduce(promote, t) for t in tiers[::-1] if t])


@rule(
    *(f"{owner}.{name}" for owner in ("torch", "torch.Tensor") for name in ("add", "sub", "mul")),
    *(f"torch.Tensor.__{side}{name}__" for side in ("", "r") for name in ("add", "sub", "mul")),
)
def arithmetic(ctx: Context, input: Operand, other: Operand, *, alpha: object = 1) -> Meta:
    dtype = result_type(ctx, input, other)
    return broadcast(ctx, *(operand for operand in (input, other) if isinstance(operand, Meta))).to(dtype)
