"""What is known about sizes on the current path, and asking questions of it. The running mode hears of each."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from modellint.interpreter import Machine, Value
from modellint.models.tensors import Tensor, mode_of
from modellint.shapes import (
    NO_FACTS,
    UNKNOWN,
    Answer,
    Asking,
    Facts,
    Predicate,
    Question,
    Size,
    Test,
    eq,
    example_of,
    negation,
)

_KEY = "facts about sizes"


class _Known(Value):
    """Facts as a note on the heap, so that branches and tools take back what they learn."""

    __slots__ = ("facts",)

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def family(self) -> Hashable:
        return _Known

    def merge(self, other: Value) -> Value | None:
        return _Known(self.facts.common(other.facts)) if isinstance(other, _Known) else None


def facts_of(vm: Machine) -> Facts:
    known = vm.heap.notes.get(_KEY)
    return known.facts if isinstance(known, _Known) else NO_FACTS


def keep(vm: Machine, facts: Facts) -> None:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _KEY, _Known(facts))


def learn(vm: Machine, predicate: Predicate) -> None:
    """From here on it holds, as after `torch._check`."""
    before = facts_of(vm)
    if (after := before.assume(predicate)) is not before:
        keep(vm, after)


def decide(
    vm: Machine, predicate: Predicate, node: ast.AST, why: str = "branch", asking: Asking = Asking.BRANCH
) -> bool | None:
    """Its answer for all sizes, or else for the example, which then holds from here on."""
    if not isinstance(predicate, Test):
        return predicate
    facts = facts_of(vm)
    for condition in vm.conditions:
        if isinstance(subject := condition.subject, Tensor) and isinstance(subject.value, Test):
            facts = facts.assume(subject.value if condition.holds else negation(subject.value))
    decision = facts.decide(predicate)
    if decision.answer not in (Answer.TRUE, Answer.FALSE):
        mode_of(vm).asked(vm, Question(asking, predicate, decision), node, why)
        if decision.value is not None:
            learn(vm, predicate if decision.value else negation(predicate))
    return decision.value


def specialise(vm: Machine, size: Size, node: ast.AST, why: str) -> Size:
    """Python needs a plain number. It is the example's from here on; without one the size stays as it is."""
    size = facts_of(vm).simplify(size)
    if isinstance(size, int):
        return size
    example = example_of(size)
    decide(vm, eq(size, UNKNOWN if example is None else example), node, why, Asking.SPECIALISE)
    return size if example is None else example
