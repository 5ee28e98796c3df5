"""Where and under what assumptions something happened."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from modellint.findings import Location
    from modellint.interpreter.functions import Function
    from modellint.interpreter.machine import Outcome
    from modellint.interpreter.values import Value
    from modellint.interpreter.world import Namespace
    from modellint.syntax import Piece

Variables = dict[str, "Value"]
_HEADING = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")


class Frame:
    """One running function, or one statement of a module or class body."""

    __slots__ = (
        "call", "caller", "closure", "function", "left", "namespace", "outer", "piece", "receiver", "returns", "vars",
        "yields",
    )  # fmt: skip

    def __init__(
        self,
        namespace: Namespace,
        piece: Piece,
        variables: Variables,
        closure: tuple[Variables, ...] = (),
        function: Function | None = None,
        caller: Frame | None = None,
        call: ast.AST | None = None,
    ) -> None:
        self.namespace = namespace
        self.piece = piece
        self.vars = variables
        self.closure = closure
        self.function = function
        self.caller = caller
        self.call = call
        self.receiver: Value | None = None
        """The first argument of a method."""
        self.returns: list[tuple[Value, Where]] = []
        self.left: tuple[Outcome, ...] = ()
        """The ways that took a `continue` or `break` while others went on."""
        self.yields: Value | None = None
        self.outer: dict[str, Variables] | None = None
        """Where each `global` or `nonlocal` name lives."""

    @property
    def name(self) -> str:
        return self.function.qualname if self.function else "<module>"


class Where:
    """A node at one moment: its call stack, the open assumptions and the active `with` blocks."""

    __slots__ = ("conditions", "frame", "node", "scopes")

    def __init__(
        self, frame: Frame, node: ast.AST, conditions: tuple[Condition, ...] = (), scopes: tuple[str, ...] = ()
    ) -> None:
        self.frame = frame
        self.node = node
        self.conditions = conditions
        self.scopes = scopes

    @property
    def piece(self) -> Piece:
        return self.frame.piece

    @property
    def path(self) -> str:
        return self.frame.piece.source.path

    @property
    def text(self) -> str:
        """The node's source on one line."""
        return " ".join(self.piece.text_of(self.node).split())

    def location(self) -> Location:
        return self.piece.location(self.node)

    def at(self, node: ast.AST) -> Where:
        """The same moment, at another node of the same piece."""
        return Where(self.frame, node, self.conditions, self.scopes)

    def enclosing(self) -> list[ast.AST]:
        """The nodes of its piece that hold this one, innermost first."""
        return list(_enclosing(tuple(self.piece.tree()), self.node))

    def statement(self) -> ast.AST:
        """The innermost statement that is or holds this node."""
        return next((node for node in (self.node, *self.enclosing()) if isinstance(node, ast.stmt)), self.node)

    def heading(self) -> Where:
        """For a `def` or `class`, only its name."""
        if not isinstance(self.node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            return self
        match = _HEADING.match(self.piece.text, self.node.col_offset)
        return self.at(spanning(*match.span(1))) if match else self

    def callers(self) -> Iterator[Where]:
        """The calls that lead here, innermost first."""
        frame = self.frame
        while frame.caller is not None and frame.call is not None:
            yield Where(frame.caller, frame.call, self.conditions, self.scopes)
            frame = frame.caller


class Condition(NamedTuple):
    """An assumption that the code leaves open: `subject` has this truth value."""

    where: Where
    subject: Value
    holds: bool
    note: str = ""
    """The wording, when the node's own text is not it."""

    def describe(self) -> str:
        return self.note or f"`{shorten(self.where.text)}` is {'true' if self.holds else 'false'}"


Conditions = tuple[Condition, ...]


@lru_cache(maxsize=256)
def _enclosing(tree: tuple[ast.stmt, ...], inner: ast.AST) -> tuple[ast.AST, ...]:
    start, end = span(inner)
    found: list[ast.AST] = []
    candidates: list[ast.AST] = list(tree)
    while candidates:
        node = candidates.pop()
        if not hasattr(node, "col_offset"):
            candidates += ast.iter_child_nodes(node)
        elif node is not inner and span(node)[0] <= start and end <= span(node)[1]:
            found.append(node)
            candidates = list(ast.iter_child_nodes(node))
    return tuple(found[::-1])


def span(node: ast.AST) -> tuple[int, int]:
    """Offsets within the node's piece."""
    return node.col_offset, node.end_col_offset  # type: ignore[attr-defined]


def spanning(start: int, end: int) -> ast.AST:
    """A stand-in node for a range of a piece."""
    return ast.Pass(col_offset=start, end_col_offset=end)


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
