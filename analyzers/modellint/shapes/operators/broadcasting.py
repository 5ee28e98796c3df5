"""How operands of different shapes and dtypes are brought together."""

from __future__ import annotations

from functools import reduce

from modellint.shapes import (
    ANY_TENSOR,
    OPAQUE,
    Axis,
    Context,
    DType,
    Expr,
    Fault,
    Meta,
    Size,
    Test,
    Unknowable,
    axis_of,
    eq,
    is_known,
    unknown_like,
)
from modellint.shapes.dtypes import promote, promote_weakly
from modellint.shapes.operators.common import as_shape, function, sequence, tensor


def broadcast(ctx: Context, *operands: object) -> Meta:
    """The shape that they have together, with no dtype. Numbers have no say."""
    metas = [each if isinstance(each, Meta) else ANY_TENSOR for each in operands if not _is_number(each)]
    if len(metas) < 2:
        return metas[0].with_last(0, ()).to(None) if metas else Meta(())
    sizes: list[Size] = []
    for axis in range(-1, -1 - max(len(meta.sizes) for meta in metas), -1):
        sides = [axis_of(meta, axis) for meta in metas if not meta.ranked or -axis <= len(meta.sizes)]
        sizes.insert(0, reduce(lambda first, second: wider(ctx, first, second), sides).size)
    rests = [meta.rest for meta in metas if meta.rest is not None]
    aligned = all(meta.rest is rests[0] and len(meta.sizes) == len(sizes) for meta in metas if not meta.ranked)
    rest = None if not rests else rests[0] if aligned else unknown_like(*rests)
    return Meta(sizes, None, () if all(meta.strides == () for meta in metas) else None, rest)


def _is_number(operand: object) -> bool:
    if isinstance(operand, (int, float, complex, Expr, Test)):
        return True
    if isinstance(operand, Meta) or operand is OPAQUE:
        return False
    raise Unknowable


def wider(ctx: Context, first: Axis, second: Axis, message: str = "") -> Axis:
    """The one of two sizes that the other broadcasts to."""
    if first.size == second.size or second.size == 1:
        return first
    if first.size == 1:
        return second
    if not (is_known(first.size) and is_known(second.size)):
        fixed = [side for side in (first, second) if isinstance(side.size, int)]
        return fixed[0] if fixed else Axis(unknown_like(first.size, second.size))
    if not ctx.surely(eq(first.size, second.size)):
        if ctx.branch(eq(first.size, 1), otherwise=False):
            return second
        if ctx.branch(eq(second.size, 1), otherwise=False):
            return first
    message = message or f"shapes {first.operand} and {second.operand} do not broadcast: {{0}} is not {{1}}"
    return first._replace(size=ctx.same(first, second, Fault.SIZES, message))


def broadcast_into(ctx: Context, source: object, target: Meta, what: str) -> None:
    """`source` must stretch to the shape of `target`, which stays as it is."""
    if not isinstance(source, Meta):
        return
    message = f"{what} has shape {source}, which does not broadcast to {target}"
    if target.ranked and len(source.sizes) > target.ndim:
        ctx.fail(Fault.RANK, message, source, target)
    for axis in range(-1, -1 - min(len(source.sizes), len(target.sizes)), -1):
        size, wanted = source.sizes[axis], target.sizes[axis]
        if not is_known(size) or not is_known(wanted) or ctx.surely(eq(size, wanted)):
            continue
        if not ctx.branch(eq(size, 1), otherwise=False):
            ctx.same(axis_of(source, axis), axis_of(target, axis), Fault.SIZES, message)


def result_type(ctx: Context, *operands: object) -> DType:
    """`torch.result_type`: tensors with axes count first, then those without, then numbers."""
    tiers: list[list[DType]] = [[], [], []]
    for operand in operands:
        if isinstance(operand, Meta):
            tiers[operand.ranked and not operand.sizes].append(operand.dtype)
        else:
            tiers[2].append(dtype_of_number(ctx, operand))
    return reduce(lambda weak, strong: promote_weakly(strong, weak), [reduce(promote, t) for t in tiers[::-1] if t])


def dtype_of_number(ctx: Context, number: object) -> DType:
    if isinstance(number, (bool, Test)):
        return "bool"
    if isinstance(number, (int, Expr)):
        return "int64"
    return ctx.default_dtype if isinstance(number, float) else "complex64" if isinstance(number, complex) else None


function("result_type")(lambda ctx, tensor, other: result_type(ctx, tensor, other))
function("promote_types")(lambda ctx, type1, type2: promote(type1, type2))


@function("broadcast_tensors")
def broadcast_tensors(ctx: Context, *tensors: Meta) -> tuple[Meta, ...]:
    together = broadcast(ctx, *map(tensor, tensors)).with_strides(None)
    return tuple(together.to(each.dtype) for each in tensors)


@function("broadcast_shapes")
def broadcast_shapes(ctx: Context, *shapes: object) -> tuple[Size, ...]:
    return sequence(broadcast(ctx, *[Meta(as_shape(shape)) for shape in shapes]).shape)
