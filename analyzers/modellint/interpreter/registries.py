"""Tables that decorators of the same file fill, such as `@register("gelu")`.

Globals are evaluated on demand and in any order, so such a table is built in one go when it is first read.
"""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from modellint.syntax import Piece, Source

_DECORATOR = re.compile(r"^@(\w+)(\.?)", re.MULTILINE)
_REGISTRATION = re.compile(r"""[\w.]*register\w*\(\s*['"][^'"]*['"],\s*(\w+)""")
_FILLED = re.compile(r"(?<![\w.])(\w+)(?:\[[^\n]*\] *=(?!=)|\.(?:append|add|setdefault|update)\()")


class Registries:
    def __init__(self, source: Source | None) -> None:
        self._source = source

    @cached_property
    def _filled_by(self) -> dict[str, set[str]]:
        """The tables that each decorator name fills."""
        if self._source is None:
            return {}
        bindings = self._source.bindings
        assigned = {name for name, pieces in bindings.items() if pieces[0].kind == "other"}
        tables: dict[str, set[str]] = {}
        for name, dot in set(_DECORATOR.findall(self._source.text)):
            if name in assigned and dot:
                tables[name] = {name}
            elif name in bindings and bindings[name][0].kind == "def":
                tables[name] = assigned.intersection(_FILLED.findall(bindings[name][0].code))
        return {name: filled for name, filled in tables.items() if filled}

    @cached_property
    def calls(self) -> list[Piece]:
        """Statements such as `register_block("name", Block)`, which fill another file's table on import."""
        source = self._source
        pieces = [piece for piece in source.pieces if piece.kind == "other"] if source else []
        return [piece for piece in pieces if _registers_on_import(piece)]

    def registers(self, decorator: ast.expr, piece: Piece) -> bool:
        return piece.parent is None and piece.kind != "other" and _root(decorator) in self._filled_by

    def is_table(self, name: str) -> bool:
        return any(name in tables for tables in self._filled_by.values())

    def entries(self, table: str) -> list[tuple[Piece, ast.expr]]:
        """Each definition that goes into the table, with the decorator that puts it there."""
        names = {name for name, tables in self._filled_by.items() if table in tables}
        if not names or self._source is None:
            return []
        return [
            (piece, decorator)
            for piece in self._source.pieces
            if piece.kind in ("def", "class") and any(name in names for name, _ in _DECORATOR.findall(piece.text))
            for definition in piece.tree()
            for decorator in getattr(definition, "decorator_list", ())
            if _root(decorator) in names
        ]


def _registers_on_import(piece: Piece) -> bool:
    match = _REGISTRATION.match(piece.text)
    return match[1] in piece.source.bindings if match else piece.text.startswith("copyreg.pickle(")


def _root(node: ast.expr) -> str:
    while isinstance(node, (ast.Call, ast.Attribute)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
