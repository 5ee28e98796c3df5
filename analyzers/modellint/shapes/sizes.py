"""Sizes: a plain `int`, or a polynomial over symbols with floor division, modulo, min and max.

Expressions are interned, so `a == b` says that two sizes are surely equal and `a != b` says nothing. Every other
question is a predicate.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from fractions import Fraction
from typing import NoReturn, TypeAlias
from weakref import WeakValueDictionary

from modellint.shapes.memos import remembered

Size: TypeAlias = "int | Expr"
Monomial: TypeAlias = "tuple[Atom, ...]"
Terms: TypeAlias = "tuple[tuple[Monomial, int], ...]"

LONGEST = 240
"""An expression that prints longer than this is unknown: nobody could read it, and its cost grows with each layer."""


class Unknowable(Exception):
    """What is known does not settle it. The result of the operator that asked is unknown."""


class Source(Enum):
    INPUT = "an axis of an input"
    GUESS = "an axis that an input is only assumed to have"
    DATA = "the values in a tensor"
    UNKNOWN = "something that was not followed"


class Expr:
    __slots__ = ("__weakref__", "data_dependent", "imprecise", "symbols", "terms", "text")
    terms: Terms
    symbols: frozenset[Symbol]
    data_dependent: bool
    imprecise: bool
    text: str

    def _describe(self, text: str, parts: Iterable[Size]) -> None:
        self.text = text
        self.symbols = frozenset(symbol for part in parts if isinstance(part, Expr) for symbol in part.symbols)
        self.data_dependent = any(symbol.data_dependent for symbol in self.symbols)
        self.imprecise = False

    def __repr__(self) -> str:
        return self.text

    def __bool__(self) -> NoReturn:
        raise Unknowable

    __index__ = __float__ = __bool__

    def __lt__(self, other: object) -> NoReturn:
        raise Unknowable

    __le__ = __gt__ = __ge__ = __lt__

    def __add__(self, other: Size) -> Size:
        return self if type(other) is int and not other else _plus(self, other)

    def __mul__(self, other: Size) -> Size:
        return _multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __pow__(self, power: int) -> Size:
        return product([self] * power) if isinstance(power, int) and 0 <= power <= 8 else unknown_like(self, power)

    def __floordiv__(self, other: Size) -> Size:
        return self if type(other) is int and other == 1 else _floor_divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _floor_divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return _modulo(self, other)

    def __rmod__(self, other: Size) -> Size:
        return _modulo(other, self)


class Atom(Expr):
    """A factor that is no sum or product."""

    __slots__ = ("order",)
    order: tuple[str, int]
    _serials = itertools.count()

    def _stand_alone(self) -> None:
        self.terms = (((self,), 1),)
        self.order = (self.text, next(self._serials))


class Symbol(Atom):
    """A size that may differ between calls. Two symbols are two sizes, whatever their names."""

    __slots__ = ("example", "high", "low", "origin", "source")

    def __init__(
        self,
        name: str,
        source: Source = Source.INPUT,
        *,
        low: float = 1,
        high: float = math.inf,
        example: int | None = None,
        origin: object = None,
    ) -> None:
        self.text, self.source, self.low, self.high, self.example = name, source, low, high, example
        self.origin = origin
        """For whoever made it: the input and axis, or the place that read the data."""
        self.symbols = frozenset({self})
        self.data_dependent = source is Source.DATA
        self.imprecise = source is Source.UNKNOWN
        self._stand_alone()


class Applied(Atom):
    """`//`, `%`, `min` or `max` of two sizes, where that does not simplify."""

    __slots__ = ("function", "left", "right")

    def __init__(self, function: str, left: Size, right: Size) -> None:
        self.function, self.left, self.right = function, left, right
        if function in ("min", "max"):
            text = f"{function}({left}, {right})"
        else:
            first = f"({left})" if len(terms_of(left)) > 1 else left
            text = f"{first} {function} {right if isinstance(right, (int, Symbol)) else f'({right})'}"
        self._describe(text, (left, right))
        self._stand_alone()


UNKNOWN = Symbol("?", Source.UNKNOWN, low=-math.inf)
"""Any size that is not known. Arithmetic on it gives it back, and nothing can be decided or learnt about it."""
VARYING = Symbol("?", Source.UNKNOWN, low=-math.inf)
"""Like `UNKNOWN`, but on some path it depends on tensor values."""
VARYING.data_dependent = True
STEADY = Symbol("?", Source.UNKNOWN, low=-math.inf)
"""Like `UNKNOWN`, but on each path it is a plain number, such as the count of key heads in grouped attention."""

_interned: WeakValueDictionary[object, Expr] = WeakValueDictionary()
"""Keys name their parts by identity. A key that held them would keep alive whatever a symbol's origin leads to."""


