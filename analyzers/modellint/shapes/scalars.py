"""Python's arithmetic on what is worked out from sizes: integers, floats and truths. None means not known."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

from modellint.shapes.predicates import Predicate, Test, all_of, any_of, compare, eq, ne
from modellint.shapes.sizes import UNKNOWN, Expr, Size, Symbol, ceil_divide, example_of, is_known, unknown_like


@dataclass(frozen=True, slots=True)
class Real:
    """A float that varies with sizes."""

    symbols: frozenset[Symbol]
    example: float | None
    ratio: tuple[Size, Size] | None = None
    """Its exact value, over a positive denominator, where it has one."""


Scalar: TypeAlias = "int | float | Expr | Test | Real"

RELATIONS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">="}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": operator.add, "Sub": operator.sub, "Mult": operator.mul, "FloorDiv": operator.floordiv, "Mod": operator.mod,
    "Div": operator.truediv, "Pow": math.pow, "USub": operator.neg, "UAdd": operator.pos,
}  # fmt: skip
_WHOLE = ("Add", "Sub", "Mult", "FloorDiv", "Mod")


def is_scalar(value: object) -> bool:
    return isinstance(value, (int, float, Expr, Test, Real))


def symbols_of(value: object) -> frozenset[Symbol]:
    return value.symbols if isinstance(value, (Expr, Test, Real)) else frozenset()


def example_for(value: Scalar) -> float | None:
    if isinstance(value, (Expr, int)):
        return example_of(value)
    return value.example if isinstance(value, Real) else None if isinstance(value, Test) else value


def calculate(name: str, left: Scalar, right: Scalar | None = None) -> Scalar | None:
    """By the name of the `ast` operator, where at least one operand varies."""
    if isinstance(left, Test) or isinstance(right, Test):
        if name in ("BitAnd", "BitOr") and isinstance(left, (Test, bool)) and isinstance(right, (Test, bool)):
            return (all_of if name == "BitAnd" else any_of)(left, right)
        return None
    if right is None:
        return calculate("Mult", left, -1 if name == "USub" else 1) if name in ("USub", "UAdd") else None
    if isinstance(left, (int, Expr)) and isinstance(right, (int, Expr)):
        if name in RELATIONS:
            return compare(RELATIONS[name], left, right)
        if name in _WHOLE and (right != 0 or name in ("Add", "Sub", "Mult")):
            return _FUNCTIONS[name](left, right)  # type: ignore[no-any-return]
        if isinstance(right, int) and 0 <= right <= 8 and name in ("Pow", "LShift", "RShift"):
            return left**right if name == "Pow" else left * 2**right if name == "LShift" else left // 2**right
    first, second = _ratio(left), _ratio(right)
    if name in RELATIONS:
        return first and second and compare(RELATIONS[name], first[0] * second[1], second[0] * first[1])
    if name not in _FUNCTIONS:
        return None
    return replace(approximate(_FUNCTIONS[name], [left, right]), ratio=first and second and _exact(name, first, second))


def fold(name: str, *numbers: Scalar) -> Scalar | None:
    """The same for plain numbers."""
    try:
        return (int if name == "int" else _FUNCTIONS[name])(*numbers)  # type: ignore[arg-type]
    except (LookupError, ArithmeticError, ValueError):
        return None


def approximate(function: Callable[..., Any], operands: Sequence[Scalar]) -> Real:
    """Of any other function, only the symbols that it depends on and its value for the example are kept."""
    try:
        example = float(function(*map(example_for, operands)))
    except (TypeError, ValueError, ArithmeticError):
        example = None
    return Real(frozenset().union(*map(symbols_of, operands)), example)


def rounded(value: Scalar, how: str) -> Size | None:
    """`floor`, `ceil` or `int` of it, as an expression. Sizes are taken not to be negative."""
    ratio = _ratio(value)
    if ratio is None or (how not in ("floor", "ceil", "int", "trunc") and ratio[1] != 1):
        return None
    return ceil_divide(*ratio) if how == "ceil" else ratio[0] // ratio[1]


def as_float(value: Scalar) -> Real:
    return replace(approximate(float, [value]), ratio=_ratio(value))


def truth_of(value: object) -> Predicate:
    """`bool(value)`, as a question."""
    if isinstance(value, Test):
        return value
    if isinstance(value, Real):
        return ne(value.ratio[0], 0) if value.ratio else ne(unknown_like(*value.symbols), 0)
    if isinstance(value, (int, float)):
        return bool(value)
    return ne(value if isinstance(value, Expr) else UNKNOWN, 0)


def equal_shapes(first: Sequence[Size], second: Sequence[Size]) -> Predicate:
    return len(first) == len(second) and all_of(*map(eq, first, second))


def _ratio(value: Scalar) -> tuple[Size, Size] | None:
    if isinstance(value, (int, Expr)):
        return value, 1
    if isinstance(value, float) and math.isfinite(value):
        exact = Fraction(value).limit_denominator(4096)
        return (exact.numerator, exact.denominator) if float(exact) == value else None
    return value.ratio if isinstance(value, Real) else None


def _exact(name: str, first: tuple[Size, Size], second: tuple[Size, Size]) -> tuple[Size, Size] | None:
    (a, b), (c, d) = first, second
    if name in ("Div", "FloorDiv") and isinstance(c, int) and c <= 0:
        return None
    if name == "FloorDiv":
        return a * d // (b * c), 1
    ratio = {
        "Add": (a * d + c * b, b * d),
        "Sub": (a * d - c * b, b * d),
        "Mult": (a * c, b * d),
        "Div": (a * d, b * c),
    }
    return ratio[name] if name in ratio and is_known(ratio[name][1]) else None
