"""Python's own parser, with its tree made equal to the one that is lowered from libcst, at a fraction of the cost.

It takes only what it can place exactly. Errors, newer syntax and rare spellings are left to libcst.
"""

import ast
import re
import warnings
from itertools import accumulate
from typing import Any

from modellint.syntax.nodes import span_text_parts, without_docstring

BLOCK = "if 1:\n"
_OPENING = re.compile(r"\(\s*+")
_CLOSING = re.compile(r"\s*+\)")
_RARE_SPACE = re.compile(r"\f|\r(?!\n)|^[ \t]*\\\r?$", re.MULTILINE)
_CONTEXT = getattr(ast.Name("_"), "ctx", None)  # Lowered trees have only what this Python gives by default.
_LEAVES = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level", "simple", "is_async"}
_LEFT_TO_LIBCST = {"Match", "TryStar", "TypeAlias", "TemplateStr"}
_CHILDREN: dict[type, tuple[str, ...]] = {
    kind: tuple(field for field in vars(kind).get("_fields", ()) if field not in {*_LEAVES, "type_comment"})
    for kind in (
        *ast.expr.__subclasses__(),
        *ast.stmt.__subclasses__(),
        *(ast.arg, ast.arguments, ast.keyword, ast.alias, ast.withitem, ast.comprehension, ast.ExceptHandler),
    )
    if kind.__name__ not in _LEFT_TO_LIBCST
} | dict.fromkeys((ast.Constant, ast.Global, ast.Nonlocal, ast.JoinedStr, ast.Call), ())
_EXPRESSIONS = frozenset(ast.expr.__subclasses__())
_WITH_CONTEXT = frozenset(kind for kind in _EXPRESSIONS if "ctx" in kind._fields)


class _Inexact(Exception):
    pass


def parse(text: str, skeleton: str, indented: bool) -> list[ast.stmt] | None:
    # Python normalises the names that are not ASCII.
    if not skeleton.isascii() or (("\\" in text or "\r" in text or "\f" in text) and _RARE_SPACE.search(text)):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # Invalid escapes are the business of other linters.
            body: Any = ast.parse(BLOCK + text if indented else text).body
        if indented:
            if len(body) > 1 or body[0].orelse:
                return None
            body = body[0].body
        placer = _Placer(text, skeleton, indented)
        for statement in body:
            placer.place(statement)
    except (SyntaxError, ValueError, RecursionError, MemoryError, _Inexact):
        return None
    return without_docstring(body)


class _Placer:
    """Turns rows and byte columns into offsets, and widens each expression to its own parentheses."""

    def __init__(self, text: str, skeleton: str, indented: bool) -> None:
        self.text = text
        self.code = skeleton
        self.openings = {match.end(): match.start() for match in _OPENING.finditer(skeleton)}
        """By where its content starts, each parenthesis that may belong to an expression."""
        lines = text.encode().split(b"\n")
        self.rows = [0] * indented + [0, 0, *accumulate([len(line) + 1 for line in lines])]
        self.characters: list[int] = []
        """The offset for each byte, where they differ."""
        if not text.isascii():
            self.characters = [at for at, character in enumerate(text + " ") for _ in character.encode()]

    def place(self, node: Any) -> None:
        kind, fields = type(node), node.__dict__
        if (children := _CHILDREN.get(kind)) is None:
            raise _Inexact
        if is_placed := "lineno" in fields:
            start = self.rows[fields.pop("lineno")] + fields["col_offset"]
            end = self.rows[fields.pop("end_lineno")] + fields["end_col_offset"]
            if self.characters:
                start, end = self.characters[start], self.characters[end]
            if kind is ast.ClassDef and node.bases:
                self._reserve(start)
        for name in children:
            if type(child := fields[name]) is list:
                for item in child:
                    if item is not None:
                        self.place(item)
            elif child is not None:
                self.place(child)
        if not is_placed:
            return
        if kind in _EXPRESSIONS:
            if kind in _WITH_CONTEXT:
                if _CONTEXT is None:
                    del fields["ctx"]
                else:
                    fields["ctx"] = _CONTEXT
            elif kind is ast.Constant:
                fields["kind"] = None
            elif kind is ast.Call:
                self._call(node)
            elif kind is ast.JoinedStr:
                self._format_string(node, start, end)
            while start in self.openings and (closing := _CLOSING.match(self.code, end)):
                start, end = self.openings[start], closing.end()
        elif "body" in fields:
            end = self._compound(node)
        fields["col_offset"], fields["end_col_offset"] = start, end

    def _reserve(self, offset: int) -> int:
        """The next parenthesis opens a list of arguments."""
        opening: Any = _OPENING.search(self.code, offset)
        del self.openings[opening.end()]
        return int(opening.start())

    def _call(self, node: Any) -> None:
        self.place(node.func)
        opening = self._reserve(node.func.end_col_offset)
        for argument in node.args + node.keywords:
            self.place(argument)
        if node.args and (only := node.args[0]).col_offset == opening:  # A generator that shares the parentheses.
            last = only.generators[-1]
            only.col_offset, only.end_col_offset = only.elt.col_offset, (last.ifs or [last.iter])[-1].end_col_offset

    def _compound(self, node: Any) -> int:
        """Where it ends, which is before a last semicolon."""
        fields = node.__dict__
        last = fields.get("finalbody") or fields.get("orelse") or fields.get("handlers") or node.body
        if len(items := fields.get("items", ())) == 1 and not items[0].optional_vars:
            if self.code[items[0].context_expr.col_offset] == "(":  # It may be the statement's own.
                raise _Inexact
        elif "decorator_list" in fields:
            node.body = without_docstring(node.body)
        return int(last[-1].end_col_offset)

    def _format_string(self, node: ast.JoinedStr, start: int, end: int) -> None:
        """The skeleton hides the fields, so here the text is read."""
        skeleton = self.code
        # Before 3.12, Python misplaces the fields of a literal that is nested or has several lines.
        if skeleton is self.text or ("\n", '"') in zip(self.text[start:end], skeleton[start:end]):
            raise _Inexact
        self.code = self.text
        self.openings.update((match.end(), match.start()) for match in _OPENING.finditer(self.text, start, end))
        self._fields(node)
        span_text_parts(node, start, end)
        self.code = skeleton

    def _fields(self, node: Any) -> int:
        """Where the last field ends."""
        end = 0
        node.values = [part for part in node.values if part.value != ""]
        for part in node.values:
            del part.lineno, part.end_lineno
            if type(part) is ast.Constant:
                part.kind = None
                continue
            value, specification = part.value, part.format_spec
            if type(value) in (ast.Tuple, ast.GeneratorExp):
                raise _Inexact
            self.place(value)
            start, end = self.text.rindex("{", 0, value.col_offset), value.end_col_offset
            if specification is not None:
                del specification.lineno, specification.end_lineno
                colon = self.text.index(":", end)
                end = self.text.index("}", max(self._fields(specification), colon))
                specification.col_offset, specification.end_col_offset = colon, end
                span_text_parts(specification, colon, end)
            part.col_offset, part.end_col_offset = start, (end := self.text.index("}", end) + 1)
            if "#" in (field := self.text[start:end].partition(":")[0]) or not field.isascii():
                raise _Inexact
        return end