def is_size(value: object) -> bool:
    return isinstance(value, (int, Expr))


def is_known(size: Size) -> bool:
    return size is not UNKNOWN and size is not VARYING and size is not STEADY


def depends_on_data(size: Size) -> bool:
    return isinstance(size, Expr) and size.data_dependent


def unknown_like(*sizes: Size) -> Symbol:
    """What stands for something computed from these in a way that is not known."""
    return VARYING if any(map(depends_on_data, sizes)) else UNKNOWN


def join(first: Size, second: Size) -> Size:
    """The size after a branch that leaves one or the other."""
    if first == second:
        return first
    is_steady = all(size is STEADY or isinstance(size, int) for size in (first, second))
    return STEADY if is_steady else unknown_like(first, second)


def terms_of(size: Size) -> Terms:
    if isinstance(size, Expr):
        return size.terms
    return (((), size),) if size else ()


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def ceil_divide(size: Size, divisor: Size) -> Size:
    return (size + divisor - 1) // divisor


def scaled(size: Size, factor: float) -> Size:
    """`math.floor(size * factor)`."""
    if isinstance(size, int):
        return math.floor(size * factor)
    ratio = Fraction(factor).limit_denominator(4096)
    return size * ratio.numerator // ratio.denominator if float(ratio) == factor else unknown_like(size)


def minimum(first: Size, second: Size) -> Size:
    return _extreme("min", first, second)


def maximum(first: Size, second: Size) -> Size:
    return _extreme("max", first, second)


FUNCTIONS: dict[str, Callable[[Size, Size], Size]] = {
    "//": lambda left, right: left // right,
    "%": lambda left, right: left % right,
    "min": minimum,
    "max": maximum,
}


def substitute(size: Size, replace: Callable[[Atom], Size | None]) -> Size:
    """Put what `replace` gives in the place of each atom, once."""

    def replaced(atom: Atom) -> Size:
        new = replace(atom)
        if new is None and isinstance(atom, Applied):
            left, right = substitute(atom.left, replace), substitute(atom.right, replace)
            return UNKNOWN if right == 0 and atom.function in ("//", "%") else FUNCTIONS[atom.function](left, right)
        return atom if new is None else new

    if isinstance(size, int):
        return size
    total: Size = 0
    for monomial, coefficient in size.terms:
        total = total + coefficient * product(map(replaced, monomial))
    return total


def example_of(size: Size) -> int | None:
    """Its value for the example inputs, if every symbol in it has one."""
    if isinstance(size, int):
        return size
    if any(symbol.example is None for symbol in size.symbols):
        return None
    value = substitute(size, lambda atom: atom.example if isinstance(atom, Symbol) else None)
    return value if isinstance(value, int) else None


def atoms_of(size: Size) -> Iterator[Atom]:
    """Its factors, without those inside them."""
    return (atom for monomial, _ in terms_of(size) for atom in monomial)


def split_constant(size: Size) -> tuple[Size, int]:
    """The part that varies, and the number that is added to it."""
    terms = terms_of(size)
    constant = terms[-1][1] if terms and not terms[-1][0] else 0
    return size - constant, constant


