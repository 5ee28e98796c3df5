"""Sizes that the code leaves open, such as a constructor's `dim`: each is a symbol of that name."""

from __future__ import annotations

from modellint.interpreter import Const, Plain, Value
from modellint.shapes import Source, Symbol
from modellint.shapes.scalars import Scalar, calculate, fold, is_scalar, rounded, symbols_of

_DEEPEST = 24
"""A longer chain of arithmetic gives a size that is not known."""


def open_number(value: Value, *, is_size: bool = False, depth: int = _DEEPEST) -> Scalar | None:
    """What a plain value is in terms of the open ones. One with no type counts only once it `is_size`."""
    if isinstance(value, Const):
        return value.value if isinstance(value.value, (int, float)) else None
    if not isinstance(value, Plain) or value.type not in (None, int, float) or not depth:
        return None
    if isinstance(value.formula, tuple):
        operator, *operands = value.formula
        numbers = [open_number(operand, is_size=True, depth=depth - 1) for operand in operands]
        known = [number for number in numbers if number is not None]
        value.formula = _worked_out(operator, known) if len(known) == len(numbers) else None
    elif value.formula is None and (value.type is int or (is_size and value.type is None)):
        name = value.label.rpartition(".")[2]
        value.formula = Symbol(name, Source.GUESS, low=0) if name.isidentifier() else None
    return value.formula if is_scalar(value.formula) else None  # type: ignore[return-value]


def _worked_out(operator: str, numbers: list[Scalar]) -> Scalar | None:
    if not any(map(symbols_of, numbers)):
        return fold(operator, *numbers)
    return rounded(numbers[0], "int") if operator == "int" else calculate(operator, *numbers)
