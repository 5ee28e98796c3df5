"""`torch._dynamo.config`, and the managers that change it for a while."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from modellint.interpreter import (
    ABSENT,
    NONE,
    TRUE,
    Call,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    Namespace,
    Plain,
    Seq,
    Value,
    options,
)
from modellint.interpreter.described import VALUES, alias, describe_class, each, handles
from modellint.models.layers import method
from modellint.syntax import Source
from modellint.syntax.nodes import dotted
from modellint.tools.dynamo.marks import Marked
from modellint.tools.dynamo.table import default_of

CONFIG = "torch._dynamo.config"
PATCH = f"{CONFIG}.patch"
ERROR_ON_BREAK = "error_on_graph_break"
_RENAMED = {"cache_size_limit": "recompile_limit", "ignore_logger_methods": "ignore_logging_functions"}
_FUNCTION_SETS = ("ignore_logging_functions", "reorderable_logging_functions")


def _write(vm: Machine, name: str, value: Value) -> None:
    vm.heap.write(vm.heap.origin, vm.heap.notes, (CONFIG, _RENAMED.get(name, name)), value)


def _read(vm: Machine, name: str) -> Value | None:
    return vm.heap.notes.get((CONFIG, _RENAMED.get(name, name)))


def switch(vm: Machine, name: str) -> Any:
    """Its value. One that is set to something unknown, or only on some way, counts as changed from the default."""
    default, found = default_of(name), _read(vm, name)
    if found is None or isinstance(found, Const):
        return default if found is None else found.value
    return not default if isinstance(default, bool) else None


def is_let_through(vm: Machine, function: str) -> bool:
    """Whether the user has told Dynamo to drop or to delay the calls of this logging function."""
    last = function.rpartition(".")[2]
    for name in _FUNCTION_SETS:
        for held, _ in options(_read(vm, name) or NONE):
            members = held.content.values if isinstance(held, Seq) else () if held is NONE else (held,)
            for member in members:
                named = getattr(member, "function", member)
                if not isinstance(named, External) or named.name.rpartition(".")[2] == last:
                    return True
    return False


class Config(External):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "patch":
            return External(PATCH)
        if _RENAMED.get(name, name) in _FUNCTION_SETS and _read(vm, name) is None:
            _write(vm, name, vm.call(External("builtins.set"), node))
        default = default_of(_RENAMED.get(name, name))
        return _read(vm, name) or (Plain() if default is None else Const(default))

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        _write(vm, name, value)


VALUES[CONFIG] = lambda: Config(CONFIG)
alias(r"torch\._dynamo\.(?:decorators\.)?patch_dynamo_config", PATCH)
describe_class(PATCH, closed=True)


@method(f"{PATCH}.__init__")
def _patch(vm: Machine, patch: Instance, call: Call) -> Value:
    changes: dict[Any, Value] = dict(call.kwargs)
    match call.args:
        case [Dict() as table]:
            changes |= table.table
        case [Const(value=name), value]:
            changes[name] = value
    patch.note(vm, "changes", changes)
    return NONE


@method(f"{PATCH}.__enter__")
def _apply(vm: Machine, patch: Instance, call: Call) -> Value:
    changes = patch.notes.get("changes", {})
    patch.note(vm, "before", {name: _read(vm, name) or ABSENT for name in changes})
    for name, value in changes.items():
        _write(vm, name, value)
    return NONE


@method(f"{PATCH}.__exit__")
def _restore(vm: Machine, patch: Instance, call: Call) -> Value:
    for name, value in patch.notes.get("before", {}).items():
        _write(vm, name, value)
    return NONE


@method(f"{PATCH}.__call__")
def _decorate(vm: Machine, patch: Instance, call: Call) -> Value:
    def run(vm: Machine, function: Function, inner: Call) -> Value:
        patch.invoke(vm, "__enter__", [], inner.node)
        result = function.call(vm, inner)
        patch.invoke(vm, "__exit__", [], inner.node)
        return result

    return Marked.around(call.arg(0), run)


@handles(*each("torch._dynamo", "error_on_graph_break decorators.error_on_graph_break"))
def _error_on_graph_break(vm: Machine, call: Call) -> Value:
    return vm.call(External(PATCH), call.node, **{ERROR_ON_BREAK: call.get(0, ERROR_ON_BREAK) or TRUE})


def run_top_level_settings(vm: Machine, namespaces: Iterable[Namespace]) -> None:
    """Importing a module sets the switches at its top level, before anything that the entry has set."""
    already = {key: value for key, value in vm.heap.notes.items() if isinstance(key, tuple) and key[0] == CONFIG}
    for namespace in namespaces:
        source = namespace.module.source
        if source is None or "_dynamo" not in source.text:
            continue
        for piece in source.pieces:
            if piece.kind == "other" and any(_sets_switch(source, statement) for statement in piece.tree()):
                vm.run_pieces(namespace, [piece], {})
    for key, value in already.items():
        vm.heap.write(vm.heap.origin, vm.heap.notes, key, value)


def _sets_switch(source: Source, statement: ast.stmt) -> bool:
    match statement:
        case ast.If(body=body) | ast.Try(body=body):
            is_short = all(isinstance(inner, (ast.Assign, ast.Import, ast.ImportFrom)) for inner in body)
            return is_short and any(_sets_switch(source, inner) for inner in body)
        case (
            ast.Assign(targets=[ast.Attribute(value=owner)])
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Attribute(value=owner))))
        ) if dotted(owner):
            return source.index.origin(dotted(owner)) == CONFIG
    return False
