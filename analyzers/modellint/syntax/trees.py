"""Parse one piece. The answer depends only on the text, so it is remembered by text."""

import ast
import re
from collections import OrderedDict
from itertools import pairwise
from typing import Literal, NamedTuple

from modellint.syntax import limits, native
from modellint.syntax.native import BLOCK
from modellint.text import lexer

_REMEMBERED_CHARACTERS = 6_000_000
_LONE_BACKSLASH = re.compile(r"(?<!\\\n)(?<!\\\r\n)^[ \t]*\\(?=\r?\n)", re.MULTILINE)
_LEADING_FORM_FEED = re.compile(r"^[ \t\f]*\f", re.MULTILINE)
_INDENTATION_AFTER_FEED = re.compile(r"^ *\f[ \t]+(?=\S)", re.MULTILINE)
_INDENTATION = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_PARSER_PREFIX = re.compile(r"^(?:parser|tokenizer) error: (?:error at \d+:\d+: )?")


class Problem(NamedTuple):
    """Why a piece has no tree."""

    kind: Literal["syntax", "depth"]
    message: str
    offset: int
    """From the start of the piece."""


class Parsed(NamedTuple):
    statements: list[ast.stmt]
    problem: Problem | None = None


_Key = tuple[str, bool]


class _Memo:
    """The most recently used trees, up to a total size of text."""

    def __init__(self) -> None:
        self.trees: OrderedDict[_Key, tuple[Parsed, str]] = OrderedDict()
        """Each with the path that it was parsed for."""
        self.by_path: dict[str, set[_Key]] = {}
        self.characters = 0

    def add(self, key: _Key, parsed: Parsed, path: str) -> None:
        self.trees[key] = parsed, path
        self.by_path.setdefault(path, set()).add(key)
        self.characters += len(key[0])
        while self.characters > _REMEMBERED_CHARACTERS and self.trees:
            self.remove(next(iter(self.trees)))

    def remove(self, key: _Key) -> None:
        _, path = self.trees.pop(key)
        self.by_path[path].remove(key)
        self.characters -= len(key[0])


_memo = _Memo()


def parse(text: str, *, indented: bool = False, path: str = "") -> Parsed:
    """The statements of `text`, which is the inside of a block when `indented`."""
    key = (text, indented)
    if (known := _memo.trees.get(key)) is not None:
        _memo.trees.move_to_end(key)
        return known[0]
    parsed = _parse(text, indented)
    _memo.add(key, parsed, path)
    return parsed


def revise(path: str, text: str) -> None:
    """Drop the trees of what a file no longer holds, so that typing does not fill the memory."""
    keys = _memo.by_path.get(path, ())
    if sum(len(key[0]) for key in keys) < 2 * len(text):  # The search is not worth making on each keystroke.
        return
    # A class header is parsed with `...` for a body.
    for key in [key for key in keys if key[0].removesuffix("...") not in text]:
        _memo.remove(key)


def depth_problem(text: str, skeleton: str) -> Problem | None:
    offset = limits.too_deep(text, skeleton)
    return None if offset is None else Problem("depth", f"more than {limits.MAX_DEPTH:,} levels deep", offset)


def _parse(text: str, indented: bool) -> Parsed:
    skeleton = lexer.skeleton(text)
    if problem := depth_problem(text, skeleton):
        return Parsed([], problem)
    statements = native.parse(text, skeleton, indented)
    return lower(text, skeleton, indented) if statements is None else Parsed(statements)


def lower(text: str, skeleton: str, indented: bool) -> Parsed:
    """libcst knows syntax that is newer than the running Python, so it is the judge of what is broken."""
    import libcst

    from modellint.syntax.statements import StatementLowering

    code = _for_libcst(text, skeleton)
    if "\t" in skeleton and _indents_consistently(skeleton):
        # libcst wants each indentation to begin with the one around it. Python only compares their widths.
        code = "".join(" " if blank == "\t" else character for character, blank in zip(code, skeleton))
    try:
        module = libcst.parse_module(BLOCK + code if indented else code)
        lowering = StatementLowering(code, skeleton)
        if not indented:
            return Parsed(lowering.piece(module.body))
        block = module.body[0]
        assert isinstance(block, libcst.If) and isinstance(block.body, libcst.IndentedBlock)
        if len(module.body) > 1 or block.orelse:
            return Parsed([], Problem("syntax", "this statement is not indented like the ones before it", 0))
        return Parsed(lowering.piece(block.body.body))
    except libcst.ParserSyntaxError as error:
        message = _PARSER_PREFIX.sub("", error.message).partition("\n")[0]
        return Parsed([], Problem("syntax", message, offset_of(code, error.raw_line - indented, error.raw_column)))
    except UnicodeEncodeError as error:
        offset = error.start - len(BLOCK) * indented
        return Parsed([], Problem("syntax", "a lone surrogate is not a character", offset))
    except (libcst.CSTValidationError, libcst.CSTLogicError, SyntaxError) as error:
        return Parsed([], Problem("syntax", str(error).partition("\n")[0], len(text) - len(text.lstrip())))
    except RecursionError:
        return Parsed([], Problem("depth", "too deep for this thread's stack", 0))


def _for_libcst(text: str, skeleton: str) -> str:
    """The same length, without the spellings that Python accepts and libcst does not."""
    code = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text
    if "\\" in code:
        if "\f" in skeleton:  # It marks the indentation that a lone backslash gives.
            for line in _INDENTATION_AFTER_FEED.finditer(skeleton):
                code = code[: line.start()] + line[0] + code[line.end() :]
        code = _LONE_BACKSLASH.sub(lambda m: m[0] if skeleton[m.start()] == '"' else " " * len(m[0]), code)
    if "\f" in code:
        # Indentation counts from the last form feed, as it would from a line end.
        ends = {match.end() - 1 for match in _LEADING_FORM_FEED.finditer(skeleton)}
        code = re.sub("\f", lambda m: "\n" if m.start() in ends else m[0], code)
    return code


def _indents_consistently(skeleton: str) -> bool:
    """Whether the lines are in the same order by depth with tabs one column wide as with eight."""
    indents = sorted(set(_INDENTATION.findall(skeleton)), key=len)
    widths = [(len(indent), len(indent.expandtabs())) for indent in indents]
    return all((a < b) == (c < d) and (a == b) == (c == d) for (a, c), (b, d) in pairwise(widths))


def offset_of(code: str, row: int, column: int) -> int:
    """Where a parser stopped, but never after the last character of code."""
    lines = code.split("\n")
    row = min(max(row, 1), len(lines))
    offset = sum(len(line) + 1 for line in lines[: row - 1]) + min(column, len(lines[row - 1]))
    return max(min(offset, len(code.rstrip()) - 1), 0)
