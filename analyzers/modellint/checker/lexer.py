"""Just enough of Python's lexical rules to tell comments and statements from strings, even in broken code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<string> \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
                | "(?:[^"\\\r\n]++|\\\r\n|\\.)*+" | '(?:[^'\\\r\n]++|\\\r\n|\\.)*+' )
    | (?P<comment> \#[^\r\n]* )
    | (?P<open> [(\[{] ) | (?P<close> [)\]}] )
    | (?P<joined> \\(?:\r\n|\r|\n) )
    | (?P<end> \r\n|\r|\n )
    """,
    re.VERBOSE | re.DOTALL,
)
_DEFINITION = re.compile(r"[ \t]*(?:async +)?(?:def|class) ")


class LogicalLine(NamedTuple):
    """A statement or the header of a block, or a line with no code. Offsets into the text."""

    start: int
    end: int
    """After its line end."""
    comments: list[tuple[int, int]]
    breaks: list[int]
    """Where each physical line ends that could take a comment. The last is the end of the logical line."""


def logical_line(text: str, start: int) -> LogicalLine:
    depth = 0
    comments: list[tuple[int, int]] = []
    breaks: list[int] = []
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup
        if kind == "end":
            breaks.append(token.start())
            # A definition cannot stand in brackets, so one that was left open ends here.
            if depth <= 0 or _DEFINITION.match(text, token.end()):
                return LogicalLine(start, token.end(), comments, breaks)
        elif kind == "comment":
            comments.append(token.span())
        elif kind == "open":
            depth += 1
        elif kind == "close":
            depth -= 1
    return LogicalLine(start, len(text), comments, [*breaks, len(text)])


def logical_lines(text: str) -> Iterator[LogicalLine]:
    start = 0
    while start < len(text):
        line = logical_line(text, start)
        yield line
        start = line.end
