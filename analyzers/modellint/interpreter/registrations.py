"""Tables that other files fill when they are imported.

Nothing is imported here, so a key that a module's table lacks is looked for: the statements that mention it are
evaluated, each in isolation, and one that is seen to write that key into that table gives the value.
"""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Hashable, Iterator
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from modellint.interpreter.choice import ABSENT, MOST_OPTIONS
from modellint.interpreter.classes import Class, Instance
from modellint.interpreter.containers import ANY
from modellint.interpreter.definitions import announce
from modellint.interpreter.dicts import Dict
from modellint.interpreter.objects import payload
from modellint.interpreter.values import Value
from modellint.project.outlines import normal, outline, words_in
from modellint.syntax.nodes import walk

if TYPE_CHECKING:
    from modellint.interpreter.heap import Changes
    from modellint.interpreter.machine import Machine
    from modellint.interpreter.world import Memo, Namespace, World
    from modellint.project import Module
    from modellint.syntax import Piece

Writes = dict[int, dict[Hashable, Value]]
"""What an evaluation put into shared tables, by the identity of each."""
UNSEARCHED: set[str] = set()
"""Packages too large to search, whose registries are described."""
_MOST_SUBCLASSES = 200


def writes_of(vm: Machine, changes: Changes) -> Writes:
    """The heap's own notes, which no evaluation shares, go under 0."""
    writes: Writes = {}
    for _, table, key, value in changes.values():
        if isinstance(value, Value) and value is not ABSENT:
            writes.setdefault(0 if table is vm.heap.notes else id(table), {})[key] = value
    return writes


class _Registrar(NamedTuple):
    namespace: Namespace
    piece: Piece


