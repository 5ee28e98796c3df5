"""`Config.fromfile`: Python, YAML or JSON, on top of the files that its `_base_` names."""

import ast
import os
from collections.abc import Callable

from modellint.interpreter import (
    ANY,
    Call,
    Const,
    Dict,
    Frame,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    SourceModule,
    Value,
    constant,
)
from modellint.interpreter.described import REPLACED, alias, handles, returns
from modellint.interpreter.objects import python_or
from modellint.interpreter.provenance import Configured
from modellint.interpreter.python.documents import not_read, read_file, syntax_of
from modellint.interpreter.python.importing import module_named
from modellint.interpreter.python.paths import locate
from modellint.interpreter.python.sections import Section, describe_section, merge, merge_at, section_method
from modellint.project import Module

CONFIG = "mmengine.Config"
_DEEPEST = 12
Inherit = Callable[[Value | None], None]

alias(r"mm(?:engine|cv)\.(?:(?:config|utils)\.)?(?:config\.)?Config(?:Dict)?((?:\.\w+)?)", rf"{CONFIG}\1")
alias(r"mmengine\.config\.(?:config\.)?read_base", "mmengine.read_base")
REPLACED.update((CONFIG, "mmengine.read_base"))
describe_section(CONFIG)
returns(Plain, "mmengine.read_base", f"{CONFIG}.dump")


@section_method(f"{CONFIG}.merge_from_dict")
def _merge_options(vm: Machine, own: Section, call: Call) -> None:
    """Options that are not known come from the command line, and are taken to be none."""
    given = call.arg(0, "options")
    for key, value in list(given.table.items()) if isinstance(given, Dict) else ():
        merge_at(vm, own, str(key), value)


section_method(f"{CONFIG}.merge")(lambda vm, own, call: merge(vm, own, call.arg(0), "_delete_"))


@handles(f"{CONFIG}.fromfile")
def _from_file(vm: Machine, call: Call) -> Value:
    if isinstance(name := call.arg(0, "filename"), OneOf):
        return name.each(vm, lambda one: _from_file(vm, call.with_args([one])))
    if path := locate(vm, name):
        return _read(vm, path, call.node, 0)
    return not_read(vm, name.value, "it was not found", call.node) if isinstance(name, Const) else Plain(label="cfg")


def _read(vm: Machine, path: str, node: ast.AST, depth: int) -> Value:
    config, project = Section(vm, CONFIG), vm.world.project
    vm.spend(10)

    def inherit(names: Value | None) -> None:
        listed = python_or(names, [])
        for name in listed if isinstance(listed, (list, tuple)) else [listed]:
            base = _base_path(vm, path, str(name), node) if depth < _DEEPEST else None
            merge(
                vm, config, _read(vm, base, node, depth + 1) if base else not_read(vm, name, "it was not found", node)
            )

    if path.endswith(".py") and (module := project.module(path)):
        own = _run(vm, module, config, inherit, node, depth)
    else:
        own = read_file(vm, path, syntax_of(Const(path)), node, lambda one: one.value(vm))
        inherit(own.table.pop("_base_", None) if isinstance(own, Dict) else None)
    merge(vm, config, own, "_delete_")
    return config


def _base_path(vm: Machine, path: str, name: str, node: ast.AST) -> str | None:
    """`mmdet::yolo/base.py` lies in the configs that come with that package."""
    package, is_external, name = name.rpartition("::")
    folder = os.path.dirname(path)
    if is_external and isinstance(found := module_named(vm, package, node), SourceModule) and found.module.folders:
        folder = os.path.join(found.module.folders[0], ".mim", "configs")
    return locate(vm, Const(os.path.join(folder, name)))


def _run(vm: Machine, module: Module, config: Section, inherit: Inherit, node: ast.AST, depth: int) -> Value:
    """The variables of a Python config. While it runs, `_base_` is what it inherits."""
    if module.source is None:
        return not_read(vm, vm.world.project.display(module.path), str(module.problem), node)
    namespace, variables, frame = vm.world.namespace(module), dict[str, Value](), vm.frame
    try:
        for piece in (piece for piece in module.source.pieces if piece.kind == "other"):
            vm.frame = Frame(namespace, piece, variables, caller=frame, call=node)
            for statement in piece.tree():
                if isinstance(statement, ast.With) and piece.uses("read_base"):
                    _import_bases(vm, module, statement, variables, depth)
                else:
                    vm.execute([statement])
            if piece.problem:
                variables[ANY] = Plain()
            if piece.bound.get("_base_"):
                inherit(variables.get("_base_"))
                variables["_base_"] = config
    finally:
        vm.frame = frame
    return Dict(vm, {name: _placed(vm, value, 0) for name, value in variables.items() if name != "_base_"})


def _import_bases(vm: Machine, module: Module, block: ast.With, variables: dict[str, Value], depth: int) -> None:
    for node in (node for node in block.body if isinstance(node, ast.ImportFrom)):
        base = vm.world.project.resolve(module, node.module or "", node.level) if depth < _DEEPEST else None
        read = _read(vm, base.path, node, depth + 1) if base else None
        table = {str(key): value for key, value in read.table.items()} if isinstance(read, Dict) else {ANY: Plain()}
        for one in node.names:
            variables |= table if one.name == "*" else {one.asname or one.name: table.get(one.name, Plain())}


def _placed(vm: Machine, value: Value, depth: int) -> Value:
    """With each `type` tied to its line, and `{{_base_.x}}`, which Python takes for a set in a set, as its value."""
    if depth > 50 or not isinstance(value, (Seq, Dict)) or isinstance(value, Section):
        return value
    vm.spend()
    if isinstance(value, Seq):
        items = tuple(_placed(vm, item, depth + 1) for item in value.content.values)
        inner = items[0] if value.kind == "set" and len(items) == 1 else None
        if isinstance(inner, Seq) and inner.kind == "set" and len(inner.content.values) == 1:
            return inner.content.values[0]
        return Seq(vm, value.kind, Items(items, value.content.exact))
    table = {key: _placed(vm, item, depth + 1) for key, item in value.table.items()}
    if value.where is not None and isinstance(name := constant(table.get("type")), str):
        written = Call([], {}, value.where.node).node_of(None, "type")
        table["type"] = Configured(name, value.where.at(written).location())
    return Dict(vm, table)
