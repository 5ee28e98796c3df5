"""Do repeated work once.

A small evaluation is exact. Past `Limits.summarise_after` steps it is a real network, made of many like layers,
and three things change: layers of one class whose arguments differ only in sizes become one object, a call that
was seen to have no effect is not repeated for like arguments, and weight initialisation is left out.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from modellint.interpreter.classes import Class, Instance, instantiate
from modellint.interpreter.containers import Seq
from modellint.interpreter.externals import External
from modellint.interpreter.functions import Function
from modellint.interpreter.values import NONE, Call, Const, Value

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

_FROM_CONFIG = re.compile(r"\w\(config[,)]")


class Summaries:
    def __init__(self, vm: Machine) -> None:
        self.vm = vm
        self.active = False
        self._instances: dict[Hashable, Instance] = {}
        self.results: dict[Hashable, Value] = {}
        """Holds for one way of running only."""
        self.earlier: dict[Hashable, Value] | None = None
        """Results of costly calls that other evaluations made in the same way, and whose facts they have."""
        self.costly: dict[Hashable, Value] = {}
        """Those that this evaluation can add."""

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
        if vm.library.may_skip(function, call):
            return NONE
        keys = [_exact(value) for value in (*call.args, *call.kwargs.values())]
        if None in keys or call.rest or call.more:
            return function.run(vm, function.bind_arguments(vm, call), call)
        key = (function, *call.kwargs, *keys)
        return self._once(key, lambda: function.run(vm, function.bind_arguments(vm, call), call))

    def call_once(self, callee: Instance, call: Call, run: Callable[[], Value]) -> Value:
        """For a callee whose result depends only on the outline of its arguments."""
        self.vm.spend()
        if self.earlier is not None and self.vm.depth <= 2 and _FROM_CONFIG.search(callee.where.text):
            return self._across_entries(self.earlier, (callee.where.text, _outline(callee.cls, call)), run)
        return self._once(_outline(callee, call), run) if self.active else run()

    def _across_entries(self, earlier: dict[Hashable, Value], key: Hashable, run: Callable[[], Value]) -> Value:
        """Several heads of one file each build the same large body from the same config."""
        if key in earlier:
            return earlier[key].fresh() or earlier[key]
        steps, conditions = self.vm.steps, self.vm.conditions
        result = run()
        if self.vm.steps - steps > self.vm.limits.summarise_after and all(
            condition.subject.runtime for condition in conditions
        ):
            self.costly[key] = result
        return result

    def _once(self, key: Hashable, run: Callable[[], Value]) -> Value:
        earlier = self.results.get(key)
        if earlier is not None:
            return earlier.fresh() or earlier
        vm = self.vm
        mark, conditions, facts = vm.heap.mark(), vm.conditions, len(vm.facts)
        result = run()
        written = any(
            epoch.heap is not vm.heap or epoch.number < mark.number for epoch, *_ in vm.heap.journal[mark.position :]
        )
        if not written and (copy := result.fresh()) is not None and not (conditions and len(vm.facts) > facts):
            self.results[key] = copy
        return result


def _outline(callee: Value, call: Call) -> Hashable:
    numbers: dict[object, int] = {}
    return (callee, call.more, *call.kwargs, *[value.outline(numbers) for value in call.values()])


def _exact(value: Value) -> Hashable | None:
    if type(value) is Const:
        return (value.value, type(value.value).__name__)
    if isinstance(value, (Class, External, Function)):
        return value
    if isinstance(value, Seq) and value.kind == "tuple" and value.content.exact:
        keys = tuple(map(_exact, value.content.values))
        return None if None in keys else keys
    return None