def exact_quotient(size: Size, divisor: Size) -> Size | None:
    """`size / divisor`, where that divides whatever the symbols are."""
    if divisor == 0 or _is_vague(size, divisor):
        return None
    (lead, factor), quotient = terms_of(divisor)[0], []
    while size != 0:
        monomial, coefficient = terms_of(size)[0]
        rest = list(monomial)
        for atom in lead:
            if atom not in rest:
                return None
            rest.remove(atom)
        if coefficient % factor:
            return None
        quotient.append((tuple(rest), coefficient // factor))
        size = size - _sum(quotient[-1:]) * divisor
        if not is_known(size):
            return None
    return _sum(quotient)


def _is_vague(first: Size, second: Size) -> bool:
    if not (is_size(first) and is_size(second)):
        raise Unknowable
    return not (is_known(first) and is_known(second))


@remembered
def _plus(size: Expr, other: Size) -> Size:
    return unknown_like(size, other) if _is_vague(size, other) else _sum((*size.terms, *terms_of(other)))


@remembered
def _multiply(size: Expr, other: Size) -> Size:
    if _is_vague(size, other):
        return 0 if other == 0 else unknown_like(size, other)
    return _sum((_times(m, n), a * b) for m, a in size.terms for n, b in terms_of(other))


def _times(first: Monomial, second: Monomial) -> Monomial:
    return tuple(sorted(first + second, key=lambda atom: atom.order)) if first and second else first or second


def _sum(terms: Iterable[tuple[Monomial, int]]) -> Size:
    collected: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        collected[monomial] = collected.get(monomial, 0) + coefficient
    kept = [term for term in collected.items() if term[1]]
    if len(kept) > 1:
        kept.sort(key=lambda term: (-len(term[0]), [atom.order for atom in term[0]]))
    elif not kept or not kept[0][0]:
        return kept[0][1] if kept else 0
    elif kept[0][1] == 1 and len(kept[0][0]) == 1:
        return kept[0][0][0]
    key = tuple([(coefficient, *map(id, monomial)) for monomial, coefficient in kept])
    found = _interned.get(key)
    if found is None:
        found = _interned[key] = Expr()
        found.terms = tuple(kept)
        found._describe(_spell(found.terms), atoms_of(found))
    return found if len(found.text) <= LONGEST else unknown_like(found)


def _spell(terms: Terms) -> str:
    text = ""
    for monomial, coefficient in sorted(terms, key=lambda term: term[1] < 0):
        alone = len(monomial) == 1 and abs(coefficient) == 1 and (coefficient > 0 or bool(text))
        factors = [
            f"({atom})" if not alone and isinstance(atom, Applied) and atom.function in ("//", "%") else atom.text
            for atom in monomial
        ]
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, str(abs(coefficient)))
        text += (" - " if text else "-") if coefficient < 0 else " + " if text else ""
        text += " * ".join(factors)
    return text


def _applied(function: str, left: Size, right: Size) -> Size:
    key = (function, *((id(part),) if isinstance(part, Expr) else part for part in (left, right)))
    found = _interned.get(key)
    if found is None:
        found = _interned[key] = Applied(function, left, right)
    return found if len(found.text) <= LONGEST else unknown_like(found)


@remembered
def _floor_divide(size: Size, divisor: Size) -> Size:
    if _is_vague(size, divisor) or divisor == 0:
        return unknown_like(size, divisor)
    if isinstance(divisor, Expr):
        quotient = exact_quotient(size, divisor)
        return _cancelled(size, divisor) if quotient is None else quotient
    if divisor < 0:
        return -size // -divisor
    whole = _sum((m, c // divisor) for m, c in terms_of(size) if not m or c % divisor == 0)
    varying, constant = split_constant(size - whole * divisor)
    if isinstance(varying, int):
        return whole
    common = math.gcd(divisor, *(coefficient for _, coefficient in varying.terms))
    rest, divisor = _sum((m, c // common) for m, c in varying.terms) + constant // common, divisor // common
    for monomial, coefficient in terms_of(rest):
        inner = monomial[0] if len(monomial) == 1 and coefficient == 1 else None
        if isinstance(inner, Applied) and inner.function == "//" and isinstance(inner.right, int):
            return whole + (inner.left + (rest - inner) * inner.right) // (inner.right * divisor)
    return whole + (_applied("//", rest, divisor) if is_known(rest) else rest)


def _cancelled(size: Size, divisor: Expr) -> Size:
    """`size // divisor`, without the factors that they share."""
    for atom in divisor.terms[0][0]:
        top, bottom = exact_quotient(size, atom), exact_quotient(divisor, atom)
        if top is not None and bottom is not None:
            return top // bottom
    return _applied("//", size, divisor)


@remembered
def _modulo(size: Size, divisor: Size) -> Size:
    if _is_vague(size, divisor) or divisor == 0:
        return unknown_like(size, divisor)
    if isinstance(divisor, Expr):
        return _applied("%", size, divisor) if exact_quotient(size, divisor) is None else 0
    if divisor < 0:
        return -(-size % -divisor)
    rest = _sum((monomial, coefficient % divisor) for monomial, coefficient in terms_of(size))
    common = math.gcd(divisor, *(coefficient for _, coefficient in terms_of(rest)))
    if isinstance(rest, int) or not is_known(rest):
        return rest
    return common * _applied("%", rest // common, divisor // common)


def _extreme(function: str, first: Size, second: Size) -> Size:
    if _is_vague(first, second):
        return unknown_like(first, second)
    difference = first - second
    if isinstance(difference, int):
        return first if (difference <= 0) == (function == "min") else second
    return _applied(function, *sorted((first, second), key=lambda size: (isinstance(size, int), str(size))))
