"""Hydra: a config that is composed from a list of defaults, and `instantiate`."""

import ast
import os
import re

from modellint.interpreter import (
    ANY,
    NONE,
    Call,
    Const,
    Dict,
    External,
    Items,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    Value,
    constant,
)
from modellint.interpreter.described import alias, each, handles
from modellint.interpreter.objects import Unread, python_or
from modellint.interpreter.python.documents import Document, not_read, read_file
from modellint.interpreter.python.importing import object_named
from modellint.interpreter.python.paths import as_text, locate
from modellint.interpreter.python.sections import merge_at
from modellint.libraries.hydra.omegaconf import CONFIG, Config, config_of, override
from modellint.models.events import EVIDENCE

INSTANTIATE = "hydra.utils.instantiate"
_FOLDER = "hydra config folder"
_HEADER = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*@package\s+(\S+)")
_DEEPEST = 20

alias(r"hydra\.utils\.call", INSTANTIATE)
alias(r"hydra\.experimental\.(\w+)", r"hydra.\1")
EVIDENCE.add(INSTANTIATE)


class _Composer:
    def __init__(self, vm: Machine, folder: str, node: ast.AST) -> None:
        self.vm = vm
        self.folder = folder
        self.node = node
        self.choices: dict[str, object] = {}
        """The option of each group, where an override has changed it."""

    def compose(self, name: str, overrides: Value | None) -> Value:
        settings = []
        for setting in overrides.content.values if isinstance(overrides, Seq) else ():
            key, _, option = str(constant(setting, "")).partition("=")
            if key and self.vm.world.project.is_folder(os.path.join(self.folder, key.lstrip("+"))):
                self.choices[key] = option
            else:
                settings.append(setting)
        if self._path(name) is None:
            return not_read(self.vm, name, "it was not found", self.node)
        # An `override` anywhere changes a choice that was listed before it, so the first pass only collects those.
        for _ in range(2):
            config = Config(self.vm, CONFIG)
            self._add(config, name, name.rpartition("/")[0].replace("/", "."), 0)
            for added in [key for key in self.choices if key.startswith("+")]:
                self._add(config, f"{added[1:]}/{self.choices[added]}", added[1:].replace("/", "."), 1)
            if not self.choices:
                break
        return override(self.vm, config, Seq(self.vm, "list", Items(tuple(settings))), self.node)

    def _path(self, name: str) -> str | None:
        project, stem = self.vm.world.project, os.path.normpath(os.path.join(self.folder, name))
        paths = [stem] if name.endswith((".yaml", ".yml")) else [f"{stem}.yaml"]
        return next((path for path in paths if project.may_read(path) and project.is_file(path)), None)

    def _add(self, config: Config, name: str, package: str, depth: int, is_placed: bool = False) -> None:
        def read(document: Document) -> Value:
            own, header = document.value(self.vm), _HEADER.match(document.text[:500])
            place = header[1] if header and not is_placed and header[1] != "_group_" else package
            place = place.rpartition("_global_")[2].strip(".")
            defaults = python_or(own.table.pop("defaults", None), []) if isinstance(own, Dict) else []
            defaults = defaults if isinstance(defaults, list) else []
            for item in defaults if "_self_" in defaults else [*defaults, "_self_"]:
                if item == "_self_":
                    merge_at(self.vm, config, place, own)
                else:
                    self._default(config, item, name.rpartition("/")[0], place, depth + 1)
            return NONE

        self.vm.spend(10)
        path = self._path(name) if depth < _DEEPEST else None
        if path is None or read_file(self.vm, path, "yaml", self.node, read) is not NONE:
            # It may be registered in code, or come with Hydra.
            merge_at(self.vm, config, package, Dict(self.vm, {ANY: Plain()}))

    def _default(self, config: Config, item: object, folder: str, package: str, depth: int) -> None:
        key, option = next(iter(item.items()), ("", None)) if isinstance(item, dict) else (item, "")
        *words, key = str(key).split() or [""]
        key, is_placed, place = key.partition("@")
        group = key[1:] if key.startswith("/") else f"{folder}/{key}".lstrip("/")
        if "override" in words:
            self.choices.setdefault(group + is_placed + place, option)
            return
        if not is_placed:
            place = (key if isinstance(item, dict) else key.rpartition("/")[0]).strip("/").replace("/", ".")
        place = f"{package}.{place.replace('_here_', '')}".rpartition("_global_")[2].strip(".")
        option = self.choices.get(group + is_placed + place if is_placed else group, option)
        for one in (
            [] if option is None or group.startswith("hydra") else option if isinstance(option, list) else [option]
        ):
            name = f"{group}/{one}" if isinstance(item, dict) else group
            if "optional" not in words or self._path(name):
                self._add(config, name, place, depth, bool(is_placed))


