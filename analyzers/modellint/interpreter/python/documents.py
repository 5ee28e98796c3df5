"""Files that the code opens, and the data that it parses from them: JSON and TOML here, YAML under `libraries`."""

import ast
import posixpath
from collections.abc import Callable, Hashable

from modellint.findings import Location
from modellint.interpreter import (
    ANY,
    Bound,
    Const,
    Dict,
    External,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    constant,
    join_options,
    options,
)
from modellint.interpreter.conventions import Convention
from modellint.interpreter.described import Handler, alias, handles
from modellint.interpreter.objects import Opaque
from modellint.interpreter.provenance import Configured, Unloaded
from modellint.interpreter.python.paths import PATH, locate
from modellint.interpreter.values import Foreign
from modellint.interpreter.where import Where
from modellint.project import Unusable
from modellint.project.configs import BadConfig, Entry, parse
from modellint.text.lines import Lines

TAGGED = "yaml.<tagged>"

alias(r"(?:io|codecs)\.open", "builtins.open")
alias(r"(?:ujson|orjson|simplejson)\.(loads?)", r"json.\1")
alias(r"(?:tomli|toml)\.(loads?)", r"tomllib.\1")


class File(Opaque):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External(f"{PATH}.read_text"), self) if name == "read" else super().attribute(vm, name, node)


class Contents(Plain):
    """All the text of a file. It is read only when it is parsed. Cleaning it up is taken to change no setting."""

    __slots__ = ("path",)

    def __init__(self, path: Value) -> None:
        super().__init__()
        self.path = path

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        is_kept = name in ("decode", "strip", "lstrip", "rstrip", "expandtabs")
        return Bound(External("modellint.identity"), self) if is_kept else super().attribute(vm, name, node)


def path_of(source: Value) -> Value:
    if isinstance(source, File) and source.name == "builtins.open":
        return source.made_by.arg(0, "file")
    return source.path if isinstance(source, Contents) else source


handles("builtins.open")(lambda vm, call: File("builtins.open", call, vm.where(call.node)))
handles(f"{PATH}.read_text")(lambda vm, call: Contents(path_of(call.arg(0))))


class Document:
    """A config file, or a text in the code, that parses."""

    def __init__(self, where: Where, path: str, text: str, syntax: str) -> None:
        self.where = where
        """The call that reads it."""
        self.path = path
        self.text = text
        self.root = parse(text, syntax)
        self._lines = Lines(text)
        self._made: dict[int, Value] = {}

    def location(self, entry: Entry) -> Location:
        return Location(self.path, self._lines.position(entry.start), self._lines.position(entry.end))

    def text_of(self, entry: Entry, text: str) -> Const:
        return Configured(text, self.location(entry)) if self.path and entry.end > entry.start else Const(text)

    def value(self, vm: Machine, entry: Entry | None = None) -> Value:
        entry = entry or self.root
        if id(entry) not in self._made:
            vm.spend(not len(self._made) % 64)
            self._made[id(entry)] = Plain()  # For an entry that refers to itself.
            self._made[id(entry)] = self.tagged(vm, entry) if entry.tag else self.untagged(vm, entry)
        return self._made[id(entry)]

    def tagged(self, vm: Machine, entry: Entry) -> Value:
        """What a tag would construct is an object of which nothing is known."""
        if entry.tag == "python/tuple" and isinstance(entry.value, list):
            return Seq(vm, "tuple", Items(tuple(self.value(vm, item) for item in entry.value)))
        if not Convention.CLASS.fits(entry.tag.lstrip("!")):  # Such as `!include`, which may give anything.
            return Foreign(self.where)
        made = Instance(vm, External(TAGGED), self.where.node)
        made.attrs.update({ANY: Foreign(self.where)})
        return made

    def untagged(self, vm: Machine, entry: Entry) -> Value:
        data = entry.value
        if isinstance(data, dict):
            table: dict[Hashable, Value] = {key: self.value(vm, item) for key, item in data.items()}
            return Dict(vm, table)
        if isinstance(data, list):
            return Seq(vm, "list", Items(tuple(self.value(vm, item) for item in data)), self.where.node)
        return self.text_of(entry, data) if isinstance(data, str) else Const(data)


Reader = Callable[[Document], Value]


def syntax_of(path: Value) -> str:
    suffix = posixpath.splitext(str(constant(options(path)[0][0], "")))[1]
    return {".json": "json", ".toml": "toml"}.get(suffix, "yaml")


def not_read(vm: Machine, name: str, why: str, node: ast.AST) -> Value:
    advice = "Name it by its path from the project's root." if why == "it was not found" else "Mend or shorten it."
    vm.record(Unloaded(vm.where(node), f"the config `{name}`, as {why}", advice))
    return Plain()


def read_file(vm: Machine, path: str, syntax: str, node: ast.AST, read: Reader, kind: type = Document) -> Value:
    project = vm.world.project
    try:
        document = kind(vm.where(node), path, project.read(path), syntax)
    except (Unusable, BadConfig) as error:
        return not_read(vm, project.display(path), str(error), node)
    return read(document)


def load(vm: Machine, path: Value, syntax: str, node: ast.AST, read: Reader, kind: type = Document) -> Value:
    """Where the path is one of several, those that are in the project are meant."""
    choices = [(one, held) for one, held in options(path_of(path)) if vm.allows(held)]
    found = {file: held for one, held in choices if (file := locate(vm, one))}
    if not found:
        names = [name for one, _ in choices if isinstance(name := constant(one), str)]
        return not_read(vm, names[0], "it was not found", node) if len(names) == len(choices) == 1 else Plain()
    is_sure = len(found) == 1 and not any(isinstance(one, Plain) and one.label for one, _ in choices)
    values = [(read_file(vm, file, syntax, node, read, kind), () if is_sure else held) for file, held in found.items()]
    return join_options(values)


def loads(vm: Machine, source: Value, syntax: str, node: ast.AST, read: Reader, kind: type = Document) -> Value:
    """`source` is an open file, its contents, or a string."""
    if isinstance(source, (File, Contents)):
        return load(vm, source, syntax, node, read, kind)
    try:
        text = constant(source)
        return read(kind(vm.where(node), "", text, syntax)) if isinstance(text, str) else Plain()
    except BadConfig:
        return Plain()


def parser(syntax: str) -> Handler:
    return lambda vm, call: loads(vm, call.arg(0, "fp", "s", "stream"), syntax, call.node, lambda one: one.value(vm))


handles("json.load", "json.loads")(parser("json"))
handles("tomllib.load", "tomllib.loads")(parser("toml"))
