"""A loop of unknown length runs until another round would start from nothing new."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from modellint.interpreter.choice import ABSENT, options, representatives
from modellint.interpreter.classes import Class, Instance
from modellint.interpreter.containers import Iterator, Seq, Slice
from modellint.interpreter.dicts import Dict
from modellint.interpreter.functions import Bound, Function, Partial
from modellint.interpreter.heap import read
from modellint.interpreter.values import Foreign, Items, Plain, Unknown, Value
from modellint.syntax.nodes import walk

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine, Outcome

Loop = ast.For | ast.AsyncFor | ast.While


def repeat(vm: Machine, loop: Loop, run: Callable[[], object], subject: Value | None = None) -> None:
    """Leave the state that any number of rounds can leave. `subject` is what a `while` tested."""

    def one_round() -> int:
        run()
        return 0

    # Around a model, loops within loops soon cost more than all the rest.
    is_hurried = vm.detours >= vm.limits.detours and not vm.is_in_model(vm.frame)
    rounds = 1 if is_hurried else vm.limits.open_rounds
    for number in range(rounds):
        instances = len(vm.instances)
        outcomes = vm.explore([((), one_round), ((), lambda: 0)])
        if subject is not None:
            vm.observer.joined(vm, subject, loop, outcomes)
        variables = vm.frame.vars
        has_closure = any(type(value) is Function and value.closure for value in variables.values())
        names = list(outcomes[0].variables) if has_closure else _carried(loop)
        is_settled = _Comparison(vm).adds_nothing(outcomes[0], names, may_grow=number > 0)
        if is_settled and number:
            # What this round built is only a second copy of what the last one did.
            del vm.instances[instances:]
            outcomes = [outcome._replace(changes={}) for outcome in outcomes]
        vm.settle(outcomes, outcomes)
        if is_settled:
            return
        for name in names:
            if name in variables:
                variables[name] = _widened(vm, variables[name])
    advice = "Build the model in a script, with arguments that give the loop a known length."
    head = loop.test if isinstance(loop, ast.While) else loop.iter
    vm.give_up(f"this loop, whose values still change after {rounds} round{'s' * (rounds > 1)}", vm.where(head), advice)


def _widened(vm: Machine, value: Value) -> Value:
    """`outputs + (x,)` has another length after each round."""
    sequences = [option for option, _ in options(value) if type(option) is Seq]
    if len(sequences) < len(options(value)) or len({one.kind for one in sequences}) > 1:
        return value
    if len({(len(one.content.values), one.content.exact) for one in sequences}) == 1:
        return value
    return Seq(vm, sequences[0].kind, representatives(item for one in sequences for item in one.content.values))


@lru_cache(maxsize=1024)
def _carried(loop: Loop) -> list[str]:
    """The variables that a round may read before it sets them."""
    found: dict[str, None] = {}

    def scan(block: Sequence[ast.AST], known: set[str]) -> None:
        for node in block:
            if isinstance(node, (ast.If, ast.For)):
                scan([node.test if isinstance(node, ast.If) else node.iter], known)
                scan(node.body, known | (_set_by(node.target) if isinstance(node, ast.For) else set()))
                scan(node.orelse, set(known))
                continue
            targets = node.targets if isinstance(node, ast.Assign) else []
            parts = [node.value, *(t for t in targets if not _set_by(t))] if isinstance(node, ast.Assign) else [node]
            found.update((n.id, None) for n in walk(parts) if isinstance(n, ast.Name) and n.id not in known)
            known = known.union(*map(_set_by, targets))

    if isinstance(loop, ast.While):
        scan([loop.test, *loop.body], set())
    else:
        scan(loop.body, _set_by(loop.target))
    return list(found)


def _set_by(target: ast.expr) -> set[str]:
    """Nothing, unless it is only names."""
    parts = target.elts if isinstance(target, (ast.Tuple, ast.List)) else [target]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    return set(names) if len(names) == len(parts) else set()


class _Comparison:
    """Objects that were made at one place and hold like values count as the same."""

    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self._known: dict[tuple[Value, Value], bool] = {}

    def adds_nothing(self, outcome: Outcome, names: list[str], may_grow: bool) -> bool:
        """`may_grow` lets a table have a new key, if the value is like one that it holds."""
        before, after = self._vm.frame.vars, outcome.variables
        if not all(self.covers(before.get(name, ABSENT), after[name]) for name in names if name in after):
            return False
        for _, table, key, new in outcome.changes.values():
            old = read(table, key)
            is_bookkeeping = table is self._vm.heap.notes and not isinstance(key, tuple)
            if isinstance(new, Value) and isinstance(old, Value) and not is_bookkeeping:
                olds = list(table.values()) if old is ABSENT and may_grow else [old]
                if new is not ABSENT and not any(isinstance(one, Value) and self.covers(one, new) for one in olds):
                    return False
        return True

    def covers(self, old: Value, new: Value) -> bool:
        """Whether code that has run on `old` has taken every way that it would on `new`."""
        return old is new or all(any(self._pair(o, n) for o, _ in options(old)) for n, _ in options(new))

    def _pair(self, old: Value, new: Value) -> bool:
        if old is new:
            return True
        if (old, new) not in self._known:
            self._known[old, new] = True  # It holds itself.
            if not len(self._known) % 16:
                self._vm.spend()
            self._known[old, new] = self._compare(old, new)
        return self._known[old, new]

    def _compare(self, old: Any, new: Any) -> bool:
        if isinstance(old, Unknown) and isinstance(new, (Unknown, Plain)):
            return old.tainted or not new.symbolic()
        if isinstance(old, Plain) and isinstance(new, Plain):
            return old.type in (None, new.type) and isinstance(old, Foreign) >= isinstance(new, Foreign)
        if type(old) is type(new):
            match old:
                case Items():
                    return self._items(old, new)
                case Seq() | Iterator():
                    return old.kind == new.kind and self._items(old.content, new.content)
                case Dict():
                    return self._tables(old.table, new.table)
                case Instance():
                    is_alike = self._pair(old.cls, new.cls) and self._tables(old.attrs, new.attrs)
                    return is_alike and self.covers(old.payload or ABSENT, new.payload or ABSENT)
                case Function() | Class():
                    return bool(old.where.node is new.where.node)
                case Bound():
                    return self.covers(old.function, new.function) and self.covers(old.receiver, new.receiver)
                case Partial():
                    return self.covers(old.function, new.function) and self._tables(old.kwargs, new.kwargs)
                case Slice():
                    return all(map(self.covers, old.parts, new.parts))
            if type(old).merge is Value.merge:  # A tool's own value, which has nothing to compare.
                return True
        merged = old.merge(new) if old.family() == new.family() else None
        return merged is not None and bool(merged.outline() == old.outline())

    def _items(self, old: Items, new: Items) -> bool:
        if old.exact:
            return new.exact and len(old.values) == len(new.values) and all(map(self.covers, old.values, new.values))
        return all(any(self.covers(one, value) for one in old.values) for value in new.values)

    def _tables(self, old: Mapping[Any, Value], new: Mapping[Hashable, Value] | Mapping[str, Value]) -> bool:
        return all(key in old and self.covers(old[key], value) for key, value in new.items())
