"""`ConfigParser`, which builds what a bundle's config describes. Its own code searches every loaded module."""

import ast
import builtins
import re

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    External,
    Frame,
    Instance,
    Items,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    Value,
    boolean,
    constant,
)
from modellint.interpreter.described import CLASS_METHODS, REPLACED, alias, describe_class, each, handles
from modellint.interpreter.provenance import chose, unmatched
from modellint.interpreter.python.documents import load, syntax_of
from modellint.interpreter.python.importing import module_named, object_named, simple_expression
from modellint.models.events import EVIDENCE
from modellint.models.layers import method

PARSER = "monai.bundle.ConfigParser"
_LOADERS = each(PARSER, "load_config_file load_config_files")
_HOMES = each("monai", "networks.nets networks.blocks networks.layers losses inferers")
"""Where a `_target_` without a module is looked for."""
_GLOBALS = {"monai": "monai", "torch": "torch", "np": "numpy", "numpy": "numpy"}
_NO_ARGUMENTS = ("_target_", "_disabled_", "_requires_", "_desc_", "_mode_", ANY)
_REFERENCE = re.compile(r"@((?:\w|#|::)+)")
_DEEPEST = 40
Path = tuple[str, ...]

alias(r"monai\.bundle\.config_parser\.ConfigParser", PARSER)
REPLACED.add(PARSER)
EVIDENCE.add(PARSER)
CLASS_METHODS.update(_LOADERS)
describe_class(PARSER)


def _path(name: object, here: Path = ()) -> Path:
    """Each leading separator goes one level up from here."""
    parts = str(name).replace("::", "#").split("#")
    up = next((at for at, part in enumerate(parts) if part), len(parts))
    return (*(here[:-up] if up else ()), *parts[up:])


def _at(vm: Machine, config: Value | None, path: Path, node: ast.AST) -> Value | None:
    for part in path:
        if isinstance(config, Dict):
            config = config.find(vm, Const(part), node)
        elif isinstance(config, Seq) and part.isdigit():
            config = config.item(vm, Const(int(part)), node)
        elif config is not None:
            return Plain()
    return config


def _put(vm: Machine, config: Value, key: object, value: Value, node: ast.AST) -> None:
    *above, last = _path(key) or (ANY,)
    owner = _at(vm, config, tuple(above), node) or UNKNOWN
    owner.set_item(vm, Const(int(last) if isinstance(owner, Seq) and last.isdigit() else last), value, node)


def _update(vm: Machine, config: Value, pairs: Value, node: ast.AST) -> None:
    for key, value in list(pairs.table.items()) if isinstance(pairs, Dict) else [(ANY, Plain())]:
        _put(vm, config, key, value, node)


def _read(vm: Machine, files: Value, node: ast.AST) -> Value:
    """Each file overrides those before it."""
    config = Dict(vm, {}, node)
    for one in files.content.values if isinstance(files, Seq) else [files]:
        read = one if isinstance(one, Dict) else load(vm, one, syntax_of(one), node, lambda file: file.value(vm))
        _update(vm, config, read, node)
    return config


handles(*_LOADERS)(lambda vm, call: _read(vm, call.args[-1] if call.args else Plain(), call.node))


