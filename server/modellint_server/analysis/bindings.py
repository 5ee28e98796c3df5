"""Shapes are recorded where a name is bound. This finds the bindings that each use of a name can see."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from modellint.findings import Position
from modellint.text.lines import Lines

_RESHAPES_IN_PLACE = ("squeeze_", "unsqueeze_", "transpose_", "t_", "resize_", "resize_as_")
_Scope = dict[str, frozenset[ast.AST]]


def uses(text: str) -> Iterator[tuple[str, Position, set[Position]]]:
    """Each name that is read, where, and where it may have been bound. Nothing, if the text does not parse."""
    reader, lines = _Reader(), Lines(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            reader.visit(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return

    def position(node: ast.AST) -> Position:
        row, offset = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        return Position(row, len(lines.line(row).encode()[:offset].decode()) + 1)

    for name, bindings in reader.seen.items():
        yield name.id, position(name), set(map(position, bindings))


class _Reader(ast.NodeVisitor):
    """Visits in the order of execution. A name from an outer scope has no known binding."""

    def __init__(self) -> None:
        self.seen: dict[ast.Name, frozenset[ast.AST]] = {}
        self._scope: _Scope = {}
        self._is_repeating = False

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._scope[node.id] = frozenset([node])
        elif node.id in self._scope:
            self.seen[node] = self.seen.get(node, frozenset()) | self._scope[node.id]

    def visit_arg(self, node: ast.arg) -> None:
        self._scope[node.arg] = frozenset([node])

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _RESHAPES_IN_PLACE:
                self._scope[name] = frozenset([node])

    def generic_visit(self, node: ast.AST) -> None:
        outer = self._scope
        if isinstance(node, ast.Assign):
            self._each([node.value, *node.targets])
        elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.NamedExpr)):
            self._each([node.value, node.target] if node.value else [])
        elif isinstance(node, ast.If):
            self.visit(node.test)
            self._either(node.body, node.orelse)
        elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            self._loop(node)
        elif isinstance(node, ast.Try):
            self._either([*node.body, *node.orelse], *(handler.body for handler in node.handlers))
            self._each(node.finalbody)
        elif isinstance(node, ast.Match):
            self.visit(node.subject)
            self._either([], *(case.body for case in node.cases))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)):
            self._scope = {}
            super().generic_visit(node)
            self._scope = outer
        elif isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)):
            self._scope = dict(outer)
            self._each([part for one in node.generators for part in (one.iter, one.target, *one.ifs)])
            self._each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
            self._scope = outer
        else:
            super().generic_visit(node)

    def _each(self, nodes: Sequence[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def _either(self, *ways: Sequence[ast.AST]) -> None:
        before, after = self._scope, _Scope()
        for way in ways:
            self._scope = dict(before)
            self._each(way)
            if not (way and isinstance(way[-1], (ast.Return, ast.Raise))):
                after |= {name: bindings | after.get(name, bindings) for name, bindings in self._scope.items()}
        self._scope = after

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        """Twice, for what one round leaves to the next. The second round of the outermost loop serves all inside."""
        self._each([] if isinstance(node, ast.While) else [node.iter])
        body = [node.test if isinstance(node, ast.While) else node.target, *node.body]
        is_inner, self._is_repeating = self._is_repeating, True
        for _ in range(1 if is_inner else 2):
            self._either([], body)
        self._is_repeating = is_inner
        self._each(node.orelse)
