"""Run a function in the abstract interpreter, and compare its result with a real one."""

import ast
from pathlib import Path

from modellint.engine.loading import load
from modellint.engine.stack import run_deep
from modellint.interpreter import (
    ANY,
    Const,
    Dict,
    Frame,
    Machine,
    Observer,
    OneOf,
    Plain,
    Seq,
    Unknown,
    Value,
    World,
    may_be_absent,
)
from modellint.project import Project

BUDGET = 20_000


def world_of(folder: Path) -> World:
    return World(Project(str(folder)), load(), Observer)


def interpret(world: World, file: Path, name: str, *arguments: Value) -> object:
    """What calling a module's function gives, frozen before the machine's writes are undone."""

    def run() -> object:
        namespace = world.namespace(world.project.module(str(file)))
        piece = namespace.module.source.bindings[name][-1]
        vm = Machine(world, Frame(namespace, piece, {}), BUDGET, Observer())
        try:
            return freeze(vm.call(world.lookup(namespace, name), piece.tree()[0], *arguments))
        finally:
            vm.heap.release()

    return run_deep(run)


class Open:
    """A result that is not known in full."""

    def __init__(self, text, allows):
        self.text = text
        self.allows = allows

    def __repr__(self):
        return f"<{self.text}>"


def freeze(value: Value, depth: int = 12) -> object:
    if isinstance(value, Const):
        return value.value
    if isinstance(value, OneOf) and depth:
        choices = [freeze(option, depth - 1) for option, _ in value.options]
        return Open(f"one of {choices}", lambda real: any(covers(choice, real) for choice in choices))
    if isinstance(value, Seq) and depth:
        items = [freeze(item, depth - 1) for item in value.content.values]
        if value.content.exact and value.kind != "set":
            return tuple(items) if value.kind == "tuple" else items
        return Open(f"{value.kind} of {items}", lambda real: all(any(covers(i, one) for i in items) for one in real))
    if isinstance(value, Dict) and depth:
        table = {key: freeze(item, depth - 1) for key, item in value.table.items()}
        certain = {key for key, item in value.table.items() if key != ANY and not may_be_absent(item)}
        return table if value.exact else Open(f"dict within {table}", lambda real: _within(table, certain, real))
    if isinstance(value, Plain) and value.type:
        # Where an int and a float meet, the interpreter says float.
        kinds = (int, float) if value.type is float else value.type
        return Open(value.type.__name__, lambda real: isinstance(real, kinds))
    return Open("unknown" if isinstance(value, Unknown) else type(value).__name__, lambda real: True)


def _within(table, certain, real):
    known = all(any(covers(table[k], item) for k in (key, ANY) if k in table) for key, item in real.items())
    return known and certain <= real.keys()


def covers(frozen: object, real: object, *, exactly: bool = False) -> bool:
    if isinstance(frozen, Open):
        return not exactly and frozen.allows(real)
    if type(frozen) is not type(real):
        return False
    if isinstance(real, dict):
        return frozen.keys() == real.keys() and all(covers(frozen[k], real[k], exactly=exactly) for k in real)
    if isinstance(real, (list, tuple)):
        return len(frozen) == len(real) and all(covers(*pair, exactly=exactly) for pair in zip(frozen, real))
    return frozen == real


def functions(file: Path, prefix: str) -> list[str]:
    nodes = ast.parse(file.read_text(encoding="utf-8")).body
    return [node.name for node in nodes if isinstance(node, ast.FunctionDef) and node.name.startswith(prefix)]