def _folder(vm: Machine, path: Value | None) -> Value:
    """Hydra takes a path from the file that names it."""
    beside, text = os.path.dirname(vm.frame.namespace.module.path), constant(path or NONE, False)
    return Plain() if text is False else Const(as_text(os.path.normpath(os.path.join(beside, str(text or "")))))


def _compose(vm: Machine, folder: Value | None, name: Value | None, overrides: Value | None, node: ast.AST) -> Value:
    found, text = locate(vm, folder), constant(name)
    if not isinstance(text, str):
        return Plain(label="cfg")
    return (
        _Composer(vm, found, node).compose(text, overrides) if found else not_read(vm, text, "it was not found", node)
    )


@handles("hydra.main")
def _main(vm: Machine, call: Call) -> Value:
    given = [_folder(vm, call.get(0, "config_path")), call.get(1, "config_name") or NONE]
    return Partial(External("hydra.main.<decorate>"), Call(given, {}, call.node), vm.where(call.node))


handles("hydra.main.<decorate>")(lambda vm, call: Partial(External("hydra.main.<run>"), call, vm.where(call.node)))


@handles("hydra.main.<run>")
def _run(vm: Machine, call: Call) -> Value:
    config = call.get(3) or _compose(vm, call.arg(0), call.arg(1), None, call.node)
    return vm.call(call.arg(2), call.node, config)


@handles("hydra.initialize", "hydra.initialize_config_dir")
def _initialise(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _FOLDER, _folder(vm, call.get(0, "config_path", "config_dir")))
    return Plain()


@handles("hydra.initialize_config_module")
def _initialise_module(vm: Machine, call: Call) -> Value:
    folder = vm.call(External("importlib.resources.files"), call.node, call.arg(0, "config_module"))
    vm.heap.write(vm.heap.origin, vm.heap.notes, _FOLDER, folder)
    return Plain()


@handles("hydra.compose")
def _compose_by_hand(vm: Machine, call: Call) -> Value:
    return _compose(vm, vm.heap.notes.get(_FOLDER), call.get(0, "config_name"), call.get(1, "overrides"), call.node)


@handles(*each("hydra.utils", "get_class get_method get_object get_static_method"))
def _get(vm: Machine, call: Call) -> Value:
    return object_named(vm, call.arg(0, "path"), call.node) or Unread(
        "hydra.utils.get_class", call, vm.where(call.node)
    )


@handles(INSTANTIATE)
def _instantiate(vm: Machine, call: Call) -> Value:
    if isinstance(given := call.arg(0, "config"), OneOf):
        return given.each(vm, lambda one: _instantiate(vm, call.with_args([one, *call.args[1:]])))
    if not isinstance(config := config_of(vm, given), (Config, Seq)):
        return NONE if constant(given, True) is None else Unread(INSTANTIATE, call, vm.where(call.node))
    for name, value in call.kwargs.items() if isinstance(config, Config) else ():
        merge_at(vm, config, name, value)  # type: ignore[arg-type]
    return _build(vm, config, Call(call.args[1:], {}, call.node, call.rest, call.more), 0)


def _build(vm: Machine, config: Value, call: Call, depth: int) -> Value:
    """`call` has the further arguments of the outermost target."""
    inner = Call([], {}, call.node)
    if isinstance(config, Seq) and depth < _DEEPEST:
        items = tuple(_build(vm, item, inner, depth + 1) for item in config.content.values)
        return Seq(vm, config.kind, Items(items, config.content.exact), call.node)
    if not isinstance(config, Config) or depth >= _DEEPEST:
        return config
    vm.spend()
    entries = config.entries(vm)
    target, is_partial, more = entries.pop("_target_", None), constant(entries.pop("_partial_", None)), ANY in entries
    entries.pop("_convert_", None)
    if constant(entries.pop("_recursive_", None), True):
        entries = {key: _build(vm, value, inner, depth + 1) for key, value in entries.items()}
    if target is None:
        built = config.like(vm, config.parent)
        built.table.update(entries)
        return Unread(INSTANTIATE, call, vm.where(call.node)) if more else built
    listed = entries.pop("_args_", None)
    arguments = call.args or (list(listed.content.values) if isinstance(listed, Seq) else [])
    keywords = {str(key): value for key, value in entries.items() if key != ANY}
    whole = Call(arguments, keywords, call.node, call.rest, call.more or more)
    callee = object_named(vm, target, call.node) if isinstance(target, (Const, OneOf, Plain)) else target
    if callee is None:
        return Unread(INSTANTIATE, call, vm.where(call.node))
    return Partial(callee, whole, vm.where(call.node)) if is_partial else callee.call(vm, whole)
