"""One of several values, and how values join where paths meet."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING

from modellint.interpreter.values import TAINTED, UNKNOWN, Call, Const, Items, Plain, Raised, Value, boolean
from modellint.interpreter.where import Conditions

if TYPE_CHECKING:
    from modellint.interpreter.classes import Instance
    from modellint.interpreter.machine import Machine

MOST_OPTIONS = 48
Option = tuple[Value, Conditions]


class Absent(Value):
    """Marks a key or attribute that only some paths set."""

    __slots__ = ()


ABSENT = Absent()


class OneOf(Value):
    """Each option holds under its conditions. An operation on it takes every way."""

    __slots__ = ("options", "partial", "weight")
    reactive = True

    def __init__(self, options: tuple[Option, ...], partial: bool = False) -> None:
        self.options = options
        self.weight = sum([value.weight for value, _ in options])
        self.partial = partial
        """Whether it is absent on some path."""

    def feasible(self, vm: Machine) -> list[Option]:
        return [option for option in self.options if vm.allows(option[1])] or list(self.options)

    def each(self, vm: Machine, action: Callable[[Value], Value]) -> Value:
        ways = self.feasible(vm)
        every = vm.detours >= vm.limits.detours and not vm.symbolic_run and _are_models(vm, ways)
        with vm.approximately(len(ways) > 1 and not all(conditions for _, conditions in ways)):
            return vm.choose([(conditions, lambda v=value: action(v)) for value, conditions in ways], every=every)

    def _map(self, vm: Machine, action: Callable[[Value], Value | None]) -> Value | None:
        """As `each`, for an action that does not write to the heap."""
        results: list[Option] = []
        before = vm.conditions
        for value, conditions in self.feasible(vm):
            vm.conditions = before + conditions
            try:
                if (result := action(value)) is not None:
                    results.append((result, conditions))
            except Raised:
                continue
            finally:
                vm.conditions = before
        return join_options(results) if results else None

    def symbolic(self) -> bool:
        return any(value.symbolic() for value, _ in self.options)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        answer = self._map(vm, lambda value: boolean(value.truth(vm, node))) or UNKNOWN
        truth = None if isinstance(answer, OneOf) else answer.truth(vm, node)
        return super().truth(vm, node) if truth is None else truth

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return self._map(vm, lambda value: value.attribute(vm, name, node))

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        answers = {value.has_attribute(vm, name, node) for value, _ in self.feasible(vm)}
        return answers.pop() if len(answers) == 1 else None

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        self._write(vm, lambda option: option.set_attribute(vm, name, value, node))

    def _write(self, vm: Machine, write: Callable[[Value], None]) -> None:
        """Only one of the options is written to. One that exists only on its own way certainly is."""
        feasible = self.feasible(vm)
        if len(feasible) == 1 or all(_is_made_under(*option) for option in feasible):
            for option, _ in feasible:
                write(option)
        else:
            outcomes = vm.explore([(conditions, functools.partial(write, option)) for option, conditions in feasible])
            vm.settle(outcomes, outcomes)

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        if not vm.conditions and not any(value.reactive for value, _ in self.options):
            return self
        return self._map(vm, lambda value: value.read_from(vm, owner, name, node)) or self

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.bind(vm, receiver, owner, node)) or UNKNOWN

    def call(self, vm: Machine, call: Call) -> Value:
        return self.each(vm, lambda value: value.call(vm, call))

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.item(vm, key, node)) or UNKNOWN

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        self._write(vm, lambda option: option.set_item(vm, key, value, node))

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        def items(value: Value) -> Items | None:
            return None if value.type_name() in _SCALARS else value.iterate(vm, node, how)

        result = self._map(vm, items)
        return result if isinstance(result, Items) else Items((UNKNOWN,), False)

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        tables = [(value.keywords(vm, node), held) for value, held in self.feasible(vm)]
        known = [(table, held) for table, held in tables if table is not None]
        if len(known) < len(tables):
            return None
        keys = dict.fromkeys(key for table, _ in known for key in table)
        return {key: join_options([(table.get(key, ABSENT), held) for table, held in known]) for key in keys}

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.length(vm, node)) or Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.contains(vm, member, node)) or Plain(bool)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if reflected and other is not None:
            return self._map(vm, lambda value: vm.operate(operator, other, value, node))
        return self._map(vm, lambda value: vm.operate(operator, value, other, node))

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.is_none(vm, node)) or Plain(bool)

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        return self._map(vm, lambda value: value.is_instance(vm, classes, node)) or Plain(bool)

    def outline(self) -> Hashable:
        return (OneOf, *[value.outline() for value, _ in self.options])

    def fresh(self) -> Value | None:
        return (
            self if all(value.type_name() != "builtins.list" and value.fresh() for value, _ in self.options) else None
        )


_SCALARS = {"builtins.NoneType", "builtins.int", "builtins.float", "builtins.bool"}


def _are_models(vm: Machine, ways: list[Option]) -> bool:
    """Whether these are the few whole models, or classes of them, among which the script chooses."""
    classes = {getattr(value, "cls", value) for value, _ in ways}
    count = sum(hasattr(cls, "mro") and vm.library.may_share(cls) for cls in classes)  # type: ignore[arg-type]
    return count > 1 and len(ways) <= vm.limits.candidates and not vm.is_in_model(vm.frame)


def _is_made_under(value: Value, conditions: Conditions) -> bool:
    if value.runtime or isinstance(value, Const):
        return True
    where = getattr(value, "where", None)
    return where is not None and bool(conditions) and all(condition in where.conditions for condition in conditions)


def options(value: Value) -> tuple[Option, ...]:
    return value.options if isinstance(value, OneOf) else ((value, ()),)


def may_be_absent(value: Value) -> bool:
    return isinstance(value, OneOf) and value.partial


def join(values: Iterable[Value]) -> Value:
    return join_options([(value, ()) for value in values])


def join_options(given: list[Option]) -> Value:
    """The value after paths meet. It is unknown when there are none, or too many."""
    if not given:
        return UNKNOWN
    first = given[0][0]
    if all(value is first for value, _ in given) and (len(given) > 1 or not given[0][1]):
        return first
    if isinstance(first, Items):
        return _join_items([(value, conditions) for value, conditions in given if isinstance(value, Items)])
    kept: dict[Hashable, Option] = {}
    partial = False
    for whole, outer in given:
        if whole is ABSENT:
            partial = True
            continue
        partial = partial or may_be_absent(whole)
        for value, inner in options(whole):
            _add(kept, value, outer + tuple(c for c in inner if c not in outer) if inner else outer)
        if len(kept) > MOST_OPTIONS:
            return TAINTED if any(value.symbolic() for value, _ in kept.values()) else UNKNOWN
    if not (joined := tuple(kept.values())):
        return ABSENT
    return joined[0][0] if len(joined) == 1 and not partial else OneOf(joined, partial)


def _add(kept: dict[Hashable, Option], value: Value, conditions: Conditions) -> None:
    family = value.family()
    if family in kept:
        earlier, theirs = kept[family]
        merged = earlier if earlier is value else earlier.merge(value) or value.merge(earlier)
        if merged is not None:
            kept[family] = (merged, theirs and tuple(condition for condition in theirs if condition in conditions))
            return
        family = value
    kept[family] = (value, conditions)


def _join_items(given: list[tuple[Items, Conditions]]) -> Items:
    count = len(given[0][0].values)
    if all(items.exact and len(items.values) == count for items, _ in given):
        return Items(tuple(join_options([(items.values[i], c) for items, c in given]) for i in range(count)))
    return representatives([value for items, _ in given for value in items.values])


def representatives(values: Iterable[Value]) -> Items:
    """Inexact items, with values that merge kept once. An unknown one stands for those past the limit."""
    kept: dict[Hashable, Option] = {}
    rest: dict[Value, None] = {}
    for value in values:
        _add(kept, value, ())
        if len(kept) > MOST_OPTIONS:
            dropped = TAINTED if kept.popitem()[1][0].symbolic() else UNKNOWN
            rest[dropped] = None
    return Items((*[value for value, _ in kept.values()], *rest), False)
