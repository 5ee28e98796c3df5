"""What is known about symbols on one path, and deciding predicates with it: intervals and divisibility."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from modellint.shapes.memos import remembered
from modellint.shapes.metas import Meta
from modellint.shapes.predicates import Comparison, Junction, Predicate, Test, holds_for, negation, rewrite
from modellint.shapes.sizes import (
    Applied,
    Atom,
    Expr,
    Size,
    Source,
    Symbol,
    atoms_of,
    is_known,
    split_constant,
    substitute,
    terms_of,
)

Interval = tuple[float, float]
_ANY: Interval = (-math.inf, math.inf)
_RELAXATIONS = 4
"""How many divisions, minima and maxima are opened up in one bound. Stopping early only leaves it wider."""


class Answer(Enum):
    TRUE = "true for every size"
    FALSE = "false for every size"
    GUARD = "depends on the sizes of the inputs"
    DATA = "depends on the values in a tensor"
    UNKNOWN = "not known"


class Decision(NamedTuple):
    answer: Answer
    value: bool | None
    """For a guard, the answer of the example inputs if there are any."""


_PROVEN = {True: Decision(Answer.TRUE, True), False: Decision(Answer.FALSE, False)}


@dataclass(frozen=True, slots=True, eq=False)
class Facts:
    """Immutable, so that a branch can be taken back by keeping the old one."""

    learnt: tuple[Test, ...] = ()
    equal: Mapping[Atom, Size] = field(default_factory=dict)
    ranges: Mapping[Size, Interval] = field(default_factory=dict)
    multiples: Mapping[Atom, int] = field(default_factory=dict)

    def simplify(self, size: Size) -> Size:
        """Without the symbols that are known to equal something else."""
        if isinstance(size, int) or size.symbols.isdisjoint(self.equal):
            return size
        return substitute(size, self.equal.get)

    def resolve(self, meta: Meta) -> Meta:
        """With each size simplified."""
        return Meta(list(map(self.simplify, meta.sizes)), meta.dtype, None, meta.rest) if self.equal else meta

    def decide(self, predicate: Predicate) -> Decision:
        proven = self.prove(predicate)
        if proven is not None:
            return _PROVEN[proven]
        test = rewrite(predicate, self.simplify)
        if isinstance(test, bool):
            return _PROVEN[test]
        if test.data_dependent:
            return Decision(Answer.DATA, None)
        if test.imprecise or any(symbol.source is Source.GUESS for symbol in test.symbols):
            return Decision(Answer.UNKNOWN, None)
        return Decision(Answer.GUARD, holds_for(test, {}))

    def prove(self, predicate: Predicate) -> bool | None:
        """The answer that holds for every size in range, if there is one that can be found."""
        if isinstance(predicate, bool):
            return predicate
        if self.learnt and (predicate in self.learnt or negation(predicate) in self.learnt):
            return predicate in self.learnt
        if isinstance(predicate, Junction):
            answers = {self.prove(part) for part in predicate.parts}
            return (
                not predicate.every
                if (not predicate.every) in answers
                else None
                if None in answers
                else predicate.every
            )
        assert isinstance(predicate, Comparison)
        difference, relation = self.simplify(predicate.left - predicate.right), predicate.relation
        low, high = self.bounds(difference)
        if relation in ("==", "!="):
            if low == high == 0:
                return relation == "=="
            apart = low > 0 or high < 0 or _never_zero(self._factored(difference)) or self._unequal(difference)
            return relation == "!=" if apart else None
        if relation in (">", ">="):
            low, high = -high, -low
        limit = -1 if relation in ("<", ">") else 0
        return True if high <= limit else False if low > limit else None

    def bounds(self, size: Size) -> Interval:
        """The least and the greatest value that it can have."""
        size = self.simplify(size)
        found, factored = self._bounds(size, _RELAXATIONS), self._factored(size)
        return found if factored is size else _meet(found, self._bounds(factored, _RELAXATIONS))

    def assume(self, predicate: Predicate) -> Facts:
        """These facts and one more."""
        if isinstance(predicate, Junction) and predicate.every:
            facts = self
            for part in predicate.parts:
                facts = facts.assume(part)
            return facts
        if isinstance(predicate, bool) or predicate.imprecise or self.prove(predicate) is not None:
            return self
        facts = replace(self, learnt=(*self.learnt, predicate))
        if not isinstance(predicate, Comparison):
            return facts
        difference, relation = self.simplify(predicate.left - predicate.right), predicate.relation
        if not is_known(difference):
            return facts
        if relation == "!=":
            low, high = self.bounds(difference)
            relation = ">" if low == 0 else "<" if high == 0 else relation
        limits = {"==": (0, 0), "<": (-math.inf, -1), "<=": (-math.inf, 0), ">": (1, math.inf), ">=": (0, math.inf)}
        facts = facts._narrowed(difference, limits.get(relation, _ANY))
        return facts._equated(difference) if relation == "==" else facts

    def common(self, other: Facts) -> Facts:
        """What holds after a branch that leaves one or the other."""
        shared = [test for test in self.learnt if test in other.learnt]
        if len(shared) in (len(self.learnt), len(other.learnt)):
            return self if len(shared) == len(self.learnt) else other
        facts = NO_FACTS
        for test in shared:
            facts = facts.assume(test)
        return facts

    def _unequal(self, difference: Size) -> bool:
        return is_known(difference) and any(
            self.simplify(test.left - test.right) in (difference, -difference)
            for test in self.learnt
            if isinstance(test, Comparison) and test.relation == "!="
        )

    def _factored(self, size: Size) -> Size:
        """With `8 * (n // 8)` for each `n` that is known to be a multiple of 8."""
        if isinstance(size, int) or size.symbols.isdisjoint(self.multiples):
            return size
        known = self.multiples
        return substitute(size, lambda atom: known[atom] * (atom // known[atom]) if atom in known else None)

    def _narrowed(self, size: Size, limits: Interval) -> Facts:
        if isinstance(size, int) or not is_known(size):
            return self
        core, scale, constant = _normal(size)
        low, high = sorted(((limits[0] - constant) / scale, (limits[1] - constant) / scale))
        low, high = _meet(_whole(low, high), self.ranges.get(core, _ANY))
        facts = replace(self, ranges={**self.ranges, core: (low, high)})
        if isinstance(core, Applied) and core.function == "//" and isinstance(core.right, int):
            return facts._narrowed(core.left, (low * core.right, (high + 1) * core.right - 1))
        if isinstance(core, Symbol) and (fixed := facts.bounds(core))[0] == fixed[1]:
            return facts._replaced(core, int(fixed[0]))
        return facts

    def _equated(self, difference: Size) -> Facts:
        difference = self.simplify(difference)
        if isinstance(difference, int) or not is_known(difference):
            return self
        for atom in atoms_of(difference):
            if isinstance(atom, Applied) and isinstance(atom.left, Symbol) and isinstance(atom.right, int):
                remainder = atom if atom.function == "%" else atom.left - atom.right * (atom.left // atom.right)
                if atom.function in ("%", "//") and difference in (remainder, -remainder):
                    multiple = math.lcm(atom.right, self.multiples.get(atom.left, 1))
                    return replace(self, multiples={**self.multiples, atom.left: multiple})
        lone = [(m[0], c) for m, c in difference.terms if len(m) == 1 and abs(c) == 1 and isinstance(m[0], Symbol)]
        for symbol, sign in sorted(lone, key=lambda term: _replaceability(term[0]), reverse=True):
            value = symbol - sign * difference
            if isinstance(value, int) or (
                symbol not in value.symbols and value.data_dependent <= symbol.data_dependent
            ):
                return self._narrowed(value, self.bounds(symbol))._replaced(symbol, value)
        return self

    def _replaced(self, symbol: Atom, value: Size) -> Facts:
        value = self.simplify(value)
        if not is_known(value):
            return self
        equal = {other: substitute(size, {symbol: value}.get) for other, size in self.equal.items()}
        return replace(self, equal={**equal, symbol: value})

    def _bounds(self, size: Size, effort: int) -> Interval:
        if isinstance(size, int):
            return size, size
        low: float = 0
        high: float = 0
        for monomial, coefficient in size.terms:
            term: Interval = (coefficient, coefficient)
            for atom in monomial:
                term = _multiplied(term, self._atom_bounds(atom))
            low, high = low + term[0], high + term[1]
        found = (low, high)
        if self.ranges:
            core, scale, constant = _normal(size)
            low, high = _multiplied((scale, scale), self.ranges.get(core, _ANY))
            found = _meet(found, (low + constant, high + constant))
        return _meet(found, self._relaxed(size, effort - 1)) if effort and len(size.terms) > 1 else found

    def _relaxed(self, size: Expr, effort: int) -> Interval:
        """Intervals forget that `n` and `n // 2` move together. This opens up one such factor."""
        for monomial, coefficient in size.terms:
            atom = monomial[0] if len(monomial) == 1 else None
            if not isinstance(atom, Applied) or atom.function == "%":
                continue
            rest = size - coefficient * atom
            if atom.function != "//":
                first, second = (self._bounds(rest + coefficient * side, effort) for side in (atom.left, atom.right))
                pick = min if (atom.function == "min") == (coefficient > 0) else max
                return pick(first[0], second[0]), pick(first[1], second[1])
            if isinstance(atom.right, int):
                times = rest * atom.right + coefficient * (atom.left - atom.left % atom.right)
                low, high = self._bounds(times, effort)
                return _whole(low / atom.right, high / atom.right)
        return _ANY

    def _atom_bounds(self, atom: Atom) -> Interval:
        known = self.ranges.get(atom, _ANY)
        if isinstance(atom, Symbol):
            return _meet(known, (atom.low, atom.high))
        assert isinstance(atom, Applied)
        (low, high), (least, most) = self._bounds(atom.left, 0), self._bounds(atom.right, 0)
        if atom.function in ("min", "max"):
            pick = min if atom.function == "min" else max
            return _meet(known, (pick(low, least), pick(high, most)))
        if least < 0:
            return known
        least = max(least, 1)
        if atom.function == "%":
            return _meet(known, (low, high) if low >= 0 and high < least else (0, most - 1))
        return _meet(known, (_floor(low, most if low >= 0 else least), _floor(high, least if high >= 0 else most)))


NO_FACTS = Facts()


def _replaceability(atom: Atom) -> tuple[bool, bool, int]:
    """Of two equal symbols the better known is kept, and else the older."""
    return atom.data_dependent, isinstance(atom, Symbol) and atom.source is Source.GUESS, atom.order[1]


@remembered
def _normal(size: Expr) -> tuple[Size, int, int]:
    """`size` as `core * scale + constant`, with one core for all such sizes."""
    varying, constant = split_constant(size)
    coefficients = [coefficient for _, coefficient in terms_of(varying)]
    scale = math.gcd(*coefficients) * (1 if coefficients[0] > 0 else -1)
    return varying // scale, scale, constant


def _never_zero(size: Size) -> bool:
    return isinstance(size, Expr) and (normal := _normal(size))[2] % normal[1] != 0


def _meet(first: Interval, second: Interval) -> Interval:
    return max(first[0], second[0]), min(first[1], second[1])


def _whole(low: float, high: float) -> Interval:
    return low if math.isinf(low) else math.ceil(low), high if math.isinf(high) else math.floor(high)


def _floor(value: float, divisor: float) -> float:
    return value if math.isinf(value) else value // divisor


def _multiplied(first: Interval, second: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in first for b in second]
    return min(corners), max(corners)
