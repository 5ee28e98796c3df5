"""Judge the guards of one run against the declared sizes, as torch does once the model has returned."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from modellint.interpreter import Fact
from modellint.shapes import NO_FACTS, Facts, Size, Symbol, Test
from modellint.shapes.predicates import Comparison, holds_for, rewrite
from modellint.shapes.scalars import symbols_of
from modellint.shapes.sizes import Applied, Atom, atoms_of, split_constant, substitute
from modellint.tools.export.facts import Guard, SizeFixed, SizeNarrowed, SizesTied
from modellint.tools.tracing.dynamic import DynamicAxis, Freedom

_NEARBY = 8
"""How many sizes on each side of the example, and of a bound, are tried."""


def axis_of(symbol: Symbol) -> DynamicAxis | None:
    return symbol.origin if isinstance(symbol.origin, DynamicAxis) else None


def is_named(symbol: Symbol) -> bool:
    return (declared := axis_of(symbol)) is not None and declared.dim.freedom is Freedom.NAMED


def judge(guards: Sequence[Guard], sizes: dict[DynamicAxis, Size]) -> Iterator[Fact]:
    """One fact for each size: what fixes it or, failing that, what narrows it first."""
    ordered = sorted(guards, key=lambda guard: bool(guard.where.conditions))
    facts, free, narrowing = NO_FACTS, dict(sizes), []
    told: set[Symbol] = set()
    for guard in ordered:
        if facts.prove(guard.test) is not None:
            continue
        before, facts = facts, facts.assume(guard.test)
        fixed = [declared for declared, size in free.items() if isinstance(facts.simplify(size), int)]
        for declared in fixed:
            del free[declared]
        if fixed:
            yield SizeFixed(guard.where, guard, fixed)
        elif tied := _tied(guard, before, facts):
            told |= guard.test.symbols
            yield tied
        else:
            narrowing.append(guard)
    yield from _narrowed(narrowing, facts, sizes, told)


def _narrowed(guards: list[Guard], facts: Facts, sizes: dict[DynamicAxis, Size], told: set[Symbol]) -> Iterator[Fact]:
    """A guard on a hint binds a named size too, if the code makes the two equal."""
    symbols = sorted({symbol for size in sizes.values() for symbol in symbols_of(size)}, key=lambda one: one.order)
    named = {facts.simplify(symbol): symbol for symbol in symbols if is_named(symbol)}
    twins: dict[Atom, Size] = {one: named.get(facts.simplify(one), one) for one in symbols if not is_named(one)}
    ordered = sorted(guards, key=lambda guard: (bool(guard.where.conditions), "." in guard.why))
    stated = [(guard, rewrite(guard.test, lambda size: substitute(size, twins.get))) for guard in ordered]
    tests = [test for _, test in stated if isinstance(test, Test)]
    for guard, test in stated:
        if not isinstance(test, Test) or test.symbols & told:
            continue
        is_open = all(is_named(symbol) and not isinstance(facts.simplify(symbol), int) for symbol in test.symbols)
        is_open &= len(test.symbols) == 1 or getattr(test, "relation", "") in ("<", "<=", ">", ">=")
        if is_open and (witness := _witness(test)):
            told |= test.symbols
            yield SizeNarrowed(guard.where, replace(guard, test=test), witness, tests)


def _tied(guard: Guard, before: Facts, after: Facts) -> SizesTied | None:
    for symbol in sorted(guard.test.symbols, key=lambda symbol: symbol.order):
        old, new = before.simplify(symbol), after.simplify(symbol)
        if old is not new and isinstance(old, Symbol) and not isinstance(new, int):
            axes = [axis_of(one) for one in (*sorted(new.symbols, key=lambda one: one.order), old) if is_named(one)]
            if is_named(old) and len(axes) == len(new.symbols) + 1 and axes[0] and axes[-1]:
                return SizesTied(guard.where, guard, axes[0], axes[-1])
    return None


def _witness(test: Test) -> dict[Symbol, int] | None:
    """Sizes in range for which it fails. One differs from the example, and by as little as is found."""
    for symbol in sorted(test.symbols, key=lambda symbol: symbol.order):
        for size in candidates(symbol, [test]):
            if holds_for(test, {symbol: size}) is False:
                return {symbol: size}
    return None


def candidates(symbol: Symbol, tests: Iterable[Test]) -> list[int]:
    """The sizes at which an answer is likely to change, nearest to the example first."""
    example = symbol.example or 0
    marks = {example, symbol.low, symbol.high, *(example << shift for shift in range(1, 24))}
    marks.update(number for test in tests for size in test.sizes() for number in _numbers(size))
    near = {int(mark) + step for mark in marks if mark < 2**40 for step in range(-_NEARBY, _NEARBY + 1)}
    return sorted((size for size in near if symbol.low <= size <= symbol.high), key=lambda n: (abs(n - example), n))


def _numbers(size: Size) -> Iterator[int]:
    yield abs(split_constant(size)[1])
    for atom in atoms_of(size):
        if isinstance(atom, Applied):
            yield from itertools.chain(_numbers(atom.left), _numbers(atom.right))


def allowed_range(symbol: Symbol, tests: Sequence[Test]) -> tuple[int, float] | None:
    """The range around the example in which all guards hold, if they only set bounds to this symbol alone."""
    own = [test for test in tests if symbol in test.symbols]
    if symbol.example is None or any(test.symbols != {symbol} or not _is_bound(test) for test in own):
        return None

    def holds(size: int) -> bool:
        return all(holds_for(_as_bound(test), {symbol: size}) for test in own)

    def edge(good: int, bad: int) -> int:
        while abs(bad - good) > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if holds(middle) else (good, middle)
        return good

    low, high = int(symbol.low), int(min(symbol.high, 2**40))
    least = low if holds(low) else edge(symbol.example, low)
    return least, symbol.high if holds(high) else edge(symbol.example, high)


def _is_bound(test: Test) -> bool:
    is_periodic = any(isinstance(atom, Applied) and atom.function == "%" for s in test.sizes() for atom in atoms_of(s))
    return isinstance(test, Comparison) and test.relation != "==" and not is_periodic


def _as_bound(test: Test) -> Test:
    """`n != 3` as the side of 3 that the example is on."""
    if not isinstance(test, Comparison) or test.relation != "!=":
        return test
    above = Comparison(">", test.left, test.right)
    return above if holds_for(above, {}) else Comparison("<", test.left, test.right)
