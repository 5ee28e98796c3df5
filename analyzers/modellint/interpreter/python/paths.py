"""Paths, which are kept as text with forward slashes, and what the project's folders say about them.

A file that is here exists. Of one that is not, nothing is known: data and weights are seldom beside the code.
"""

import ast
import fnmatch
import os
import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from modellint.interpreter import TRUE, Call, Const, External, Instance, Items, Machine, OneOf, Plain, Seq, Value
from modellint.interpreter import constant as known
from modellint.interpreter.described import HANDLERS, VALUES, Handler, alias, describe_class, each, handles
from modellint.interpreter.python.scalars import folded
from modellint.interpreter.values import FALSE
from modellint.project.outlines import MOST_FOLDERS
from modellint.project.paths import is_inside

PATH = "pathlib.Path"
_DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
CONFIG_SUFFIXES = (*_DATA_SUFFIXES, ".py")
_PROPERTIES = frozenset(["parent", "parents", "name", "stem", "suffix", "suffixes", "parts"])

alias(r"pathlib\.(?:Pure|Posix|PurePosix)Path", PATH)
describe_class(PATH, "os.PathLike")
VALUES["os.sep"] = VALUES["os.path.sep"] = lambda: Const("/")


class PathText(Const):
    """A `pathlib.Path` that is known."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in _PROPERTIES:
            return _value(vm, getattr(PurePosixPath(self.value), name))
        return vm.library.method_of(self, PATH, name) or Plain()

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return True if hasattr(PurePosixPath, name) else None

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator != "Div" or not isinstance(text := known(other), str):
            return None
        return _value(vm, PurePosixPath(text, self.value) if reflected else PurePosixPath(self.value, text))

    def type_name(self) -> str:
        return PATH


def _value(vm: Machine, thing: Any) -> Value:
    if isinstance(thing, PurePosixPath):
        return PathText(str(thing)) if len(str(thing)) < 4096 else Plain()
    if isinstance(thing, (str, bool)):
        return Const(thing)
    return Seq(vm, "tuple", Items(tuple(_value(vm, part) for part in thing)))


def as_text(path: str) -> str:
    return path.replace(os.sep, "/")


def entry_path(vm: Machine) -> str:
    """The file whose statement or function is being evaluated."""
    frame = vm.frame
    while frame.caller is not None:
        frame = frame.caller
    return frame.namespace.module.path


def locate(vm: Machine, path: Value | None) -> str | None:
    """The file or folder that is meant. A script is run from the project's root, or else from a folder on the way."""
    text, project = known(path), vm.world.project
    if not isinstance(text, str) or not text or "\0" in text:
        return None
    bases, folder = [project.root], os.path.dirname(entry_path(vm))
    while folder != project.root and is_inside(folder, project.root) and not os.path.isabs(text):
        bases.append(folder)
        folder = os.path.dirname(folder)
    candidates = (os.path.normpath(os.path.join(base, text)) for base in bases)
    return next((one for one in candidates if project.may_read(one) and project.exists(one)), None)


def _for_each_option(handler: Handler) -> Handler:
    def run(vm: Machine, call: Call) -> Value:
        if isinstance(first := call.get(0), OneOf):
            return first.each(vm, lambda one: handler(vm, call.with_args([one, *call.args[1:]])))
        return handler(vm, call)

    return run


@handles("os.path.join")
def _join(vm: Machine, call: Call) -> Value:
    if len(call.args) == 1 and not isinstance(call.args[0], Instance):
        return Const(text) if isinstance(text := known(call.args[0]), str) else call.args[0]
    joined = folded(vm, posixpath.join, call, str)
    return vm.built_from("path", call.args) if isinstance(joined, Plain) else joined


@handles(PATH, f"{PATH}.joinpath")
@_for_each_option
def _path(vm: Machine, call: Call) -> Value:
    joined = _join(vm, call) if call.args or call.rest else Const(".")
    return _value(vm, PurePosixPath(text)) if isinstance(text := known(joined), str) else joined


def _pure(name: str) -> Handler:
    def method(vm: Machine, call: Call) -> Value:
        path, *rest = map(known, call.args or [Plain()])
        try:
            return _value(vm, getattr(PurePosixPath(path), name)(*rest))
        except (TypeError, ValueError):
            return Plain()

    return method


def _of_text(function: Callable[..., Any], otherwise: type | None) -> Handler:
    return lambda vm, call: folded(vm, function, call, otherwise)


for _name in ("with_name", "with_suffix", "with_stem", "as_posix", "is_absolute", "relative_to"):
    HANDLERS[f"{PATH}.{_name}"] = _pure(_name)
for _name, _type in (("dirname", str), ("basename", str), ("isabs", bool), ("split", None), ("splitext", None)):
    HANDLERS[f"os.path.{_name}"] = _of_text(getattr(posixpath, _name), _type)
handles("os.path.normpath")(lambda vm, call: _normal(call.arg(0)))
handles(f"{PATH}.expanduser")(lambda vm, call: call.arg(0))
handles("os.getcwd")(lambda vm, call: Const(as_text(vm.world.project.root)))
handles(f"{PATH}.cwd")(lambda vm, call: PathText(as_text(vm.world.project.root)))


