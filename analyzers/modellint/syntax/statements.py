"""Lower libcst statements to `ast` nodes. Syntax newer than Python 3.11 becomes the nearest older node."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from modellint.syntax import operators
from modellint.syntax.nodes import without_docstring
from modellint.syntax.patterns import PatternLowering


class StatementLowering(PatternLowering):
    def piece(self, nodes: Sequence[Any]) -> list[ast.stmt]:
        """A piece that is only a string may be the docstring of its class or module."""
        return without_docstring(self._statements(nodes))

    def _statements(self, nodes: Sequence[Any]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for node in nodes:
            if type(node) is cst.SimpleStatementLine:
                lowered += [_LOWER[type(small)](self, small) for small in node.body]
            else:
                lowered.append(_LOWER[type(node)](self, node))
        return lowered

    def _block(self, node: Any) -> list[ast.stmt]:
        self.token(":")
        return self._statements(node.body)

    def _clause(self, keyword: str, node: cst.Else | cst.Finally | None) -> list[ast.stmt]:
        if node is None:
            return []
        self.token(keyword)
        return self._block(node.body)

    def _keyword(self, keyword: str, node: cst.FunctionDef | cst.For | cst.With) -> int:
        start = self.token("async" if node.asynchronous else keyword)
        if node.asynchronous:
            self.token(keyword)
        return start

    def _skip_type_parameters(self, node: cst.TypeParameters | None) -> None:
        if node is None:
            return
        self.token("[")
        for parameter in node.params:
            self.token(parameter.param.name.value)
            self.optional(getattr(parameter.param, "bound", None))
            self.optional(parameter.default)
        self.token("]")

    def function(self, node: cst.FunctionDef) -> ast.stmt:
        decorators = [self.after("@", decorator.decorator) for decorator in node.decorators]
        start = self._keyword("def", node)
        self.token(node.name.value)
        self._skip_type_parameters(node.type_parameters)
        self.token("(")
        parameters = self.parameters(node.params)
        self.token(")")
        returns = self.after("->", node.returns.annotation) if node.returns else None
        body = without_docstring(self._block(node.body))
        kind = ast.AsyncFunctionDef if node.asynchronous else ast.FunctionDef
        return self.span(kind(node.name.value, parameters, body, decorators, returns), start)

    def class_(self, node: cst.ClassDef) -> ast.stmt:
        decorators = [self.after("@", decorator.decorator) for decorator in node.decorators]
        start = self.token("class")
        self.token(node.name.value)
        self._skip_type_parameters(node.type_parameters)
        if isinstance(node.lpar, cst.LeftParen):
            self.token("(")
        bases, keywords = self.arguments([*node.bases, *node.keywords])
        body = without_docstring(self._block(node.body))
        return self.span(ast.ClassDef(node.name.value, bases, keywords, body, decorators), start)

    def if_(self, node: cst.If, keyword: str = "if") -> ast.stmt:
        start = self.token(keyword)
        test, body = self.expression(node.test), self._block(node.body)
        other = (
            [self.if_(node.orelse, "elif")] if isinstance(node.orelse, cst.If) else self._clause("else", node.orelse)
        )
        return self.span(ast.If(test, body, other), start)

    def for_(self, node: cst.For) -> ast.stmt:
        start = self._keyword("for", node)
        target, iterable = self.expression(node.target), self.after("in", node.iter)
        kind = ast.AsyncFor if node.asynchronous else ast.For
        return self.span(kind(target, iterable, self._block(node.body), self._clause("else", node.orelse)), start)

    def while_(self, node: cst.While) -> ast.stmt:
        start = self.token("while")
        test = self.expression(node.test)
        return self.span(ast.While(test, self._block(node.body), self._clause("else", node.orelse)), start)

    def with_(self, node: cst.With) -> ast.stmt:
        start = self._keyword("with", node)
        if isinstance(node.lpar, cst.LeftParen):
            self.token("(")
        items = [
            ast.withitem(self.expression(item.item), self.after("as", item.asname.name) if item.asname else None)
            for item in node.items
        ]
        kind = ast.AsyncWith if node.asynchronous else ast.With
        return self.span(kind(items, self._block(node.body)), start)

    def try_(self, node: cst.Try | cst.TryStar) -> ast.stmt:
        start = self.token("try")
        body = self._block(node.body)
        handlers = [self._handler(handler) for handler in node.handlers]
        other, final = self._clause("else", node.orelse), self._clause("finally", node.finalbody)
        return self.span(ast.Try(body, handlers, other, final), start)

    def _handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> ast.ExceptHandler:
        start = self.token("except")
        kind, name = self.optional(node.type), self._as_name(node.name)
        return self.span(ast.ExceptHandler(kind, name, self._block(node.body)), start)

    def _as_name(self, node: Any) -> str | None:
        if node is None:
            return None
        self.token("as")
        return self._dotted(node.name)[0]

    def match(self, node: cst.Match) -> ast.stmt:
        start = self.token("match")
        subject = self.expression(node.subject)
        cases = []
        for case in node.cases:
            self.token("case")
            pattern = self.pattern(case.pattern)
            guard = self.after("if", case.guard) if case.guard else None
            cases.append(ast.match_case(pattern, guard, self._block(case.body)))
        return self.span(ast.Match(subject, cases), start)

    def expression_statement(self, node: cst.Expr) -> ast.stmt:
        value = self.expression(node.value)
        return self.span(ast.Expr(value), value.col_offset)

    def assign(self, node: cst.Assign) -> ast.stmt:
        targets = [self.expression(target.target) for target in node.targets]
        return self.span(ast.Assign(targets, self.expression(node.value)), targets[0].col_offset)

    def annotated_assign(self, node: cst.AnnAssign) -> ast.stmt:
        target: Any = self.expression(node.target)
        annotation = self.after(":", node.annotation.annotation)
        simple = int(isinstance(target, ast.Name) and not node.target.lpar)
        return self.span(ast.AnnAssign(target, annotation, self.optional(node.value), simple), target.col_offset)

    def augmented_assign(self, node: cst.AugAssign) -> ast.stmt:
        target: Any = self.expression(node.target)
        operator = operators.AUGMENTED[type(node.operator)]
        return self.span(ast.AugAssign(target, operator, self.after("=", node.value)), target.col_offset)

    def return_(self, node: cst.Return) -> ast.stmt:
        start = self.token("return")
        return self.span(ast.Return(self.optional(node.value)), start)

    def raise_(self, node: cst.Raise) -> ast.stmt:
        start = self.token("raise")
        error = self.optional(node.exc)
        return self.span(ast.Raise(error, self.after("from", node.cause.item) if node.cause else None), start)

    def assert_(self, node: cst.Assert) -> ast.stmt:
        start = self.token("assert")
        return self.span(ast.Assert(self.expression(node.test), self.optional(node.msg)), start)

    def delete(self, node: cst.Del) -> ast.stmt:
        start = self.token("del")
        target = self.expression(node.target)
        targets = target.elts if isinstance(target, ast.Tuple) and not node.target.lpar else [target]
        return self.span(ast.Delete(targets), start)

    def declaration(self, node: cst.Global | cst.Nonlocal) -> ast.stmt:
        is_global = isinstance(node, cst.Global)
        start = self.token("global" if is_global else "nonlocal")
        names = [self._dotted(item.name)[0] for item in node.names]
        return self.span(ast.Global(names) if is_global else ast.Nonlocal(names), start)

    def import_(self, node: cst.Import | cst.LazyImport) -> ast.stmt:
        start = self._import_start(node, "import")
        return self.span(ast.Import([self._alias(alias) for alias in node.names]), start)

    def import_from(self, node: cst.ImportFrom | cst.LazyImportFrom) -> ast.stmt:
        start = self._import_start(node, "from")
        module = self._dotted(node.module)[0] if node.module else None
        self.token("import")
        if isinstance(node.names, cst.ImportStar):
            names = [self.span(ast.alias("*", None), self.token("*"))]
        else:
            names = [self._alias(alias) for alias in node.names]
        if node.rpar:
            self.token(")")
        return self.span(ast.ImportFrom(module, names, len(node.relative)), start)

    def _import_start(self, node: Any, keyword: str) -> int:
        if not isinstance(node, cst.LazyImport | cst.LazyImportFrom):
            return self.token(keyword)
        start = self.token("lazy")
        self.token(keyword)
        return start

    def _alias(self, node: cst.ImportAlias) -> ast.alias:
        name, start = self._dotted(node.name)
        return self.span(ast.alias(name, self._as_name(node.asname)), start)

    def _dotted(self, node: Any) -> tuple[str, int]:
        if isinstance(node, cst.Name):
            return node.value, self.token(node.value)
        parent, start = self._dotted(node.value)
        self.token(node.attr.value)
        return f"{parent}.{node.attr.value}", start

    def type_alias(self, node: cst.TypeAlias) -> ast.stmt:
        start = self.token("type")
        target = self.expression(node.name)
        self._skip_type_parameters(node.type_parameters)
        return self.span(ast.Assign([target], self.expression(node.value)), start)


def _bare(keyword: str, kind: type[ast.stmt]) -> Callable[[StatementLowering, Any], ast.stmt]:
    return lambda lowering, _: lowering.span(kind(), lowering.token(keyword))


_LOWER: dict[type, Callable[[StatementLowering, Any], ast.stmt]] = {
    cst.FunctionDef: StatementLowering.function,
    cst.ClassDef: StatementLowering.class_,
    cst.If: StatementLowering.if_,
    cst.For: StatementLowering.for_,
    cst.While: StatementLowering.while_,
    cst.With: StatementLowering.with_,
    cst.Try: StatementLowering.try_,
    cst.TryStar: StatementLowering.try_,
    cst.Match: StatementLowering.match,
    cst.Expr: StatementLowering.expression_statement,
    cst.Assign: StatementLowering.assign,
    cst.AnnAssign: StatementLowering.annotated_assign,
    cst.AugAssign: StatementLowering.augmented_assign,
    cst.Return: StatementLowering.return_,
    cst.Raise: StatementLowering.raise_,
    cst.Assert: StatementLowering.assert_,
    cst.Del: StatementLowering.delete,
    cst.Global: StatementLowering.declaration,
    cst.Nonlocal: StatementLowering.declaration,
    cst.Import: StatementLowering.import_,
    cst.LazyImport: StatementLowering.import_,
    cst.ImportFrom: StatementLowering.import_from,
    cst.LazyImportFrom: StatementLowering.import_from,
    cst.TypeAlias: StatementLowering.type_alias,
    cst.Pass: _bare("pass", ast.Pass),
    cst.Break: _bare("break", ast.Break),
    cst.Continue: _bare("continue", ast.Continue),
}
