"""Questions about sizes. One that plain numbers settle is a `bool` at once."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

from modellint.shapes.sizes import Atom, Expr, Size, Symbol, Unknowable, example_of, is_size, substitute

Predicate: TypeAlias = "bool | Test"

RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class Test:
    """A predicate that has a symbol in it."""

    __slots__ = ()

    def sizes(self) -> Iterator[Size]:
        raise NotImplementedError

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(symbol for size in self.sizes() if isinstance(size, Expr) for symbol in size.symbols)

    @property
    def data_dependent(self) -> bool:
        return any(symbol.data_dependent for symbol in self.symbols)

    @property
    def imprecise(self) -> bool:
        """Whether a size in it is not known, so that it cannot be the ground for an error."""
        return any(symbol.imprecise for symbol in self.symbols)

    def __bool__(self) -> NoReturn:
        raise Unknowable


@dataclass(frozen=True, slots=True)
class Comparison(Test):
    relation: str
    left: Size
    right: Size

    def sizes(self) -> Iterator[Size]:
        return iter((self.left, self.right))

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"


@dataclass(frozen=True, slots=True)
class Junction(Test):
    every: bool
    """`and`, rather than `or`."""
    parts: tuple[Test, ...]

    def sizes(self) -> Iterator[Size]:
        return (size for part in self.parts for size in part.sizes())

    def __str__(self) -> str:
        spelt = (f"({part})" if isinstance(part, Junction) else str(part) for part in self.parts)
        return (" and " if self.every else " or ").join(spelt)


def compare(relation: str, left: Size, right: Size) -> Predicate:
    if isinstance(left, int) and isinstance(right, int):
        return RELATIONS[relation](left, right)
    if not (is_size(left) and is_size(right)):
        raise Unknowable
    difference = left - right
    return RELATIONS[relation](difference, 0) if isinstance(difference, int) else Comparison(relation, left, right)


def eq(left: Size, right: Size) -> Predicate:
    return compare("==", left, right)


def ne(left: Size, right: Size) -> Predicate:
    return compare("!=", left, right)


def lt(left: Size, right: Size) -> Predicate:
    return compare("<", left, right)


def le(left: Size, right: Size) -> Predicate:
    return compare("<=", left, right)


def gt(left: Size, right: Size) -> Predicate:
    return compare(">", left, right)


def ge(left: Size, right: Size) -> Predicate:
    return compare(">=", left, right)


def all_of(*predicates: Predicate) -> Predicate:
    return _junction(True, predicates)


def any_of(*predicates: Predicate) -> Predicate:
    return _junction(False, predicates)


def _junction(every: bool, predicates: Iterable[Predicate]) -> Predicate:
    parts = []
    for predicate in predicates:
        if isinstance(predicate, Test):
            parts.append(predicate)
        elif predicate != every:
            return predicate
    return Junction(every, tuple(parts)) if len(parts) > 1 else parts[0] if parts else every


def negation(predicate: Predicate) -> Predicate:
    if isinstance(predicate, Comparison):
        return Comparison(_OPPOSITES[predicate.relation], predicate.left, predicate.right)
    if isinstance(predicate, Junction):
        return _junction(not predicate.every, map(negation, predicate.parts))
    return not predicate


def rewrite(predicate: Predicate, change: Callable[[Size], Size]) -> Predicate:
    """The same question about other sizes."""
    if isinstance(predicate, Comparison):
        return compare(predicate.relation, change(predicate.left), change(predicate.right))
    if isinstance(predicate, Junction):
        return _junction(predicate.every, (rewrite(part, change) for part in predicate.parts))
    return predicate


def holds_for(predicate: Predicate, values: dict[Atom, int]) -> bool | None:
    """Its answer when symbols have these values, and the others those of the example."""

    def value(size: Size) -> Size:
        size = substitute(size, values.get) if values else size
        example = example_of(size)
        return size if example is None else example

    answer = rewrite(predicate, value)
    return answer if isinstance(answer, bool) else None