def _normal(path: Value) -> Value:
    return Const(posixpath.normpath(text)) if isinstance(text := known(path), str) else path


@handles("os.path.abspath", "os.path.realpath")
def _absolute(vm: Machine, call: Call) -> Value:
    """A path that is not here stays as it is, so that what was saved to it is found again."""
    found = locate(vm, path := call.arg(0))
    return Const(as_text(found)) if found else _normal(path)


handles(*each(PATH, "resolve absolute"))(lambda vm, call: _path(vm, call.with_args([_absolute(vm, call)])))


def _is_passed_by(vm: Machine, text: object) -> bool:
    """Whether this is a config that a folder of configs lacks, as when a loader tries one name after another."""
    if not isinstance(text, str) or not text.endswith(_DATA_SUFFIXES):
        return False
    folder, project = locate(vm, Const(posixpath.dirname(text))), vm.world.project
    is_own = folder is not None and folder not in (project.root, os.path.dirname(entry_path(vm)))
    return is_own and any(name.endswith(_DATA_SUFFIXES) for name in project.listing(folder or ""))


def _tester(kind: str) -> Handler:
    def test(vm: Machine, call: Call) -> Value:
        found, project = locate(vm, call.get(0)), vm.world.project
        if found is None and _is_passed_by(vm, known(call.get(0))):
            return FALSE
        # What a run writes, such as a checkpoint, is there on one day and not on the next.
        if found is None or not (project.is_folder(found) or found.endswith(CONFIG_SUFFIXES)):
            return Plain(bool, usual=FALSE)
        return TRUE if kind in ("any", "folder" if project.is_folder(found) else "file") else FALSE

    return test


handles("os.path.exists", f"{PATH}.exists")(_tester("any"))
handles("os.path.isfile", f"{PATH}.is_file")(_tester("file"))
handles("os.path.isdir", f"{PATH}.is_dir")(_tester("folder"))


def _matches(vm: Machine, pattern: str) -> list[str] | None:
    """Only a search for config files is answered."""
    parts = pattern.split("/")
    first = next((at for at, part in enumerate(parts) if any(sign in part for sign in "*?[")), len(parts) - 1)
    prefix, project = "/".join(parts[:first]), vm.world.project
    base = locate(vm, Const(prefix or ".")) if pattern.endswith(CONFIG_SUFFIXES) else None
    if base is None:
        return None
    found = [(base, prefix)]
    for part in parts[first:]:
        inner = found if part == "**" else []
        for folder, shown in found:
            if len(found) > MOST_FOLDERS:
                return None
            for name, is_folder in sorted(project.listing(folder).items()):
                is_hidden = name.startswith(".") or name == "__pycache__"
                if not is_hidden and (is_folder if part == "**" else fnmatch.fnmatchcase(name, part)):
                    inner.append((os.path.join(folder, name), posixpath.join(shown, name)))
        found = inner
    return [shown for _, shown in found]


def _searcher(infix: str | None) -> Handler:
    """`infix` goes between a `Path` and the pattern."""

    def search(vm: Machine, call: Call) -> Value:
        texts = [known(call.get(0))] if infix is None else [known(call.get(0)), infix, known(call.get(1, "pattern"))]
        found = _matches(vm, posixpath.join(*texts)) if all(isinstance(text, str) for text in texts) else None
        kind = Const if infix is None else PathText
        return Plain(list) if found is None else Seq(vm, "list", Items(tuple(map(kind, found))), call.node)

    return search


handles("glob.glob", "glob.iglob")(_searcher(None))
handles(f"{PATH}.glob")(_searcher(""))
handles(f"{PATH}.rglob")(_searcher("**"))


def _lister(as_paths: bool) -> Handler:
    def list_folder(vm: Machine, call: Call) -> Value:
        """Only a folder of code and configs is listed."""
        folder = locate(vm, call.get(0))
        listing = vm.world.project.listing(folder) if folder else {}
        files = [name for name, is_folder in listing.items() if not is_folder and not name.startswith(".")]
        if not files or not all(name.endswith((*CONFIG_SUFFIXES, ".md")) for name in files):
            return Plain(list)
        names = sorted(name for name in listing if name != "__pycache__")
        found = [PathText(posixpath.join(known(call.arg(0)), name)) if as_paths else Const(name) for name in names]
        return Seq(vm, "list", Items(tuple(found)), call.node)

    return list_folder


handles("os.listdir")(_lister(False))
handles(f"{PATH}.iterdir")(_lister(True))
handles(f"{PATH}.open")(lambda vm, call: External("builtins.open").call(vm, call))


@handles("urllib.parse.urlsplit", "urllib.parse.urlparse")
def _split_address(vm: Machine, call: Call) -> Value:
    """Loaders ask whether a name is an address before they take it for a path."""
    from urllib.parse import urlsplit

    if not isinstance(text := known(call.get(0)), str) or ":" in text or "//" in text:
        return Plain()
    parts = Instance(vm, External("urllib.parse.SplitResult"), call.node)
    parts.attrs.update({name: Const(part) for name, part in urlsplit(text)._asdict().items()})
    return parts
