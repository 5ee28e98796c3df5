"""Do repeated work once.

A small evaluation is exact. Past `Limits.summarise_after` steps it is a real network, made of many like layers,
and two things change: layers of one class whose arguments differ only in sizes become one object, and a call that
was seen to have no effect is not repeated for like arguments, until something changes that it may have read.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.classes import Class, Instance, instantiate
from modellint.interpreter.containers import Seq
from modellint.interpreter.externals import External
from modellint.interpreter.functions import Function
from modellint.interpreter.values import Call, Const, Value

if TYPE_CHECKING:
    from modellint.interpreter.facts import Unfollowed
    from modellint.interpreter.machine import Machine


class _Result(NamedTuple):
    value: Value
    version: int
    """That of the heap."""
    gaps: list[Unfollowed]


class Summaries:
    def __init__(self, vm: Machine) -> None:
        self.vm = vm
        self.active = False
        self._instances: dict[Hashable, Instance] = {}
        self.results: dict[Hashable, _Result] = {}
        """Holds for one way of running only."""
        self.impure = 0
        """Counts the reads of a script's own variables, whose changes the heap does not see."""

    def construct(self, cls: Class, call: Call) -> Instance:
        key = _outline(cls, call)
        instance = self._instances.get(key)
        if instance is None or not self.active:
            instance = self._instances[key] = instantiate(self.vm, cls, call)
        else:
            instance.shared = True
        return instance

    def call_function(self, function: Function, call: Call) -> Value:
        vm = self.vm
        keys = [_exact(value) for value in (*call.args, *call.kwargs.values())]
        if None in keys or function.closure or call.rest or call.more:
            return function.run(vm, function.bind_arguments(vm, call), call)
        key = (function, *call.kwargs, *keys)
        return self._once(key, lambda: function.run(vm, function.bind_arguments(vm, call), call))

    def call_once(self, callee: Instance, call: Call, run: Callable[[], Value]) -> Value:
        """For a callee whose result depends only on the outline of its arguments."""
        self.vm.spend()
        return self._once(_outline(callee, call), run) if self.active else run()

    def _once(self, key: Hashable, run: Callable[[], Value]) -> Value:
        vm, earlier = self.vm, self.results.get(key)
        if earlier is not None and earlier.version == vm.heap.version and not vm.guarded:
            vm.inherit(earlier.gaps)
            return earlier.value.fresh() or earlier.value
        mark, conditions, facts, impure = vm.heap.mark(), vm.conditions, len(vm.facts), self.impure
        result = run()
        written = any(
            epoch.heap is not vm.heap or epoch.number < mark.number for epoch, *_ in vm.heap.journal[mark.position :]
        )
        is_pure = not written and (vm.symbolic_run or impure == self.impure)
        if is_pure and (copy := result.fresh()) is not None and not (conditions and len(vm.facts) > facts):
            self.results[key] = _Result(copy, vm.heap.version, vm.gaps_since(facts))
        return result


def _outline(callee: Value, call: Call) -> Hashable:
    numbers: dict[object, int] = {}
    return (callee, call.more, *call.kwargs, *[value.outline(numbers) for value in call.values()])


def _exact(value: Value) -> Hashable | None:
    if type(value) is Const:
        return (value.value, type(value.value).__name__)
    if isinstance(value, (Class, External, Function)) and value.fresh():
        return value
    if isinstance(value, Seq) and value.kind == "tuple" and value.content.exact:
        keys = tuple(map(_exact, value.content.values))
        return None if None in keys else keys
    return None
