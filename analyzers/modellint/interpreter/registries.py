"""Tables that decorators of the same file fill, such as `@register("gelu")`.

Globals are evaluated on demand and in any order, so such a table is built in one go when it is first read.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from modellint.interpreter.conventions import Convention
from modellint.syntax.nodes import dotted, root_name, walk

if TYPE_CHECKING:
    from modellint.syntax import Piece, Source


class Registries:
    def __init__(self, source: Source | None) -> None:
        self._source = source

    @cached_property
    def _decorated(self) -> list[Piece]:
        """The top-level definitions, and the classes that another class gathers."""
        pieces = list(self._source.pieces) if self._source else []
        for piece in pieces:
            if piece.kind == "class" and "@" in piece.skeleton and piece.skeleton.count("class ") > 1:  # Saves parsing.
                pieces += [member for member in piece.members if member.kind == "class"]
        return [piece for piece in pieces if piece.decorators]

    @cached_property
    def _filled_by(self) -> dict[str, set[str]]:
        """The tables that each decorator name fills."""
        tables: dict[str, set[str]] = {}
        for chain in {chain for piece in self._decorated for chain in piece.decorators}:
            name, dot, _ = chain.partition(".")
            if dot and (piece := self._defined_by(name, "other")):
                is_imported = piece.source.index.origin(name)  # Such as under `try`.
                tables[name] = set() if is_imported else {name}
            elif function := self._defined_by(name, "def"):
                outer = {used.partition(".")[0] for used in function.references.globals}
                tables[name] = {one for one in outer.intersection(_filled(function)) if self._defined_by(one, "other")}
        return {name: filled for name, filled in tables.items() if filled}

    def _defined_by(self, name: str, kind: str) -> Piece | None:
        pieces = self._source.bindings.get(name) if self._source else None
        return pieces[0] if pieces and pieces[0].kind == kind else None

    @cached_property
    def calls(self) -> list[Piece]:
        """Statements such as `register_block("name", Block)`, which fill another file's table on import."""
        pieces = self._source.pieces if self._source else []
        return [piece for piece in pieces if piece.kind == "other" and _registers_on_import(piece)]

    @cached_property
    def tables(self) -> set[str]:
        return {table for tables in self._filled_by.values() for table in tables}

    def registers(self, decorator: ast.expr, piece: Piece) -> bool:
        return root_name(decorator) in self._filled_by and piece in self._decorated

    def entries(self, table: str) -> list[tuple[Piece, ast.expr]]:
        """Each definition that goes into the table, with the decorator that puts it there."""
        if not self._defined_by(table, "other") or table not in self.tables:
            return []
        names = {name for name, tables in self._filled_by.items() if table in tables}
        return [
            (piece, decorator)
            for piece in self._decorated
            if any(chain.partition(".")[0] in names for chain in piece.decorators)
            for definition in piece.tree()
            for decorator in getattr(definition, "decorator_list", ())
            if root_name(decorator) in names
        ]

    def fillers(self, table: str) -> list[str]:
        """The functions that put something into a variable of this module."""
        users = self._source.index.users(table) if self._source else []
        return [piece.name for piece in users if piece.kind == "def" and table in _filled(piece)]

    def loaders(self, table: str) -> list[Piece]:
        """Statements such as `_scan_configs()`, which fill a table of this module as it is imported."""
        return self._bare_calls.get(table, [])

    @cached_property
    def _bare_calls(self) -> dict[str, list[Piece]]:
        """The top-level calls of this module's functions, by the tables that each function fills."""
        found: dict[str, list[Piece]] = {}
        for piece in self._source.pieces if self._source else ():
            function = self.called_by(piece)
            for table in set(_filled(function)) if function else ():
                found.setdefault(table, []).append(piece)
        return found

    def called_by(self, piece: Piece) -> Piece | None:
        """The function of this module that a top-level statement is a call of."""
        if piece.kind != "other" or not piece.skeleton.partition("(")[0].rstrip().isidentifier():  # Saves parsing it.
            return None
        match piece.tree():
            case [ast.Expr(ast.Call(ast.Name(name))), *_]:
                return self._defined_by(name, "def")
        return None


def _filled(function: Piece) -> Iterator[str]:
    for node in walk(function.tree()):
        match node:
            case ast.Assign(targets):
                yield from (root_name(target) for target in targets if isinstance(target, ast.Subscript))
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "add" | "setdefault" | "update")):
                yield name


def _registers_on_import(piece: Piece) -> bool:
    if "register" not in piece.text and "pickle" not in piece.text:  # Saves parsing it.
        return False
    match piece.tree():
        case [ast.Expr(ast.Call(callee, [ast.Constant(str()), registered, *_]))]:
            return Convention.REGISTERS.fits(dotted(callee)) and root_name(registered) in piece.source.bindings
        case [ast.Expr(ast.Call(callee))]:
            return piece.source.index.origin(dotted(callee)) == "copyreg.pickle"
    return False
