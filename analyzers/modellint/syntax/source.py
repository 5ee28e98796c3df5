"""A file's text, and the pieces that it is parsed in."""

import ast
import warnings
from collections.abc import Iterator
from functools import cached_property

from modellint.findings import Location, Position
from modellint.syntax import names, scanner, trees, validity
from modellint.syntax.index import Bindings, Index
from modellint.syntax.nodes import dotted, uses
from modellint.text import lexer
from modellint.text.lines import LINE_END, Lines

_MAX_CLASS_NESTING = 100


class Source:
    """`text` has no byte order mark and keeps its line ends. Everything else is worked out on first use."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        line_end = LINE_END.search(text)
        self.newline = line_end[0] if line_end else "\n"
        trees.revise(path, text)

    @cached_property
    def skeleton(self) -> str:
        """The text with strings and comments blanked, and offsets kept."""
        return lexer.skeleton(self.text)

    @cached_property
    def pieces(self) -> list["Piece"]:
        """The top-level statements."""
        return [Piece(self, found, None) for found in scanner.statements(self.skeleton, 0, len(self.text), "")]

    @cached_property
    def bindings(self) -> Bindings:
        return Bindings(self.pieces)

    @cached_property
    def index(self) -> Index:
        return Index(self)

    @property
    def stars(self) -> list["Piece"]:
        return self.index.stars

    @property
    def imports(self) -> list[names.Import]:
        return self.index.imports

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    def problems(self) -> list[tuple["Piece", trees.Problem]]:
        """Each piece that is broken or over the limits, at any depth."""
        found = []
        pending = [(piece, 0) for piece in reversed(self.pieces)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python's parser warns about invalid escapes.
            while pending:
                piece, depth = pending.pop()
                if depth > _MAX_CLASS_NESTING:
                    found.append((piece, trees.Problem("depth", f"more than {_MAX_CLASS_NESTING} classes deep", 0)))
                    continue
                if problem := piece.check():
                    found.append((piece, problem))
                pending += ((member, depth + 1) for member in reversed(piece.members))
        return found

    def position(self, offset: int) -> Position:
        return self.lines.position(offset)

    def offset(self, position: Position) -> int:
        return self.lines.offset(position)

    def __repr__(self) -> str:
        return f"<Source {self.path}>"


class Piece:
    """One statement of a module or of a class body, in whole lines, with its decorators."""

    def __init__(self, source: Source, statement: scanner.Statement, parent: "Piece | None") -> None:
        self.source = source
        self.parent = parent
        self.start, self.end, self.kind, self.name, self._keyword = statement
        self._parsed: trees.Parsed | None = None

    @cached_property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def skeleton(self) -> str:
        return self.source.skeleton[self.start : self.end]

    @cached_property
    def members(self) -> list["Piece"]:
        """For a class, the statements of its body."""
        if self.kind != "class":
            return []
        return [Piece(self.source, found, self) for found in scanner.body(self.source.skeleton, self._body, self.end)]

    @cached_property
    def bindings(self) -> Bindings:
        """For a class, those of its members."""
        return Bindings(self.members)

    @cached_property
    def bound(self) -> dict[str, bool]:
        """The names that it may change in its own scope: True if rebound, False if only mutated."""
        if self.name:
            return {self.name: True}
        if self.problem:
            skeleton = self.skeleton
            return names.guessed(skeleton[line.start : line.end].strip() for line in lexer.logical_lines(self.text))
        return names.bound(self.tree(), walrus=":=" in self.text)

    @cached_property
    def decorators(self) -> list[str]:
        """`table.register` for `@table.register("name")`, outermost first. The body is not parsed for this."""
        if "@" not in (above := self.source.text[self.start : self._keyword]) or not self.name:
            return []
        found = trees.parse(above + "def _(): pass\n", indented=self.is_indented).statements
        nodes = [node for definition in found for node in getattr(definition, "decorator_list", ())]
        return [dotted(node.func if isinstance(node, ast.Call) else node) for node in nodes]

    @cached_property
    def references(self) -> names.References:
        """For a class, those of its members too."""
        return names.References(node for piece in self._parts("") for node in piece.tree())

    def uses(self, name: str) -> bool:
        """Whether it or a member has the variable `x`, the chain `self.x`, or the attribute `.x` of anything."""
        return any(uses(piece.tree(), name) for piece in self._parts(name.rpartition(".")[2]))

    def _parts(self, word: str) -> Iterator["Piece"]:
        """Itself and its members at any depth, if their text holds `word`."""
        pending = [self]
        while pending:
            if word in (piece := pending.pop()).text:
                yield piece
                pending += piece.members[::-1]

    @cached_property
    def _body(self) -> int:
        return scanner.header_end(self.source.skeleton, self._keyword, self.end)

    @property
    def own_text(self) -> str:
        """What is parsed for this piece: for a class, only the header."""
        if self.kind != "class":
            return self.text
        header = self.source.text[self.start : self._body]
        return header + "..." if self.members and header.endswith(":") else header

    @property
    def is_indented(self) -> bool:
        return self.parent is not None and self.source.skeleton[self.start] in " \t\f"

    def tree(self) -> list[ast.stmt]:
        """The lowered statements, or nothing when there is a `problem`. A class comes without its body.

        Offsets count characters from `start`. Pieces with equal text share their nodes, so never change one.
        """
        return (self._parsed or self._parse()).statements

    @property
    def problem(self) -> trees.Problem | None:
        return (self._parsed or self._parse()).problem

    def check(self) -> trees.Problem | None:
        """As `problem`, for a piece whose tree may never be needed: several times cheaper, and better worded."""
        if self._parsed and not self._parsed.problem:
            return None
        return validity.check(self.own_text, self.is_indented)

    def _parse(self) -> trees.Parsed:
        parsed = trees.parse(self.own_text, indented=self.is_indented, path=self.source.path)
        header = parsed.statements[0] if self.kind == "class" and parsed.statements else None
        if isinstance(header, ast.ClassDef):
            whole = ast.ClassDef(header.name, header.bases, header.keywords, [], header.decorator_list)
            whole.col_offset = header.col_offset
            whole.end_col_offset = len(self.skeleton.rstrip())
            parsed = trees.Parsed([whole])
        self._parsed = parsed
        return parsed

    def location(self, node: ast.AST) -> Location:
        start, end = _span(node)
        source = self.source
        return Location(source.path, source.position(self.start + start), source.position(self.start + end))

    def margin(self, node: ast.AST) -> str:
        """What stands before the node on its line."""
        return self.source.lines.before(self.start + _span(node)[0])

    def text_of(self, node: ast.AST) -> str:
        start, end = _span(node)
        return self.source.text[self.start + start : self.start + end]

    def __repr__(self) -> str:
        return f"<Piece {self.kind} {self.name} at {self.source.path}:{self.source.position(self.start).row}>"


def _span(node: ast.AST) -> tuple[int, int]:
    return node.col_offset, node.end_col_offset  # type: ignore[attr-defined]
