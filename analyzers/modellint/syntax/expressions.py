"""Lower libcst expressions to `ast` nodes, and find their offsets in the same pass.

libcst's own positions cost five times the parse. Here a cursor moves through the skeleton instead, and
looks for each token in source order. Signs that cannot be taken for the start of an operand are not looked for.
"""

import ast
import warnings
from collections.abc import Callable, Sequence
from sys import intern
from typing import Any, TypeVar

import libcst as cst

from modellint.syntax import operators
from modellint.syntax.nodes import span_text_parts

Node = TypeVar("Node", bound=ast.expr | ast.stmt | ast.arg | ast.keyword | ast.excepthandler | ast.alias | ast.pattern)

_KEYWORD_CONSTANTS = {"None": None, "True": True, "False": False}
_CONVERSIONS = {None: -1, "s": ord("s"), "r": ord("r"), "a": ord("a")}


class ExpressionLowering:
    def __init__(self, text: str, skeleton: str) -> None:
        self.text = text
        self.find = skeleton.index
        self.cursor = 0

    def token(self, token: str) -> int:
        """Move past the next `token`, and return where it starts."""
        start = self.find(token, self.cursor)
        self.cursor = start + len(token)
        return start

    def span(self, node: Node, start: int) -> Node:
        """Mark `node` as reaching from `start` to the cursor."""
        node.col_offset = start
        node.end_col_offset = self.cursor
        return node

    def expression(self, node: Any) -> ast.expr:
        if not node.lpar:
            return _LOWER[type(node)](self, node)
        start = self.open(node)
        return self.close(node, _LOWER[type(node)](self, node), start)

    def open(self, node: Any) -> int:
        starts = [self.token("(") for _ in node.lpar]
        return starts[0]

    def close(self, node: Any, lowered: Node, start: int) -> Node:
        for _ in node.rpar:
            self.token(")")
        return self.span(lowered, start)

    def after(self, keyword: str, node: Any) -> ast.expr:
        self.token(keyword)
        return self.expression(node)

    def optional(self, node: Any) -> ast.expr | None:
        return None if node is None else self.expression(node)

    def name(self, node: cst.Name) -> ast.expr:
        value = node.value
        lowered = ast.Constant(_KEYWORD_CONSTANTS[value]) if value in _KEYWORD_CONSTANTS else ast.Name(intern(value))
        lowered.col_offset = start = self.find(value, self.cursor)
        lowered.end_col_offset = self.cursor = start + len(value)
        return lowered

    def attribute(self, node: cst.Attribute) -> ast.expr:
        value = self.expression(node.value)
        name = node.attr.value
        lowered = ast.Attribute(value, intern(name))
        lowered.col_offset = value.col_offset
        lowered.end_col_offset = self.cursor = self.find(name, self.cursor) + len(name)
        return lowered

    def call(self, node: cst.Call) -> ast.expr:
        function = self.expression(node.func)
        self.token("(")
        arguments, keywords = self.arguments(node.args)
        self.token(")")
        return self.span(ast.Call(function, arguments, keywords), function.col_offset)

    def arguments(self, nodes: Sequence[cst.Arg]) -> tuple[list[ast.expr], list[ast.keyword]]:
        arguments: list[ast.expr] = []
        keywords: list[ast.keyword] = []
        for node in nodes:
            if node.keyword is not None or node.star == "**":
                name = intern(node.keyword.value) if node.keyword else None
                start = self.token(name or "**")
                keywords.append(self.span(ast.keyword(name, self.expression(node.value)), start))
            else:
                arguments.append(self.starred(node) if node.star else self.expression(node.value))
        return arguments, keywords

    def starred(self, node: Any) -> ast.expr:
        start = self.token("*")
        return self.span(ast.Starred(self.expression(node.value)), start)

    def subscript(self, node: cst.Subscript) -> ast.expr:
        value = self.expression(node.value)
        self.token("[")
        items = [self._index(element.slice) for element in node.slice]
        index = items[0]
        comma = isinstance(node.slice[-1].comma, cst.Comma)
        if comma or len(items) > 1 or isinstance(index, ast.Starred):
            self.token("," * comma)
            index = self.span(ast.Tuple(items), index.col_offset)
        self.token("]")
        return self.span(ast.Subscript(value, index), value.col_offset)

    def _index(self, node: Any) -> ast.expr:
        if type(node) is cst.Index:
            return self.starred(node) if node.star else self.expression(node.value)
        lower = self.optional(node.lower)
        colon = self.token(":")
        upper = self.optional(node.upper)
        if type(node.second_colon) is cst.Colon:
            self.token(":")
        return self.span(ast.Slice(lower, upper, self.optional(node.step)), lower.col_offset if lower else colon)

    def number(self, node: cst.Integer | cst.Float | cst.Imaginary) -> ast.expr:
        text = node.value
        value: int | float | complex | None
        try:
            value = (
                int(text, 0) if type(node) is cst.Integer else float(text) if type(node) is cst.Float else complex(text)
            )
        except ValueError:  # More digits than Python converts.
            value = None
        return self.span(ast.Constant(value), self.token(text))

    def ellipsis(self, node: cst.Ellipsis) -> ast.expr:
        return self.span(ast.Constant(...), self.token("..."))

    def string(self, node: cst.SimpleString) -> ast.expr:
        literal = node.value
        start = self.text.index(literal, self._next_string(literal))
        self.cursor = start + len(literal)
        if literal[0] in "'\"" and "\\" not in literal and "\r" not in literal:
            quotes = 3 if literal[1] == literal[0] and len(literal) > 2 else 1
            return self.span(ast.Constant(literal[quotes:-quotes]), start)
        return self.span(ast.Constant(_evaluate(literal)), start)

    def _next_string(self, literal: str) -> int:
        """Where to look for a literal in the text, so that its twin in a comment is passed over."""
        if self.find == self.text.index:
            return self.cursor
        return self.find('"', self.cursor) - (len(literal) - len(literal.lstrip("rRbBuUfFtT")))

    def concatenation(self, node: cst.ConcatenatedString) -> ast.expr:
        parts: list[Any] = []
        rest: cst.BaseExpression = node
        while isinstance(rest, cst.ConcatenatedString):
            parts.append(self.expression(rest.left))
            rest = rest.right
        parts.append(self.expression(rest))
        start = parts[0].col_offset
        if all(isinstance(part, ast.Constant) for part in parts):
            if any(part.value is None for part in parts):
                return self.span(ast.Constant(None), start)
            return self.span(ast.Constant(parts[0].value[:0].join(part.value for part in parts)), start)
        values = [value for part in parts for value in (part.values if isinstance(part, ast.JoinedStr) else [part])]
        return self._joined(_join_constants(values), start)

    def format_string(self, node: Any) -> ast.expr:
        """Template strings too. The skeleton hides the fields, so here the cursor reads the text."""
        start = self.text.index(node.start, self._next_string(node.start))
        self.cursor = start + len(node.start)
        outside, self.find = self.find, self.text.index
        values = self._format_parts(node.parts, raw="r" in node.start.lower())
        self.token(node.end)
        self.find = outside
        return self._joined(values, start)

    def _joined(self, values: list[ast.expr], start: int) -> ast.expr:
        node = ast.JoinedStr(values)
        span_text_parts(node, start, self.cursor)
        return self.span(node, start)

    def _format_parts(self, parts: Sequence[Any], raw: bool) -> list[ast.expr]:
        values: list[ast.expr] = []
        for part in parts:
            if not hasattr(part, "expression"):
                self.token(part.value)
                values.append(ast.Constant(_format_text(part.value, raw)))
                continue
            start = self.token("{")
            value = self.expression(part.expression)
            conversion = _CONVERSIONS.get(part.conversion, -1)
            if part.equal is not None:
                self.token("=")
                while self.text[self.cursor].isspace():
                    self.cursor += 1
                values.append(ast.Constant(self.text[start + 1 : self.cursor]))
                if conversion < 0 and part.format_spec is None:
                    conversion = ord("r")
            specification = None
            if part.format_spec is not None:
                colon = self.token(":")
                specification = self._joined(self._format_parts(part.format_spec, raw), colon)
            self.token("}")
            values.append(self.span(ast.FormattedValue(value, conversion, specification), start))
        return _join_constants(values)

    def binary(self, node: cst.BinaryOperation) -> ast.expr:
        left = self.expression(node.left)
        token, operator = operators.BINARY[type(node.operator)]
        return self.span(ast.BinOp(left, operator, self.after(token, node.right)), left.col_offset)

    def unary(self, node: cst.UnaryOperation) -> ast.expr:
        token, operator = operators.UNARY[type(node.operator)]
        start = self.token(token)
        return self.span(ast.UnaryOp(operator, self.expression(node.expression)), start)

    def boolean(self, node: cst.BooleanOperation) -> ast.expr:
        token, operator = operators.BOOLEAN[type(node.operator)]
        left = self.expression(node.left)
        values = left.values if isinstance(left, ast.BoolOp) and left.op is operator and not node.left.lpar else [left]
        return self.span(ast.BoolOp(operator, [*values, self.after(token, node.right)]), left.col_offset)

    def comparison(self, node: cst.Comparison) -> ast.expr:
        left = self.expression(node.left)
        signs, operands = [], []
        for target in node.comparisons:
            token, operator = operators.COMPARISON[type(target.operator)]
            signs.append(operator)
            operands.append(self.after(token, target.comparator))
        return self.span(ast.Compare(left, signs, operands), left.col_offset)

    def conditional(self, node: cst.IfExp) -> ast.expr:
        body = self.expression(node.body)
        test = self.after("if", node.test)
        return self.span(ast.IfExp(test, body, self.after("else", node.orelse)), body.col_offset)

    def named(self, node: cst.NamedExpr) -> ast.expr:
        target: Any = self.expression(node.target)
        return self.span(ast.NamedExpr(target, self.after(":=", node.value)), target.col_offset)

    def lambda_(self, node: cst.Lambda) -> ast.expr:
        start = self.token("lambda")
        return self.span(ast.Lambda(self.parameters(node.params), self.after(":", node.body)), start)

    def parameters(self, node: cst.Parameters) -> ast.arguments:
        defaults: list[ast.expr | None] = []
        keyword_defaults: list[ast.expr | None] = []
        positional_only = [self._parameter(parameter, defaults) for parameter in node.posonly_params]
        positional = [self._parameter(parameter, defaults) for parameter in node.params]
        rest = self._parameter(node.star_arg, []) if isinstance(node.star_arg, cst.Param) else None
        keyword_only = [self._parameter(parameter, keyword_defaults) for parameter in node.kwonly_params]
        keywords = self._parameter(node.star_kwarg, []) if node.star_kwarg else None
        given = [default for default in defaults if default is not None]
        return ast.arguments(positional_only, positional, rest, keyword_only, keyword_defaults, keywords, given)

    def _parameter(self, node: cst.Param, defaults: list[ast.expr | None]) -> ast.arg:
        name = intern(node.name.value)
        start = self.token(name)
        annotation = self.after(":", node.annotation.annotation) if node.annotation else None
        parameter = self.span(ast.arg(name, annotation), start)
        defaults.append(self.optional(node.default))
        return parameter

    def await_(self, node: cst.Await) -> ast.expr:
        start = self.token("await")
        return self.span(ast.Await(self.expression(node.expression)), start)

    def yield_(self, node: cst.Yield) -> ast.expr:
        start = self.token("yield")
        if isinstance(node.value, cst.From):
            return self.span(ast.YieldFrom(self.after("from", node.value.item)), start)
        return self.span(ast.Yield(self.optional(node.value)), start)

    def _elements(self, nodes: Sequence[Any]) -> list[ast.expr]:
        return [self.expression(node.value if type(node) is cst.Element else node) for node in nodes]

    def tuple_(self, node: cst.Tuple) -> ast.expr:
        items = self._elements(node.elements)
        if not node.lpar and isinstance(node.elements[-1].comma, cst.Comma):
            self.token(",")
        return self.span(ast.Tuple(items), items[0].col_offset if items else 0)

    def list_(self, node: cst.List) -> ast.expr:
        start = self.token("[")
        return self._closed(ast.List(self._elements(node.elements)), start, "]")

    def set_(self, node: cst.Set) -> ast.expr:
        start = self.token("{")
        return self._closed(ast.Set(self._elements(node.elements)), start, "}")

    def dict_(self, node: cst.Dict) -> ast.expr:
        start = self.token("{")
        keys, values = [], []
        for element in node.elements:
            key = self.expression(element.key) if isinstance(element, cst.DictElement) else None
            keys.append(key)
            values.append(self.after(":" if key else "**", element.value))
        return self._closed(ast.Dict(keys, values), start, "}")

    def _closed(self, node: ast.expr, start: int, bracket: str) -> ast.expr:
        self.token(bracket)
        return self.span(node, start)

    def generator(self, node: cst.GeneratorExp) -> ast.expr:
        item = self.expression(node.elt)
        return self.span(ast.GeneratorExp(item, self._loops(node.for_in)), item.col_offset)

    def list_comprehension(self, node: cst.ListComp) -> ast.expr:
        start = self.token("[")
        return self._closed(ast.ListComp(self.expression(node.elt), self._loops(node.for_in)), start, "]")

    def set_comprehension(self, node: cst.SetComp) -> ast.expr:
        start = self.token("{")
        return self._closed(ast.SetComp(self.expression(node.elt), self._loops(node.for_in)), start, "}")

    def dict_comprehension(self, node: cst.DictComp | cst.StarredDictComp) -> ast.expr:
        start = self.token("{")
        key = self.expression(node.key) if isinstance(node, cst.DictComp) else None
        value, loops = self.expression(node.value), self._loops(node.for_in)
        return self._closed(ast.DictComp(key, value, loops) if key else ast.Constant(None), start, "}")

    def _loops(self, node: cst.CompFor | None) -> list[ast.comprehension]:
        loops = []
        while node is not None:
            target, iterable = self.after("for", node.target), self.after("in", node.iter)
            tests = [self.after("if", condition.test) for condition in node.ifs]
            loops.append(ast.comprehension(target, iterable, tests, int(node.asynchronous is not None)))
            node = node.inner_for_in
        return loops


