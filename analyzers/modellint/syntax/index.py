"""What a file defines, imports and refers to.

Answers come from trees, so comments, strings and formatting never change one. It is asked of thousands of files, so a
piece is parsed only when its text holds the name in question.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from modellint.syntax import names, trees
from modellint.syntax.nodes import dotted

if TYPE_CHECKING:
    from modellint.syntax.source import Piece, Source

_IMPORT = re.compile(r"import\b(?<!\wimport)[ \t]*(?:\([^()]*\)|[^\n;]*)")
_FROM = re.compile(r"\bfrom\b[\w. \t]*\Z")


class Bindings(Mapping[str, list["Piece"]]):
    """For each name, in order, the pieces that may bind or mutate it. One name costs less than listing all."""

    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces
        self._found: dict[str, list[Piece]] = {}
        self._candidates: dict[str, list[Piece]] = {}
        for piece in pieces:
            for word in (piece.name,) if piece.name else set(names.WORD.findall(piece.skeleton)):
                self._candidates.setdefault(word, []).append(piece)

    def of(self, name: str) -> list[Piece]:
        if name in self._candidates:
            self._found[name] = [piece for piece in self._candidates[name] if name in piece.bound]
            del self._candidates[name]
        return self._found.get(name, [])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self.of(name))

    def __getitem__(self, name: str) -> list[Piece]:
        if pieces := self.of(name):
            return pieces
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter({name: None for piece in self._pieces for name in piece.bound if name != names.STAR})

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Index:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def definitions(self) -> list[Piece]:
        """The top-level functions and classes, each class followed by those in its body."""
        found, pending = [], self._source.pieces[::-1]
        while pending:
            if (piece := pending.pop()).name:
                found.append(piece)
                pending += piece.members[::-1]
        return found

    def decorated(self, name: str = "") -> list[Piece]:
        """The definitions with a decorator that has `name` in it, as `table.register` has both words. Else any."""
        pieces = self.definitions if name in self._source.text and "@" in self._source.text else []
        return [piece for piece in pieces if any(not name or f".{name}." in f".{own}." for own in piece.decorators)]

    def users(self, name: str) -> list[Piece]:
        """The top-level pieces for which `piece.uses(name)` holds."""
        return [piece for piece in self._holding(name) if piece.uses(name)]

    def callers(self, name: str) -> list[Piece]:
        """The top-level pieces that call `name(...)` or `anything.name(...)`."""
        return [piece for piece in self._holding(name) if name in piece.references.callees]

    def _holding(self, name: str) -> list[Piece]:
        last = name.rpartition(".")[2]
        return [piece for piece in self._source.pieces if last in piece.text] if last in self._source.text else []

    @cached_property
    def _import_nodes(self) -> list[ast.stmt]:
        """Each import statement is cut out and parsed alone, so it is found in a broken function too."""
        skeleton, found = self._source.skeleton, []
        for match in _IMPORT.finditer(skeleton):
            lowest = max(match.start() - 500, 0)
            origin = _FROM.search(skeleton, skeleton.rfind("\n", lowest, match.start()) + 1 or lowest, match.start())
            text = skeleton[(origin or match).start() : match.end()]
            found += trees.parse(text.rstrip() + "\n").statements
        return found

    @cached_property
    def imports(self) -> list[names.Import]:
        """Every import in the file, those inside functions too."""
        found = []
        for node in self._import_nodes:
            if isinstance(node, ast.ImportFrom):
                found.append(names.Import(node.module or "", node.level, tuple(alias.name for alias in node.names)))
            elif isinstance(node, ast.Import):
                found += [names.Import(alias.name, 0, ()) for alias in node.names]
        return found

    @cached_property
    def stars(self) -> list[Piece]:
        """The top-level pieces that hold `from module import *`."""
        skeleton, pieces = self._source.skeleton, self._source.pieces
        places = (match.start() for match in re.finditer(r"import\s*\*", skeleton))
        candidates = {pieces[bisect_right(pieces, at, key=lambda piece: piece.start) - 1]: None for at in places}
        return [piece for piece in candidates if names.STAR in piece.bound]

    def origin(self, chain: str) -> str:
        """`torch.nn.functional.pad` for `F.pad`, by the last top-level import of `F`. Nothing if it is not imported."""
        first, dot, rest = chain.partition(".")
        for piece in reversed(self._source.bindings.get(first, [])):
            for node in reversed(piece.references.imports) if not piece.name else ():
                if origin := names.imported(node).get(first):
                    return origin + dot + rest
            if piece.bound[first]:
                break
        return ""

    @cached_property
    def exports(self) -> frozenset[str] | None:
        """`__all__`, if it is written out as lists of strings and nothing else in the file touches it."""
        found: list[ast.expr] = []
        for node in (node for piece in self.users("__all__") for node in piece.tree()):
            match node:
                case ast.Assign([target], ast.List(items) | ast.Tuple(items)) if dotted(target) == "__all__":
                    found = list(items)
                case ast.AnnAssign(ast.Name("__all__"), _, ast.List(items) | ast.Tuple(items)):
                    found = list(items)
                case ast.AugAssign(ast.Name("__all__"), ast.Add(), ast.List(items) | ast.Tuple(items)):
                    found += items
                case _:
                    return None
        listed = [item.value for item in found if isinstance(item, ast.Constant) and isinstance(item.value, str)]
        pieces = self._source.bindings.get("__all__", [])
        is_known = pieces and all(piece.uses("__all__") for piece in pieces) and len(listed) == len(found)
        return frozenset(listed) if is_known else None
