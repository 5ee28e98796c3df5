"""OmegaConf. An interpolation is looked up when it is read, so it sees every merge and assignment before that."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable

from modellint.interpreter import (
    ANY,
    NONE,
    TRUE,
    Call,
    Class,
    Const,
    Dict,
    Instance,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    boolean,
    constant,
)
from modellint.interpreter.described import VALUES, alias, each, handles, returns
from modellint.interpreter.python.documents import File, load, loads
from modellint.interpreter.python.records import fields
from modellint.interpreter.python.sections import Section, describe_section, merge, merge_at, plain

CONFIG, API = "omegaconf.DictConfig", "omegaconf.OmegaConf"
_INTERPOLATION = re.compile(r"\$\{([^${}]*)\}")
_EXPONENT = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+")
_DEEPEST = 12

alias(r"omegaconf\.(?:dictconfig|omegaconf)\.(.*)", r"omegaconf.\1")
alias(r"omegaconf\.(?:listconfig\.)?ListConfig", "builtins.list")
VALUES["omegaconf.MISSING"] = Plain


class ListConfig(Seq):
    """It acts as a list, except to a tool that looks at its class."""

    __slots__ = ()


class Config(Section):
    __slots__ = ()
    sequence = ListConfig

    def find(self, vm: Machine, key: Value, node: ast.AST) -> Value | None:
        found = super().find(vm, key, node)
        return found and self._resolved(vm, found, 0)

    def entries(self, vm: Machine) -> dict[Hashable, Value]:
        return {key: self._resolved(vm, value, 0) for key, value in self.table.items()}

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        return self.entries(vm)

    def select(self, vm: Machine, path: str, depth: int = 0) -> Value | None:
        """What `a.b[0]` names from here."""
        value: Value | None = self
        owner = self
        for name in filter(None, re.split(r"[.\[\]]", path)):
            if isinstance(value, Config):
                owner, value = value, value.table.get(name) or value.table.get(ANY)
            elif isinstance(value, Seq) and name.isdecimal() and int(name[:9]) < len(value.content.values):
                value = value.content.values[int(name)]
            else:
                return value and Plain()
            value = value and owner._resolved(vm, value, depth + 1)
        return value

    def _resolved(self, vm: Machine, value: Value, depth: int, in_list: bool = False) -> Value:
        if isinstance(value, Seq) and depth < _DEEPEST:
            items = tuple(self._resolved(vm, item, depth + 1, True) for item in value.content.values)
            is_same = all(new is old for new, old in zip(items, value.content.values))
            return value if is_same else ListConfig(vm, value.kind, Items(items, value.content.exact))
        if not isinstance(text := constant(value), str):
            return value
        if _EXPONENT.fullmatch(text):  # YAML 1.1 wants a point and a sign, and OmegaConf does not.
            return Const(float(text))
        if "${" not in text:
            return Plain() if text == "???" else value
        vm.spend()
        if whole := _INTERPOLATION.fullmatch(text):
            return self._reference(vm, whole[1], depth, in_list)
        parts = {name: constant(self._reference(vm, name, depth, in_list)) for name in _INTERPOLATION.findall(text)}
        if not parts or None in parts.values():
            return Plain()
        filled = _INTERPOLATION.sub(lambda match: str(parts[match[1]]), text)
        return self._resolved(vm, Const(filled), depth + 1, in_list) if len(filled) < 1000 else Plain(str)

    def _reference(self, vm: Machine, path: str, depth: int, in_list: bool) -> Value:
        """A resolver, as in `${oc.env:HOME}`, gives a value that is not known."""
        if ":" in path or depth >= _DEEPEST:
            return Plain()
        start, dots = self, len(path) - len(path.lstrip("."))
        for _ in range(dots - 1 - in_list if dots else 100):
            start = start.parent if isinstance(start.parent, Config) else start
        return start.select(vm, path.strip(), depth) or Plain()


describe_section(CONFIG, make=Config)


def config_of(vm: Machine, value: Value) -> Value:
    """A new config with the contents of a dict, a list or a dataclass."""
    if isinstance(value, OneOf):
        return value.each(vm, lambda one: config_of(vm, one))
    made = Config(vm, CONFIG).adopt(vm, _as_data(vm, value))
    if isinstance(made, Config):
        made.parent = value.parent if isinstance(value, Config) else None
    return made


def _as_data(vm: Machine, value: Value, depth: int = 0) -> Value:
    if isinstance(value, Class) and fields(value):
        value = vm.call(value, value.where.node)
    if isinstance(value, Instance) and fields(value.cls) and depth < _DEEPEST:
        return Dict(vm, {name: _as_data(vm, item, depth + 1) for name, item in value.attrs.items()})
    return value


@handles(f"{API}.load")
def _load(vm: Machine, call: Call) -> Value:
    return load(vm, call.arg(0, "file_"), "yaml", call.node, lambda one: config_of(vm, one.value(vm)))


@handles(f"{API}.create", f"{API}.structured")
def _create(vm: Machine, call: Call) -> Value:
    source = call.get(0, "obj") or Dict(vm, {})
    if isinstance(constant(source), str) or isinstance(source, File):
        source = loads(vm, source, "yaml", call.node, lambda one: one.value(vm))
    return config_of(vm, source)


def override(vm: Machine, config: Config, settings: Value | None, node: ast.AST) -> Config:
    """Apply a list such as `["model.width=8"]`. One that is not known is a command line, and is taken to be empty."""
    for setting in settings.content.values if isinstance(settings, Seq) else ():
        key, is_set, text = str(constant(setting, "")).partition("=")
        if is_set:
            merge_at(vm, config, key.lstrip("+"), loads(vm, Const(text), "yaml", node, lambda one: one.value(vm)))
    return config


handles(*each(API, "from_dotlist from_cli"))(lambda vm, call: override(vm, Config(vm, CONFIG), call.get(0), call.node))


@handles(*each(API, "merge unsafe_merge"))
def _merge(vm: Machine, call: Call) -> Value:
    if call.rest is not None:
        return Plain()
    merged = Config(vm, CONFIG)
    for part in call.args:
        merge(vm, merged, _as_data(vm, part))
    return merged


@handles(f"{API}.select")
def _select(vm: Machine, call: Call) -> Value:
    config, key = call.arg(0, "cfg"), constant(call.get(1, "key"))
    if not isinstance(config, Config) or not isinstance(key, str):
        return Plain()
    return config.select(vm, key) or call.get(None, "default") or NONE


@handles(f"{API}.update")
def _update(vm: Machine, call: Call) -> Value:
    if isinstance(config := call.arg(0, "cfg"), Config):
        merge_at(vm, config, str(constant(call.get(1, "key"), ANY)), call.arg(2, "value"))
    return NONE


handles(*each(API, "to_container to_object"))(lambda vm, call: plain(vm, call.arg(0, "cfg")))
handles(*each(API, "is_config is_dict"))(lambda vm, call: TRUE if isinstance(call.arg(0), Config) else boolean(None))
returns(lambda: NONE, *each(API, "resolve set_struct set_readonly register_new_resolver save"))
