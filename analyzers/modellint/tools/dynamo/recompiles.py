"""Dynamo compiles a function again whenever a guard fails, and gives up on it at the recompile limit."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator

from modellint.interpreter import Bound, Call, Const, Function, Instance, Machine, Plain, Value, Where, constant
from modellint.models.events import ScriptFact
from modellint.models.layers import descendants, is_layer
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import tensors_in
from modellint.syntax.nodes import dotted, occurrences, uses
from modellint.tools.dynamo.facts import CounterAdvanced, Watch, WatchedRead


class Recompiled(ScriptFact):
    """The calls in sight compile one function more often than the limit. `where` is the call of `torch.compile`."""

    called: Where
    limit: int
    fullgraph: bool


class SizesVaried(Recompiled):
    """Under `dynamic=False`."""


class CompiledAnew(Recompiled):
    what: str
    """What differs each time."""


def _is_integer(value: Value | None) -> bool:
    return type(constant(value)) is int or (isinstance(value, Plain) and value.type is int)


class Counters:
    """The integer attributes that each call moves on."""

    def __init__(self, vm: Machine) -> None:
        self._began = vm.heap.mark().number
        self._seen: dict[tuple[Instance, str], CounterAdvanced | None] = {}

    def stored(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> None:
        if not is_layer(owner) or (owner.epoch.heap is vm.heap and owner.epoch.number >= self._began):
            return
        where = vm.where(node)
        if _is_integer(owner.attrs.get(name)) and _advances(where, name):
            self._seen.setdefault((owner, name), CounterAdvanced(where, owner, name, owner.stores.get(name)))
        else:
            self._seen[owner, name] = None

    def finish(self, vm: Machine) -> None:
        vm.facts += filter(None, self._seen.values())


def _advances(where: Where, name: str) -> bool:
    """Whether it adds to the attribute, in a function that neither stops nor resets the count."""
    match where.statement():
        case ast.AugAssign(op=ast.Add() | ast.Sub()):
            pass
        case ast.Assign(targets=[target], value=ast.BinOp(left=left, op=ast.Add() | ast.Sub())):
            if dotted(left) != dotted(target):
                return False
        case _:
            return False
    around = where.enclosing()
    if any(isinstance(node, (ast.If, ast.While)) and uses(node.test, f".{name}") for node in around):
        return False
    function = next((node for node in around if isinstance(node, ast.FunctionDef)), where.statement())
    assignments = [node for node in ast.walk(function) if isinstance(node, ast.Assign)]
    return not any(
        node is not where.statement() and any(one in node.targets for one in occurrences(node.targets, f".{name}"))
        for node in assignments
    )


class _Watched(Value):
    __slots__ = ("assigned", "value", "watch")
    reactive = True

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.value = watch.layer.attrs[watch.name]
        self.assigned = watch.layer.stores.get(watch.name)

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        vm.record(WatchedRead(vm.where(node), self.watch, self.assigned))
        return self.value


def watch(vm: Machine, watched: Iterable[Watch]) -> None:
    for one in watched:
        vm.heap.write(one.layer.epoch, one.layer.attrs, one.name, _Watched(one))


def differing(block: Instance, blocks: list[Instance], limit: int) -> Iterator[Watch]:
    """The constants in which more than `limit` of these blocks differ. A float is no reason to compile again."""
    if len(blocks) <= limit:
        return
    others = [{path: part for part, path in descendants(other).items()} for other in blocks]
    for part, path in descendants(block).items():
        for name, value in part.attrs.items() if stock_name(part) is None else ():
            if type(constant(value)) in (int, str):
                values = {constant(parts[path].attrs.get(name)) for parts in others if path in parts}
                if len(values) > limit:
                    yield Watch(part, name, len(values))


def set_in_loop(model: Instance, called: Where) -> Iterator[Watch]:
    """The integer attributes that the loop around this call sets from its own variable."""
    loops = [loop for loop in loops_around(called) if isinstance(loop, ast.For)]
    for layer in descendants(model) if loops else ():
        for name, store in layer.stores.items():
            statement = store.statement() if store.frame is called.frame else None
            if isinstance(statement, ast.Assign) and _is_integer(layer.attrs.get(name)):
                loop = next((loop for loop in loops if loop in store.enclosing()), None)
                if loop and isinstance(statement.value, ast.Name) and uses(loop.target, statement.value.id):
                    yield Watch(layer, name)


def loops_around(where: Where) -> list[ast.AST]:
    sites = (where, *where.callers())
    return [node for site in sites for node in site.enclosing() if isinstance(node, (ast.For, ast.While))]


def sizes_of(call: Call) -> Hashable:
    """What `dynamic=False` fixes of the arguments, as far as it is known."""
    shapes = [tuple(size for size in one.meta.sizes if isinstance(size, int)) for one in tensors_in(call.values())]
    return (*shapes, *[value.value for value in call.values() if isinstance(value, Const)])


def constants_of(callee: Value, is_static: bool) -> Iterator[tuple[str, Hashable]]:
    """The variables of a closure that Dynamo guards by value."""
    function = callee.function if isinstance(callee, Bound) else callee
    for name, value in function.captures().items() if isinstance(function, Function) else ():
        if type(constant(value)) in ((str, int, float) if is_static else (str,)):
            yield name, constant(value)
