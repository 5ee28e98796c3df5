"""Lower the patterns of a `match` statement."""

import ast
from collections.abc import Sequence
from typing import Any

import libcst as cst

from modellint.syntax.expressions import ExpressionLowering


class PatternLowering(ExpressionLowering):
    def pattern(self, node: Any) -> ast.pattern:
        # A value pattern shares its parentheses with its expression.
        if isinstance(node, cst.MatchValue | cst.MatchSingleton):
            value: Any = self.expression(node.value)
            kind = ast.MatchValue(value) if isinstance(node, cst.MatchValue) else ast.MatchSingleton(value.value)
            return self.span(kind, value.col_offset)
        if not getattr(node, "lpar", None):
            return self._bare_pattern(node)
        start = self.open(node)
        return self.close(node, self._bare_pattern(node), start)

    def _bare_pattern(self, node: Any) -> ast.pattern:
        if isinstance(node, cst.MatchOr):
            choices = [self.pattern(element.pattern) for element in node.patterns]
            return self.span(ast.MatchOr(choices), choices[0].col_offset)
        if isinstance(node, cst.MatchStar):
            start = self.token("*")
            return self.span(ast.MatchStar(self._capture(node.name)), start)
        if isinstance(node, cst.MatchAs):
            if node.pattern is None:
                name = self._capture(node.name)
                return self.span(ast.MatchAs(None, name), self.cursor - len(name or "_"))
            inner = self.pattern(node.pattern)
            self.token("as")
            return self.span(ast.MatchAs(inner, self._capture(node.name)), inner.col_offset)
        if isinstance(node, cst.MatchMapping):
            return self._mapping(node)
        if isinstance(node, cst.MatchClass):
            return self._instance(node)
        bracket = self.token("[") if getattr(node, "lbracket", None) else None
        items = self._items(node.patterns)
        if bracket is None:
            return self.span(ast.MatchSequence(items), items[0].col_offset if items else 0)
        self.token("]")
        return self.span(ast.MatchSequence(items), bracket)

    def _capture(self, name: cst.Name | None) -> str | None:
        self.token(name.value if name else "_")
        return name.value if name and name.value != "_" else None

    def _items(self, nodes: Sequence[Any]) -> list[ast.pattern]:
        return [self.pattern(node if isinstance(node, cst.MatchStar) else node.value) for node in nodes]

    def _mapping(self, node: cst.MatchMapping) -> ast.pattern:
        start = self.token("{")
        pairs = [(self.expression(element.key), self.pattern(element.pattern)) for element in node.elements]
        rest = self._capture(node.rest) if node.rest else None
        self.token("}")
        return self.span(ast.MatchMapping([key for key, _ in pairs], [value for _, value in pairs], rest), start)

    def _instance(self, node: cst.MatchClass) -> ast.pattern:
        kind = self.expression(node.cls)
        self.token("(")
        positional = self._items(node.patterns)
        names, patterns = [], []
        for keyword in node.kwds:
            self.token(keyword.key.value)
            names.append(keyword.key.value)
            patterns.append(self.pattern(keyword.pattern))
        self.token(")")
        return self.span(ast.MatchClass(kind, positional, names, patterns), kind.col_offset)
