"""Variables as a table: `globals`, `locals`, `vars`, `dir` and `inspect.getmembers`."""

import ast

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Call,
    Const,
    Dict,
    External,
    Items,
    Machine,
    Plain,
    Seq,
    SourceModule,
    Value,
    tuple_of,
)
from modellint.interpreter.definitions import import_module
from modellint.interpreter.described import handles
from modellint.interpreter.where import Frame
from modellint.project import Module
from modellint.syntax.names import STAR
from modellint.syntax.nodes import COMPREHENSIONS, uses

MOST_NAMES = 200
"""A module with more is read by name only, as listing it evaluates them all."""


class Members(Plain):
    """The `__dict__` of a module."""

    __slots__ = ("owner",)

    def __init__(self, owner: Value) -> None:
        super().__init__(dict)
        self.owner = owner

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return vm.call(External("builtins.getattr"), node, self.owner, key)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return vm.call(External("builtins.hasattr"), node, self.owner, member)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        names = _names(vm, self.owner)
        return super().iterate(vm, node, how) if names is None else Items(tuple(map(Const, names)))

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "get":
            return Bound(External("builtins.getattr"), self.owner)
        if name == "keys":
            return Bound(External("modellint.identity"), self)
        table = _table(vm, self.owner, node) if name in ("items", "values") else None
        return Plain() if table is None else Dict(vm, dict(table.items()), node).attribute(vm, name, node)


def _names(vm: Machine, owner: Value) -> list[str] | None:
    """What a module has bound so far. None if that is too much, or not known."""
    if not isinstance(owner, SourceModule) or vm.symbolic_run:
        return None
    names: dict[str, None] = {}
    return list(names) if _gather(vm, owner.module, names, set()) else None


def _gather(vm: Machine, module: Module, names: dict[str, None], seen: set[Module]) -> bool:
    source, running = module.source, vm.frame
    vm.world.project.reads.add(module.path)
    if source is None or module in seen:
        return source is not None
    is_starred, is_running = bool(seen), running.function is None and running.namespace.module is module
    seen.add(module)
    if is_starred and source.index.exports is not None:
        names.update(dict.fromkeys(sorted(source.index.exports)))
        return len(names) <= MOST_NAMES
    for piece in (piece for piece in source.pieces if not is_running or piece.start < running.piece.start):
        names.update((name, None) for name in piece.bound if name != STAR and not (is_starred and name[0] == "_"))
        for node in piece.references.imports if STAR in piece.bound else ():
            if isinstance(node, ast.ImportFrom) and node.names[0].name == STAR:
                vm.frame = Frame(vm.world.namespace(module), piece, {})
                try:
                    other = import_module(vm, node.module or "", node.level, node)
                finally:
                    vm.frame = running
                if not isinstance(other, SourceModule) or not _gather(vm, other.module, names, seen):
                    return False
        if len(names) > MOST_NAMES:
            return False
    return True


def _table(vm: Machine, owner: Value, node: ast.AST) -> dict[str, Value] | None:
    names = _names(vm, owner)
    return None if names is None else {name: vm.attribute(owner, name, node) for name in names}


@handles("inspect.getmembers")
def _get_members(vm: Machine, call: Call) -> Value:
    table, test = _table(vm, call.arg(0), call.node), call.get(1, "predicate")
    if table is None:
        return Plain(list)
    truths = {name: test is None or vm.call(test, call.node, one).truth(vm, call.node) for name, one in table.items()}
    pairs = [tuple_of(vm, Const(name), table[name]) for name in sorted(table) if truths[name] is not False]
    return Seq(vm, "list", Items(tuple(pairs)), call.node)


@handles("builtins.dir")
def _dir(vm: Machine, call: Call) -> Value:
    return Members(call.args[0]) if call.args else Plain(list)


@handles("builtins.vars", "builtins.type.__dict__")
def _vars(vm: Machine, call: Call) -> Value:
    value = call.get(0)
    if isinstance(value, (External, SourceModule)):
        return Members(value)
    return _locals(vm, call) if value is None else value.attribute(vm, "__dict__", call.node) or UNKNOWN


@handles("builtins.locals")
def _locals(vm: Machine, call: Call) -> Value:
    variables = vm.frame.vars
    if not variables and any(isinstance(node, COMPREHENSIONS) for node in vm.where(call.node).enclosing()):
        variables = next(iter(vm.frame.closure), variables)  # The first iterable belongs to the scope around.
    function = vm.frame.function
    if function is not None and function.owner is not None and uses(function.node, "super"):
        variables = variables | {"__class__": function.owner}
    return Dict(vm, dict(variables.items()), call.node)


@handles("builtins.globals")
def _globals(vm: Machine, call: Call) -> Value:
    return Members(SourceModule(vm.frame.namespace.module))
