"""The imports that copied code needs: one sorted statement for each module, as a formatter would leave them."""

import ast
import sys
from importlib.util import resolve_name

from modellint.interpreter.where import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import require
from modellint.project.modules import Module
from modellint.syntax import Piece

Statement = tuple[str, bool]
"""A module, and whether names are imported from it."""


class Imports:
    """Gives the editor's file the globals of `home`, each from where that has it."""

    def __init__(self, editor: Editor, home: Module) -> None:
        self._editor = editor
        self._home = home
        self._written: dict[Statement, Piece] = {}
        for piece in editor.source.pieces:
            match piece.tree() if piece.kind == "import" else None:
                case [ast.ImportFrom(module=str(module), level=0)]:
                    self._written[module, True] = piece
                case [ast.Import(names=[alias])]:
                    self._written[_alias(alias.name, alias.asname), False] = piece
        self._changed: dict[Statement, set[str]] = {}

    def name(self, name: str) -> str:
        """What the file calls this global. A namesake from another module makes that another name."""
        source, own = self._editor.source, self._home.source
        if own is None or name not in own.bindings:  # A builtin.
            require(name not in source.bindings and not (own and own.stars))
            return name
        statement, imported = self._origin(name)
        origin = f"{statement[0]}.{imported}" if statement[1] else own.index.origin(name)
        for local in self._spellings(name):
            if source.index.origin(local) == origin and (statement[1] or statement in self._written):
                return local
            if any(self._is_copy(piece, origin) for piece in source.bindings.of(local)):
                return local
            if local not in source.bindings or source.index.origin(local) == origin:
                require(statement[1] or local == name)
                self._names(statement).add(_alias(imported, local))
                return local
        raise NoFix

    def drop(self, name: str) -> str:
        """Take out the import of a function that `home` defines. Returns what the file calls it."""
        statement = (self._home.name, True)
        local = next((one for one in self._spellings(name) if _alias(name, one) in self._names(statement)), "")
        require(local)
        self._names(statement).remove(_alias(name, local))
        return local

    def write(self) -> None:
        editor = self._editor
        for statement, names in sorted(self._changed.items(), key=lambda item: _order(item[0])):
            listed = ", ".join(sorted(names, key=lambda name: (not name.isupper(), name[0].islower(), name.lower())))
            code = f"from {statement[0]} import {listed}" if statement[1] else f"import {statement[0]}"
            code = code.replace(listed, f"({listed})") if statement[1] and not editor.fits(code) else code
            if statement in self._written:
                place = self._place(statement)
                editor.replace(place, code) if names else editor.remove(place)
            elif before := [one for one in self._written if _order(one) < _order(statement)]:
                last, later = max(before, key=_order), [one for one in self._written if one not in before]
                if later and _order(last)[0] != _order(statement)[0]:
                    editor.insert_before(self._place(min(later, key=_order)), code)
                else:
                    editor.insert_after(self._place(last), code)
            else:
                require(self._written)
                editor.insert_before(self._place(min(self._written, key=_order)), code)

    def _spellings(self, name: str) -> tuple[str, str]:
        part = self._home.name.rpartition(".")[2].rpartition("_")[2]
        return name, f"{part.title()}{name}" if name[0].isupper() and not name.isupper() else f"{name}_of_{part}"

    def _origin(self, name: str) -> tuple[Statement, str]:
        """A plain import of `home` is repeated. For any other global, `home` itself is sure to offer it."""
        home = self._home
        piece = home.source.bindings[name][-1] if home.source else None
        for node in piece.tree() if piece and piece.kind == "import" else ():
            for alias in getattr(node, "names", ()):
                if (alias.asname or alias.name.partition(".")[0]) != name:
                    continue
                if isinstance(node, ast.Import):
                    return (_alias(alias.name, alias.asname), False), name
                assert isinstance(node, ast.ImportFrom)
                package = home.name if home.is_package else home.name.rpartition(".")[0]
                if node.level <= len(package.split(".")) * bool(package):
                    return (resolve_name("." * node.level + (node.module or ""), package), True), alias.name
        return (home.name, True), name

    def _is_copy(self, piece: Piece, origin: str) -> bool:
        """Each copy stands under a comment that names its origin."""
        return piece.kind == "def" and piece.source.text[: piece.start].rstrip().endswith(f"# {origin}")

    def _names(self, statement: Statement) -> set[str]:
        if statement not in self._changed:
            node = self._written[statement].tree()[0] if statement in self._written else None
            self._changed[statement] = {_alias(alias.name, alias.asname) for alias in getattr(node, "names", ())}
        return self._changed[statement]

    def _place(self, statement: Statement) -> Where:
        return common.at_piece(self._editor.where, self._written[statement])


def _alias(name: str, local: str | None) -> str:
    return name if local in (None, name) else f"{name} as {local}"


def _order(statement: Statement) -> tuple[bool, bool, str]:
    module, is_from = statement
    return module.replace(" ", ".").partition(".")[0] not in sys.stdlib_module_names, is_from, module
