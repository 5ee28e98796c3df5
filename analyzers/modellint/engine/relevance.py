"""Tell from the names that they use which top-level statements can lead to a model or a target call."""

import ast
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from modellint.interpreter import Class, External, Frame, Function, Machine, Namespace, SourceModule, Value, World
from modellint.interpreter.conventions import Convention
from modellint.interpreter.definitions import import_module
from modellint.interpreter.world import Memo
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer_class
from modellint.project import Module, Project
from modellint.syntax import Piece
from modellint.syntax.names import Import, imported
from modellint.tools import TOOLS

Place = tuple[Namespace, Piece]
_FRAMEWORKS = frozenset(name for tool in TOOLS.values() for name in tool.frameworks)


class Mentions(NamedTuple):
    is_direct: bool
    """Whether it names a model class or a target call itself."""
    others: tuple[Place, ...]
    copies: bool = False
    """Most deep copies are of tables. One counts only in a function that may be handed a model."""
    installed: tuple[Namespace, ...] = ()
    """The homes of the installed classes and objects that it names, which are not looked into."""


def is_relevant(world: World, namespace: Namespace, piece: Piece, calls_only: bool = False) -> bool:
    queue, seen = [(namespace, piece)], {piece}
    for space, current in queue:
        mentions = _mentions(world, space, current, calls_only and current is piece)
        if mentions.is_direct or (mentions.copies and current is piece and not calls_only):
            return True
        for place in mentions.others:
            if place[1] not in seen:
                seen.add(place[1])
                queue.append(place)
    return False


def drives_framework(world: World, namespace: Namespace, piece: Piece) -> bool:
    """Whether a script hands its work to a package that is built on torch or Paddle.

    No name shows where `build(config).export()` leads: only running it does.
    """
    queue, seen = [(namespace, piece)], {piece}
    homes: dict[Namespace, None] = {}
    for space, current in queue:
        if space is namespace and any(map(Convention.SHIPS.fits, current.references.callees)):
            return True
        mentions = _mentions(world, space, current, current is piece)
        homes |= dict.fromkeys([space, *mentions.installed])
        queue += [place for place in mentions.others if place[1] not in seen]
        seen.update(place[1] for place in mentions.others)
    return _imports_framework(world.project, [home.module for home in homes if home is not namespace])


def _imports_framework(project: Project, modules: list[Module]) -> bool:
    """These do, or the modules of their own packages that they import."""

    def imports(module: Module) -> list[Import]:
        project.reads.add(module.path)
        return module.source.imports if module.source else []

    def own(module: Module) -> Iterator[Module | None]:
        for name, level, _ in imports(module):
            if level or name.partition(".")[0] == module.name.partition(".")[0]:
                yield project.resolve(module, name, level)

    near = chain(modules, (other for module in modules for other in own(module) if other))
    return any(
        not one.level and one.module.partition(".")[0] in _FRAMEWORKS for module in near for one in imports(module)
    )


def _mentions(world: World, namespace: Namespace, piece: Piece, calls_only: bool) -> Mentions:
    key = f"mentions {piece.start} {calls_only}"
    memo = namespace.notes.get(key)
    if not isinstance(memo, Memo):
        memo = world.force(namespace, piece, lambda vm: _scan(vm, piece, calls_only), Mentions(False, ()))
        namespace.notes[key] = memo
    return world.use(memo)


def _scan(vm: Machine, piece: Piece, calls_only: bool) -> Mentions:
    namespace, source = vm.frame.namespace, piece.source
    local = dict(_local_imports(vm, piece)) if piece.kind != "other" else {}
    others: list[Place] = []
    installed: list[Namespace] = []
    copies = False
    for dotted, called in piece.references.globals.items():
        first, *rest = dotted.split(".")
        is_known = first in local or first in source.bindings or (source.stars and called)
        if not is_known or first == piece.name or (calls_only and not called):
            continue
        found = _descend(vm, local.get(first) or _definition(vm, namespace, first), rest)
        if isinstance(found, External):
            if found.name == "copy.deepcopy":
                copies = True
            elif found.name in EVIDENCE or (called and is_layer_class(found)):
                return Mentions(True, ())
        elif isinstance(found, tuple):
            if found[1].kind == "class" and is_layer_class(vm.world.lookup(found[0], found[1].name) or External("")):
                return Mentions(True, ())
            if found[1].kind == "def" or vm.world.project.is_editable(found[0].module.path):
                others.append(found)
            else:
                installed.append(found[0])
    return Mentions(False, tuple(others), copies, tuple(installed))


def _local_imports(vm: Machine, piece: Piece) -> Iterator[tuple[str, Value | Place | None]]:
    for node in _imports(piece):
        yield from ((name, _imported(vm, node, name, 0)) for name in imported(node))


def _imports(piece: Piece) -> list[ast.Import | ast.ImportFrom]:
    return piece.references.imports if "import" in piece.skeleton else []  # The test saves reading a large table.


def _definition(vm: Machine, namespace: Namespace, name: str, depth: int = 0) -> Value | Place | None:
    """What a global is: a module, a described name, or the statement that defines it."""
    source = namespace.module.source
    if vm.library.replaces(f"{namespace.module.name}.{name}"):
        return vm.library.named(vm, f"{namespace.module.name}.{name}", None)
    vm.world.project.reads.add(namespace.module.path)
    pieces = source.bindings.get(name) if source else None
    if not pieces:
        return _place_of(vm.world.member(vm, namespace.module, name))
    piece = pieces[0]
    if piece.kind == "import" or (piece.kind == "other" and _imports(piece)):
        frame, vm.frame = vm.frame, Frame(namespace, piece, {})
        try:
            found = next(filter(None, (_imported(vm, node, name, depth) for node in _imports(piece))), None)
        finally:
            vm.frame = frame
        if found is not None or piece.kind == "import":
            return found
    return namespace, piece


def _imported(vm: Machine, node: ast.Import | ast.ImportFrom, name: str, depth: int) -> Value | Place | None:
    for alias in node.names:
        if isinstance(node, ast.Import) and (alias.asname or alias.name.partition(".")[0]) == name:
            return import_module(vm, alias.name if alias.asname else name, 0, node)
        if isinstance(node, ast.ImportFrom) and (alias.asname or alias.name) == name and depth < 12:
            module = import_module(vm, node.module or "", node.level, node)
            if isinstance(module, SourceModule) and module.module.path == vm.frame.namespace.module.path:
                child = vm.world.project.submodule(module.module, alias.name)
                return SourceModule(child) if child else None
            return _descend(vm, module, [alias.name], depth + 1)
    return None


def _descend(vm: Machine, found: Value | Place | None, names: list[str], depth: int = 0) -> Value | Place | None:
    for name in names:
        if isinstance(found, SourceModule):
            found = _definition(vm, vm.world.namespace(found.module), name, depth)
        elif isinstance(found, External) and found.name not in EVIDENCE:
            found = vm.library.named(vm, f"{found.name}.{name}", None)
    return found


def _place_of(value: Value | None) -> Value | Place | None:
    if isinstance(value, (Function, Class)):
        return value.where.frame.namespace, value.where.piece
    return value