def _evaluate(literal: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Invalid escapes are the business of other linters.
        return ast.literal_eval(literal)


def _format_text(text: str, raw: bool) -> str:
    text = text.replace("{{", "{").replace("}}", "}").replace("\r\n", "\n")
    if raw or "\\" not in text:
        return text
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return text.encode("latin-1", "backslashreplace").decode("unicode_escape")
        except UnicodeDecodeError:
            return text


def _join_constants(values: list[Any]) -> list[ast.expr]:
    joined: list[Any] = []
    for value in values:
        if not isinstance(value, ast.Constant):
            joined.append(value)
        elif joined and isinstance(joined[-1], ast.Constant):
            joined[-1].value = f"{joined[-1].value!s}{value.value!s}"
        elif value.value:
            joined.append(value)
    return joined


_LOWER: dict[type, Callable[[ExpressionLowering, Any], ast.expr]] = {
    cst.Name: ExpressionLowering.name,
    cst.Attribute: ExpressionLowering.attribute,
    cst.Call: ExpressionLowering.call,
    cst.Subscript: ExpressionLowering.subscript,
    cst.StarredElement: ExpressionLowering.starred,
    cst.Integer: ExpressionLowering.number,
    cst.Float: ExpressionLowering.number,
    cst.Imaginary: ExpressionLowering.number,
    cst.Ellipsis: ExpressionLowering.ellipsis,
    cst.SimpleString: ExpressionLowering.string,
    cst.ConcatenatedString: ExpressionLowering.concatenation,
    cst.FormattedString: ExpressionLowering.format_string,
    cst.TemplatedString: ExpressionLowering.format_string,
    cst.BinaryOperation: ExpressionLowering.binary,
    cst.UnaryOperation: ExpressionLowering.unary,
    cst.BooleanOperation: ExpressionLowering.boolean,
    cst.Comparison: ExpressionLowering.comparison,
    cst.IfExp: ExpressionLowering.conditional,
    cst.NamedExpr: ExpressionLowering.named,
    cst.Lambda: ExpressionLowering.lambda_,
    cst.Await: ExpressionLowering.await_,
    cst.Yield: ExpressionLowering.yield_,
    cst.Tuple: ExpressionLowering.tuple_,
    cst.List: ExpressionLowering.list_,
    cst.Set: ExpressionLowering.set_,
    cst.Dict: ExpressionLowering.dict_,
    cst.GeneratorExp: ExpressionLowering.generator,
    cst.ListComp: ExpressionLowering.list_comprehension,
    cst.SetComp: ExpressionLowering.set_comprehension,
    cst.DictComp: ExpressionLowering.dict_comprehension,
    cst.StarredDictComp: ExpressionLowering.dict_comprehension,
}
