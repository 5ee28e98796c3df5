"""Do repeated work once.

A small evaluation is exact. Past `Limits.summarise_after` steps it is a real network, made of many like layers,
and two things change: layers that one loop builds from equal arguments become one object, and a call that
was seen to have no effect is not repeated for like arguments, until something changes that it may have read.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.classes import Class, Instance, instantiate
from modellint.interpreter.containers import Seq
from modellint.interpreter.externals import External
from modellint.interpreter.functions import Function
from modellint.interpreter.values import Call, Const, Value, constant

if TYPE_CHECKING:
    from modellint.interpreter.exceptions import Attempt
    from modellint.interpreter.facts import Unfollowed
    from modellint.interpreter.machine import Machine
    from modellint.interpreter.where import Frame


class _Result(NamedTuple):
    value: Value
    version: int
    """That of the heap."""
    gaps: list[Unfollowed]
    attempt: Attempt | None
    """The `try` block that has seen some of its ways raise. Any other would have to see that too."""


class Summaries:
    def __init__(self, vm: Machine) -> None:
        self.vm = vm
        self.active = False
        self._instances: dict[Hashable, Instance] = {}
        self._builds: dict[Instance, list[tuple[Hashable, Instance]]] = {}
        """For each object, the finished layers whose constructors made it, and their keys."""
        self._unsure: set[Instance] = set()
        """Layers that stand for several, of which perhaps only one was changed afterwards."""
        self.results: dict[Hashable, _Result] = {}
        """Holds for one way of running only."""
        self.impure = 0
        """Counts the reads of a script's own variables, whose changes the heap does not see."""

    def construct(self, cls: Class, call: Call) -> Instance:
        vm = self.vm
        key, known = (_outline(cls, call), *_sites(vm.frame, call)), len(vm.instances)
        instance = self._instances.get(key)
        if instance is None or not self.active:
            instance = self._instances[key] = instantiate(vm, cls, call)
            for part in vm.instances[known:]:
                self._builds.setdefault(part, []).append((key, instance))
        else:
            instance.shared = True
        return instance

    def changed(self, part: Instance, value: Value) -> None:
        """An attribute is set. What is set while a model runs is used at once, and a float is taken for no size."""
        if part not in self._builds or self.vm.nesting or type(constant(value)) is float:
            return
        for key, layer in self._builds[part]:
            self._instances.pop(key, None)
            if layer.shared:
                self._unsure.update((layer, part, *([value] if isinstance(value, Instance) else [])))

    def call_function(self, function: Function, call: Call) -> Value:
        vm = self.vm
        is_method = bool(call.args) and type(call.args[0]) is Instance  # Most calls are.
        keys = [None] if is_method else [_exact(value) for value in (*call.args, *call.kwargs.values())]
        if None in keys or function.closure or call.rest or call.more:
            return function.run(vm, function.bind_arguments(vm, call), call)
        key = (function, *call.kwargs, *keys)
        return self._once(key, lambda: function.run(vm, function.bind_arguments(vm, call), call))

    def call_once(self, callee: Instance, call: Call, run: Callable[[], Value]) -> Value:
        """For a callee whose result depends only on the outline of its arguments."""
        self.vm.spend()
        if callee in self._unsure:
            with self.vm.approximately():
                return self._once(_outline(callee, call), run)
        if not self.active:
            return run()
        return self._once((_outline(callee, call), self.vm.scopes), run)

    def knows(self, callee: Instance, call: Call) -> bool:
        """Whether `call_once` would run nothing."""
        return callee not in self._unsure and self._kept((_outline(callee, call), self.vm.scopes)) is not None

    def _kept(self, key: Hashable) -> _Result | None:
        vm = self.vm
        found = self.results.get((key, not vm.guarded))  # What cannot work raises in a `try`.
        is_current = found and found.version == vm.heap.version and (found.attempt or vm.attempt) is vm.attempt
        return found if is_current else None

    def _once(self, key: Hashable, run: Callable[[], Value]) -> Value:
        vm, attempt = self.vm, self.vm.attempt
        if earlier := self._kept(key):
            vm.inherit(earlier.gaps)
            return earlier.value.fresh() or earlier.value
        mark, conditions, facts, impure = vm.heap.mark(), vm.conditions, len(vm.facts), self.impure
        escapes = len(attempt.escapes) if attempt else 0
        result = run()
        writes = vm.heap.journal[mark.position :]
        written = bool(writes) and any(one[0].heap is not vm.heap or one[0].number < mark.number for one in writes)
        is_pure = not written and (vm.symbolic_run or impure == self.impure)
        if is_pure and (copy := result.fresh()) is not None and not (conditions and len(vm.facts) > facts):
            has_raised = attempt is not None and len(attempt.escapes) > escapes
            gaps = vm.gaps_since(facts) if len(vm.facts) > facts else []
            kept = _Result(copy, vm.heap.version, gaps, attempt if has_raised else None)
            self.results[key, not vm.guarded] = kept
        return result


def _sites(frame: Frame | None, call: Call) -> Iterator[ast.AST | None]:
    """Two models that are built by two lines share no part, since the code may go on to change either."""
    yield call.node
    while frame is not None:
        yield frame.call
        frame = frame.caller


def _outline(callee: Value, call: Call) -> Hashable:
    return (callee, call.more, *call.kwargs, *[value.outline() for value in call.values()])


def _exact(value: Value) -> Hashable | None:
    if type(value) is Const:
        return (value.value, type(value.value).__name__)
    if isinstance(value, (Class, External, Function)) and value.fresh():
        return value
    if isinstance(value, Seq) and value.kind == "tuple" and value.content.exact:
        keys = tuple(map(_exact, value.content.values))
        return None if None in keys else keys
    return None
