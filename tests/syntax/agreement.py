"""Compare the scanner and the lowering with Python's own parser."""

import ast
import re
import warnings

from modellint.syntax import Piece, Source, native, trees
from modellint.text import lexer

_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_params"}


def python_tree(text: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError):
            return None


def assert_agrees(text: str) -> None:
    """The pieces of valid `text` are its statements, and their trees have the same shape and positions."""
    expected = python_tree(text)
    assert expected is not None
    _Comparison(text).block(Source("test.py", text).pieces, expected.body)


def assert_both_parsers_agree(piece: Piece) -> None:
    """What Python's parser gives is what libcst would have given, down to each field and offset."""
    arguments = piece.own_text, lexer.skeleton(piece.own_text), piece.is_indented
    if (quick := native.parse(*arguments)) is not None:
        dumps = [
            [ast.dump(node, include_attributes=True) for node in tree]
            for tree in (quick, trees.lower(*arguments).statements)
        ]
        assert dumps[0] == dumps[1], piece


def _is_string(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return (body[1:] or [ast.copy_location(ast.Pass(), body[0])]) if _is_string(body[0]) else body


class _Comparison:
    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text)), len(text)]

    def offset(self, row: int, column: int) -> int:
        start = self.starts[row - 1]
        return start + len(self.text[start : self.starts[row]].encode()[:column].decode())

    def block(self, pieces: list[Piece], body: list[ast.stmt]) -> None:
        lines: list[list[ast.stmt]] = []
        for node in body:
            between = self.text[self.end(lines[-1][-1]) : self.offset(node.lineno, node.col_offset)] if lines else ""
            if re.fullmatch(r"(?:[ \t\f]|\\\r?\n)*;(?:[ \t\f]|\\\r?\n)*", between):
                lines[-1].append(node)
            else:
                lines.append([node])
        assert len(pieces) == len(lines), (pieces, [line[0].lineno for line in lines])
        for piece, line in zip(pieces, lines):
            assert piece.problem is None, (piece, piece.problem)
            assert_both_parsers_agree(piece)
            assert piece.name == getattr(line[0], "name", "")
            assert self.end(line[-1]) <= piece.end
            if isinstance(line[0], ast.ClassDef):
                self.block(piece.members, line[0].body)
                line[0].body = []
            self.same(piece, piece.tree(), _without_docstring(line), True)

    def end(self, node) -> int:
        return self.offset(node.end_lineno, node.end_col_offset)

    def same(self, piece: Piece, ours, theirs, positioned: bool) -> None:
        if isinstance(theirs, list):
            assert len(ours) == len(theirs), (piece, ours, theirs)
            for pair in zip(ours, theirs):
                self.same(piece, *pair, positioned)
        elif isinstance(theirs, ast.AST):
            assert type(ours) is (ast.Try if isinstance(theirs, ast.TryStar) else type(theirs)), (piece, ours, theirs)
            if positioned and hasattr(theirs, "lineno"):
                self.same_span(piece, ours, theirs)
            # Before 3.12, Python has no true positions inside an f-string.
            positioned = positioned and not isinstance(theirs, ast.JoinedStr)
            for field in set(theirs._fields) - _IGNORED_FIELDS:
                value = getattr(theirs, field)
                if field == "body" and value and hasattr(theirs, "decorator_list"):
                    value = _without_docstring(value)
                self.same(piece, getattr(ours, field), value, positioned)
        else:
            assert (type(ours), ours) == (type(theirs), theirs), piece

    def same_span(self, piece: Piece, ours, theirs) -> None:
        """Equal, but for the parentheses around an expression and a semicolon that ends a block."""
        starts = sorted([piece.start + ours.col_offset, self.offset(theirs.lineno, theirs.col_offset)])
        ends = sorted([piece.start + ours.end_col_offset, self.end(theirs)])
        before, after = (re.sub(r"#[^\r\n]*|[\s\\,;]", "", self.text[a:b]) for a, b in (starts, ends))
        assert before == "(" * len(after) and after == ")" * len(before), (piece, piece.text_of(ours), before, after)