class Registrations:
    def __init__(self, world: World) -> None:
        self._world = world
        self._project = world.project
        self._found: WeakKeyDictionary[Machine, dict[Dict, dict[Hashable, Value]]] = WeakKeyDictionary()
        """What each evaluation has asked for and got. A copy of a large table holds at least that."""
        self._asked: WeakKeyDictionary[Machine, dict[Hashable, list[str]]] = WeakKeyDictionary()

    def find(self, vm: Machine, table: Dict, key: str, packages: tuple[str, ...] = ()) -> Value | None:
        """What importing the project would have put under `key`. `packages` are searched too."""
        if not key or not self._names(vm, table):
            return None
        known = self._found.setdefault(vm, {}).setdefault(table, {})
        if key not in known and (value := self._search(vm, table, key, packages)):
            known[key] = value
        return known.get(key)

    def _search(self, vm: Machine, table: Dict, key: str, packages: tuple[str, ...]) -> Value | None:
        found: list[Value] = []
        for registrar in self._registrars(vm, table, {normal(key)}, packages):
            if (value := self._written(registrar, id(table.table)).get(key)) is not None:
                found.append(value)
                if type(value) is not Dict or len(found) > MOST_OPTIONS:
                    break
        if len(found) < 2:
            return next(iter(found), None)
        # Each made the inner table of `TABLES[kind][name]` anew.
        return Dict(vm, {name: item for one in found if isinstance(one, Dict) for name, item in one.table.items()})

    def every(self, vm: Machine, table: Dict) -> dict[Hashable, Value] | None:
        """All that other files register, or when they are too many, what has been asked for."""
        registrars = self._fillers(vm, table)
        if len(registrars) > MOST_OPTIONS:
            return self._found.get(vm, {}).get(table)
        return {
            key: value for one in reversed(registrars) for key, value in self._written(one, id(table.table)).items()
        }

    def likeliest(self, vm: Machine, table: Dict) -> dict[Hashable, Value]:
        """Of too many candidates, those that the script's strings name, as `"paraformer-zh"` does `Paraformer`."""
        script = [vm.running(), *vm.running().callers()][-1].piece.source
        strings = (text for piece in script.pieces if piece.kind == "other" for text in piece.references.strings)
        words = {normal(word) for text in strings if len(text) < 100 for word in re.findall(r"[^\W_]{3,}", text)}
        registrars = islice(self._registrars(vm, table, words, ()), MOST_OPTIONS)
        written = (item for one in registrars for item in self._written(one, id(table.table)).items())
        return {key: value for key, value in written if normal(str(key)) in words}

    def subclasses(self, vm: Machine, base: Class) -> list[Value] | None:
        """The project's classes that derive from this one directly. None when they are too many."""
        named = self._registrars(vm, None, {normal(base.name)}, (base.dotted.partition(".")[0],))
        classes = list(islice((one for one in named if one.piece.kind == "class"), _MOST_SUBCLASSES + 1))
        if len(classes) > _MOST_SUBCLASSES:
            return None
        found = (self._world.lookup(namespace, piece.name) for namespace, piece in classes)
        return [cls for cls in found if isinstance(cls, Class) and base in cls.bases]

    def is_complete(self, vm: Machine, table: Dict) -> bool:
        """Whether a key that `find` does not find is missing, though the table's own module leaves it empty."""
        home = table.epoch.heap and table.epoch.heap.home
        is_described = bool(home and home.namespace.module.name.partition(".")[0] in UNSEARCHED)
        return is_described or _is_defining(vm) or bool(self._fillers(vm, table))

    def has_many(self, vm: Machine, table: Dict) -> bool:
        return len(self._fillers(vm, table)) > MOST_OPTIONS

    def noted(self, vm: Machine, key: Hashable, word: str) -> Value | None:
        """For a described registry that is kept in the heap's notes, and is filled by statements with this word."""
        found = (self._written(one, 0).get(key) for one in self._registrars(vm, None, {normal(word)}, ()))
        return None if _is_defining(vm) else next(filter(None, found), None)

    def definitions(self, vm: Machine, name: str) -> Iterator[Value]:
        """The decorated functions and classes of this name, for a registry that is described."""
        for namespace, piece in self._registrars(vm, None, {normal(name)}, ()):
            if piece.name == name and piece.decorators and (found := self._world.lookup(namespace, name)):
                yield found

    def _fillers(self, vm: Machine, table: Dict) -> list[_Registrar]:
        words = set(map(normal, self._names(vm, table)))
        found = self._registrars(vm, table, words, ()) if words else ()
        return list(islice(found, MOST_OPTIONS + 1))

    def _names(self, vm: Machine, table: Dict) -> set[str]:
        """Those by which other files fill it: its own, and its functions'. None, if it is no registry."""
        home = table.epoch.heap and table.epoch.heap.home
        if not home or _is_defining(vm):
            return set()
        key = f"fillers {home.piece.start}"
        if key not in home.namespace.notes:
            own = set(home.piece.bound) if home.piece.kind == "other" else set()
            home.namespace.notes[key] = own, {one for name in own for one in home.namespace.registries.fillers(name)}
        own, fillers = home.namespace.notes[key]  # type: ignore[misc]
        if not own or not (fillers or _starts_empty(table)):  # type: ignore[has-type]
            return set()
        return {*own, *fillers, *([home.piece.parent.name] if home.piece.parent else [])}  # type: ignore[has-type]

    def _registrars(
        self, vm: Machine, table: Dict | None, words: set[str], packages: tuple[str, ...]
    ) -> Iterator[_Registrar]:
        """The statements that mention one of these words. Those in files that are surely imported come first."""
        frames = [site.frame for site in (vm.running(), *vm.running().callers())]
        home = table and table.epoch.heap and table.epoch.heap.home
        running = {one.namespace.module: None for one in (*frames, *([home] if home else []))}
        for path in self._mentioning(vm, running, words, packages):
            module = self._project.module(path)
            if module is not None and module.source is not None:
                namespace = self._world.namespace(module)
                for piece, own in _statements(namespace):
                    if not own.isdisjoint(words) and piece is not frames[-1].piece:
                        yield _Registrar(namespace, piece)

    def _mentioning(
        self, vm: Machine, running: dict[Module, None], words: set[str], packages: tuple[str, ...]
    ) -> list[str]:
        """A model asks for the same few names once for each of its layers."""
        asked = self._asked.setdefault(vm, {})
        key = (*running, packages, frozenset(words), frozenset(map(itemgetter(0), vm.imports)))
        if key not in asked:
            near, tops = self._in_sight(vm, running, packages)
            paths = [path for top in tops for path in self._project.mentioning(top, words)]
            asked[key] = sorted(paths, key=lambda path: path not in near)
        return asked[key]

    def _in_sight(
        self, vm: Machine, running: dict[Module, None], packages: tuple[str, ...]
    ) -> tuple[set[str], list[str]]:
        """The files that the running ones import, and the packages to search: theirs, and the project's own."""
        project = self._project
        modules = [*running, *filter(None, (project.resolve(next(iter(running)), name) for name in packages))]
        pending, seen = list(running), set(running)
        pending += [one for one, _ in vm.imports if one not in seen and project.is_editable(one.path)]
        for module in (pending := list(dict.fromkeys(pending))):
            is_script = "." not in module.name and not module.is_package
            if module.source is None or not project.is_editable(module.path) or not (is_script or module in running):
                continue
            for name, level, _ in module.source.imports:
                is_described = not level and vm.library.describes(name.partition(".")[0])
                imported = None if is_described else project.resolve(module, name, level)
                if imported and imported not in seen and project.is_editable(imported.path):
                    seen.add(imported)
                    pending.append(imported)
        tops = dict.fromkeys(project.top_of(module) for module in (*modules, *pending))
        return {module.path for module in pending}, [top for top in tops if os.path.basename(top) not in UNSEARCHED]

    def _written(self, registrar: _Registrar, table: int) -> dict[Hashable, Value]:
        namespace, piece = registrar
        world = self._world
        memos: list[Memo[Any]] = []
        self._project.checkpoint()
        self._project.reads.add(namespace.module.path)
        value = world.lookup(namespace, piece.name) if piece.name else None
        if piece.name in namespace.memos:
            memos.append(namespace.memos[piece.name])
        if not piece.name or isinstance(value, Class):
            memos.append(self._run(namespace, piece, value))
        written = {key: item for memo in memos for key, item in memo.writes.get(table, {}).items()}
        return {key: item for key, item in written.items() if key != ANY}

    def _run(self, namespace: Namespace, piece: Piece, cls: Value | None) -> Memo[None]:
        def work(vm: Machine) -> None:
            vm.is_registering = True
            if isinstance(cls, Class):
                announce(vm, cls)
            else:
                vm.execute(piece.tree())

        key = f"registers {piece.start}"
        if key not in namespace.notes:
            namespace.notes[key] = self._world.force(namespace, piece, work, None)
            namespace.notes[key].gaps = ()  # type: ignore[attr-defined]
        memo: Memo[None] = namespace.notes[key]  # type: ignore[assignment]
        self._world.use(memo)
        return memo


