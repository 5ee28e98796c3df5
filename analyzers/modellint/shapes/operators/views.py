"""Operators that give the same elements another shape."""

from __future__ import annotations

from typing import Any

from modellint.shapes import Context, Fault, Meta, Shape, Size, eq, product, rule


def reshaped(ctx: Context, input: Meta, shape: Shape) -> Shape:
    """`shape`, with its -1 worked out."""
    given = product(size for size in shape if size != -1)
    message = f"a tensor of shape {{0}} cannot be given the shape {Meta(shape)}"
    if -1 not in shape:
        ctx.require(eq(input.numel, given), Fault.RESHAPE, message, input)
        return shape
    ctx.require(given != 0 and eq(input.numel % given, 0), Fault.RESHAPE, message, input)
    return tuple(input.numel // given if size == -1 else size for size in shape)


def _sizes(arguments: tuple[Any, ...]) -> tuple[Size, ...]:
    return tuple(arguments[0]) if len(arguments) == 1 and isinstance(arguments[0], (tuple, list)) else arguments


@rule("torch.Tensor.view", "torch.Tensor.reshape", "torch.reshape")
def reshape(ctx: Context, input: Meta, *shape: Any) -> Meta:
    return input.new(reshaped(ctx, input, _sizes(shape)))