class _Resolver:
    def __init__(self, vm: Machine, parser: Instance, node: ast.AST) -> None:
        self._vm, self._node = vm, node
        self._config = parser.attrs.get("config", UNKNOWN)
        known = parser.attrs.get("_resolved")
        self._known = known if isinstance(known, Dict) else Dict(vm, {})
        self._open: list[Path] = []

    def content(self, path: Path) -> Value | None:
        given = _at(self._vm, self._config, path, self._node)
        return given and self._once(given, path)

    def _once(self, given: Value, path: Path) -> Value:
        if path in self._known.table:
            return self._known.table[path]
        if path in self._open or len(self._open) > _DEEPEST:
            return UNKNOWN
        self._vm.spend()
        self._open.append(path)
        try:
            self._known.put(self._vm, path, value := self._resolved(given, path))
        finally:
            self._open.pop()
        return value

    def _resolved(self, given: Value, path: Path) -> Value:
        vm = self._vm
        if isinstance(given, Seq) and given.content.exact:
            items = (self._once(item, (*path, str(at))) for at, item in enumerate(given.content.values))
            return Seq(vm, given.kind, Items(tuple(items)), self._node)
        if isinstance(given, Dict):
            if str(constant(given.table.get("_disabled_"))).lower() == "true":
                return NONE
            table = {key: self._once(item, (*path, str(key))) for key, item in given.table.items()}
            return self._built(Dict(vm, table)) if "_target_" in table else Dict(vm, table, self._node)
        text = constant(given)
        if not isinstance(text, str):
            return given
        if text.startswith("$"):
            return self._evaluated(text[1:], path)
        if text.startswith("%"):
            return self._once(_at(vm, self._config, _path(text[1:], path), self._node) or UNKNOWN, (*path, "%"))
        return (self.content(_path(text[1:], path)) or UNKNOWN) if _REFERENCE.fullmatch(text) else given

    def _built(self, config: Dict) -> Value:
        vm, node, callee = self._vm, self._node, config.table["_target_"]
        if isinstance(name := constant(target := callee), str):
            names = [name] if "." in name else [f"{home}.{name}" for home in _HOMES]
            found = (object_named(vm, Const(one), node) for one in names)
            callee = next((one for one in found if one and one is not UNKNOWN), None) or unmatched(vm, target, node)
        keywords = {str(key): value for key, value in config.table.items() if key not in _NO_ARGUMENTS}
        call = Call([], keywords, node, more=ANY in config.table)
        if constant(config.table.get("_mode_")) == "callable":
            return Partial(callee, call, vm.where(node))
        return chose(vm, target, callee).call(vm, call)

    def _evaluated(self, text: str, path: Path) -> Value:
        vm, variables = self._vm, dict[str, Value]()

        def named(reference: re.Match[str]) -> str:
            variables[name := f"_{len(variables)}"] = self.content(_path(reference[1], path)) or UNKNOWN
            return name

        if (tree := simple_expression(_REFERENCE.sub(named, text), self._node)) is None:
            return UNKNOWN
        for name in (node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id not in variables):
            found = module_named(vm, _GLOBALS.get(name, name), self._node)
            variables[name] = found or (External(f"builtins.{name}") if hasattr(builtins, name) else UNKNOWN)
        frame = vm.frame
        vm.frame = Frame(frame.namespace, frame.piece, variables, (), frame.function, frame.caller, frame.call)
        try:
            return vm.evaluate(tree)
        finally:
            vm.frame = frame


def _forget(vm: Machine, parser: Instance, call: Call) -> Value:
    parser.store(vm, "_resolved", Dict(vm, {}), call.node)
    return NONE


method(f"{PARSER}.parse")(_forget)


@method(f"{PARSER}.__init__")
def _parser(vm: Machine, parser: Instance, call: Call) -> Value:
    given = call.get(0, "config") or NONE
    parser.store(vm, "config", Dict(vm, {"_meta_": Dict(vm, {})}) if given is NONE else given, call.node)
    return _forget(vm, parser, call)


@method(f"{PARSER}.read_config", f"{PARSER}.update")
def _read_config(vm: Machine, parser: Instance, call: Call) -> Value:
    given = call.arg(0, "f", "pairs")
    pairs = given if isinstance(given, Dict) else _read(vm, given, call.node)
    _update(vm, parser.attrs.get("config", UNKNOWN), pairs, call.node)
    return _forget(vm, parser, call)


@method(f"{PARSER}.__setitem__")
def _set_item(vm: Machine, parser: Instance, call: Call) -> Value:
    _put(vm, parser.attrs.get("config", UNKNOWN), constant(call.arg(0), ANY), call.arg(1), call.node)
    return _forget(vm, parser, call)


def _given(vm: Machine, parser: Instance, call: Call) -> Value | None:
    name = constant(call.get(0, "id") or Const(""))
    return Plain() if name is None else _at(vm, parser.attrs.get("config", UNKNOWN), _path(name), call.node)


method(f"{PARSER}.get", f"{PARSER}.__getitem__")(
    lambda vm, parser, call: _given(vm, parser, call) or call.get(1, "default") or NONE
)
method(f"{PARSER}.read_meta")(lambda vm, parser, call: NONE)


@method(f"{PARSER}.__contains__")
def _contains(vm: Machine, parser: Instance, call: Call) -> Value:
    found = _given(vm, parser, call)
    return boolean(None if isinstance(found, (Plain, OneOf)) else found is not None)


@method(f"{PARSER}.get_parsed_content", f"{PARSER}.__getattr__")
def _parsed(vm: Machine, parser: Instance, call: Call) -> Value:
    name = constant(call.get(0, "id") or Const(""))
    if name is None or constant(call.get(None, "instantiate")) is False:
        return UNKNOWN
    return _Resolver(vm, parser, call.node).content(_path(name)) or call.get(None, "default") or UNKNOWN