def _is_defining(vm: Machine) -> bool:
    """Code that registers something asks whether the name is taken. It is not."""
    return vm.is_registering or (vm.heap.home is not None and vm.heap.home.piece.kind in ("def", "class"))


def _starts_empty(table: Dict) -> bool:
    if table.where is None:
        return False
    node, owner = table.where.node, table.where.frame.receiver
    is_empty = not node.keys if isinstance(node, ast.Dict) else isinstance(node, ast.Call) and not node.keywords
    is_call_of_data = isinstance(node, ast.Call) and bool(node.args) and len(table.table) > 0
    return (is_empty and not is_call_of_data) or (isinstance(owner, Instance) and payload(owner) is table)


def _has_ancestry(node: ast.stmt) -> bool:
    """A base or a metaclass may register the class."""
    return isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords)


def tests_module_name(piece: Piece) -> bool:
    tests = [node.test for node in piece.tree() if isinstance(node, ast.If)] if piece.uses("__name__") else []
    return any(isinstance(node, ast.Name) and node.id == "__name__" for node in walk(tests))


def _statements(namespace: Namespace) -> list[tuple[Piece, set[str] | frozenset[str]]]:
    """The top-level statements that may register something, each with the words that it mentions."""
    source = namespace.module.source
    if "registrars" not in namespace.notes and source is not None:
        found: list[tuple[Piece, set[str] | frozenset[str]]] = []
        for piece in source.pieces:
            if piece.decorators or (piece.kind == "class" and any(map(_has_ancestry, piece.tree()))):
                found.append((piece, outline(piece.text)))
            elif piece.kind == "other" and outline(piece.text) and not tests_module_name(piece):
                called = namespace.registries.called_by(piece)
                found.append((piece, words_in(piece.text).union(outline(called.text) if called else ())))
        namespace.notes["registrars"] = found
    return namespace.notes.get("registrars", [])  # type: ignore[return-value]
