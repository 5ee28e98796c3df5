"""What all tools that run `forward` once have in common: their graph keeps no Python state, and no Python draws."""

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Class, Dict, Instance, Iterator, Machine, Seq, Value, Where
from modellint.interpreter.objects import Opaque
from modellint.models.mode import Mode
from modellint.syntax.nodes import dotted
from modellint.tools.tracing.carried import Leftovers
from modellint.tools.tracing.draws import Draws, RandomDraw


class Recording(Mode):
    def __init__(self, vm: Machine) -> None:
        self._began = vm.heap.mark().number
        self._leftovers = Leftovers()
        self._draws = Draws()

    def call_twice(self, vm: Machine, run: Callable[[], Value]) -> Value:
        """Run the model, then once more if it left anything behind."""
        result = run()
        draws = {fact for fact in vm.facts if isinstance(fact, RandomDraw)} if self._leftovers.has_writes else set()
        if self._leftovers or draws:
            # What only the first call draws is kept by the model too.
            again = self._leftovers.call_again(vm, lambda: self.run_again(run))
            redrawn = {fact.where.node for fact in again if isinstance(fact, RandomDraw)}
            vm.facts[:] = [fact for fact in vm.facts if fact not in draws or fact.where.node in redrawn]
        return result

    def run_again(self, run: Callable[[], Value]) -> Value:
        """The tool itself makes no second call, so a mode forgets what it sees of it."""
        return run()

    def is_new(self, vm: Machine, thing: Instance | Seq | Dict | Iterator) -> bool:
        return thing.epoch.heap is vm.heap and thing.epoch.number >= self._began

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        return value if self.is_new(vm, owner) else self._leftovers.stored(vm, owner, name, value, node)

    def added(self, vm: Machine, container: Seq | Dict, value: Value, node: ast.AST) -> None:
        if not self.is_new(vm, container):
            self._leftovers.added(vm, container, value, node)

    def rebound(self, vm: Machine, target: ast.expr, value: Value, statement: ast.AST) -> None:
        if isinstance(target, ast.Name):
            is_old = (vm.frame.outer or {}).get(target.id) is vm.globals.get(vm.frame.namespace.module.path)
        else:
            holder = _plain_read(vm, target.value) if isinstance(target, (ast.Attribute, ast.Subscript)) else None
            is_old = isinstance(holder, Class) or (isinstance(holder, (Seq, Dict)) and not self.is_new(vm, holder))
        if is_old:
            self._leftovers.rebound(vm, target, value, statement)

    def consulted(self, vm: Machine, name: str, call: Call) -> None:
        """`next` of an iterator that the model keeps, or `len` of a container."""
        source = call.arg(0)
        if name == "builtins.len" and isinstance(source, (Seq, Dict)) and not self.is_new(vm, source):
            self._leftovers.measured(vm, source, call.node)
        is_kept = isinstance(source, Iterator) and not self.is_new(vm, source)
        is_count = isinstance(source, Opaque) and source.name == "itertools.count" and _is_set_up(source.where)
        if name == "builtins.next" and (is_kept or is_count):
            self._leftovers.advanced(vm, call)

    def drew_random(self, vm: Machine, name: str, result: Value, where: Where) -> None:
        if not builds_layer(where):
            (self._draws.recorded if result.symbolic() else self._draws.drew)(vm, name, where)


def builds_layer(where: Where) -> bool:
    return any(site.frame.name.endswith(".__init__") for site in (where, *where.callers()))


def _is_set_up(where: Where) -> bool:
    return where.frame.function is None or builds_layer(where)


def _plain_read(vm: Machine, node: ast.expr) -> Value | None:
    """The value of a dotted name, which can be read again with no effect."""
    return vm.evaluate_or_unknown(node) if dotted(node) else None
