"""Tell strings and comments from code, even in broken code.

The skeleton of a text has the same length, with nothing in it but code. In it each string is a run of double
quotes after its prefix, comments and backslash continuations are spaces, and every line ends in LF.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#[^\r\n]*+
    |'''(?:[^'\\]++|\\.|'(?!''))*+(?:'''|())
    |\"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\"|())
    |'(?:[^'\\\r\n]++|\\[ \r]?\n|\\.)*+(?:'|())
    |"(?:[^"\\\r\n]++|\\[ \r]?\n|\\.)*+(?:"|())
    |\\\ ?\n(?:[ \t]*+\\\ ?\n)*+""",
    re.VERBOSE | re.DOTALL,
)
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
_FORMAT_TOKEN = re.compile(r"""\\N\{[^}\n]*\}|\\[ \r]?\n|\\[^{}]|[][(){}'"#:\r\n]""")
_OPENS_DOCSTRING = re.compile(r""":[ \t]*\n\s*[rRuU]?(?:'''|\"\"\")\Z""")
_INDENTED_BACKSLASH = re.compile(r"(?:\\ ?\n)*+(?:[ \t]*\f)*+([ \t]+)(?:\\ ?\n[ \t]*+)++(?=[^\s#])")
_LINE_TOKEN = re.compile(r"""[][(){}#'"]|\\?(?:\r\n?|\n)""")
_DEFINITION = re.compile(r"[ \t]*(?:async +)?(?:def|class) ")
_TRIPLE = ("'''", '"""')
_MAX_FORMAT_NESTING = 50
_MAX_FORMAT_FAILURES = 5  # Each broken f-string may be followed to the end of the file.


class LogicalLine(NamedTuple):
    """A statement or the header of a block, or a line with no code. Offsets into the text."""

    start: int
    end: int
    """After its line end."""
    comments: list[tuple[int, int]]
    breaks: list[int]
    """Where each physical line ends that could take a comment. The last is the end of the logical line."""


class Lexer:
    def __init__(self, text: str) -> None:
        self.text = text
        self._failures = 0

    def token(self, position: int) -> tuple[int, int, bool] | None:
        """The span of the next string, comment or continuation, and whether it is closed."""
        text = self.text
        if not (match := _TOKEN.search(text, position)):
            return None
        start, is_closed = match.start(), not match.lastindex
        has_fields = text[start - 1] in "fFrRtT" and is_format_string(text, start)
        if has_fields and self._failures < _MAX_FORMAT_FAILURES and not (is_closed and _has_plain_fields(match[0])):
            if (end := _format_end(text, start, 0)) > 0:
                return start, end, True
            self._failures += 1
        return start, match.end(), is_closed

    def logical_line(self, start: int) -> LogicalLine:
        text, position, depth = self.text, start, 0
        comments: list[tuple[int, int]] = []
        breaks: list[int] = []
        while match := _LINE_TOKEN.search(text, position):
            sign, position = match[0][0], match.end()
            if sign in "\r\n":
                breaks.append(match.start())
                # A definition cannot stand in brackets, so one that was left open ends here.
                if depth <= 0 or _DEFINITION.match(text, position):
                    return LogicalLine(start, position, comments, breaks)
            elif sign in "#'\"" and (token := self.token(match.start())) and token[2]:
                position = token[1]
                comments += [token[:2]] * (sign == "#")
            else:
                depth += (sign in "([{") - (sign in ")]}")
        return LogicalLine(start, len(text), comments, [*breaks, len(text)])


def logical_lines(text: str) -> Iterator[LogicalLine]:
    lexer, start = Lexer(text), 0
    while start < len(text):
        yield (line := lexer.logical_line(start))
        start = line.end


def normalise(text: str) -> str:
    """The same length, with every line ending in LF."""
    return text.replace("\r\n", " \n").replace("\r", "\n") if "\r" in text else text


def skeleton(text: str) -> str:
    text = normalise(text)
    parts: list[str] = []
    done = 0
    for start, end in spans(text):
        first = text[start]
        if first == "#":
            blank = " " * (end - start)
        elif first != "\\":
            blank = '"' * (end - start)
        elif text[text.rfind("\n", 0, start) + 1 : start].strip():
            blank = " " * (end - start)
        else:
            start, end, blank = _lone_backslash(text, start, end)
        parts += text[done:start], blank
        done = end
    parts.append(text[done:])
    return "".join(parts)


def _lone_backslash(text: str, start: int, end: int) -> tuple[int, int, str]:
    """A backslash alone on its line continues nothing, but when it is indented, it indents the code after it."""
    line = text.rfind("\n", 0, start) + 1
    found = _INDENTED_BACKSLASH.match(text, line)
    if found is None:
        return start, end, " " * (end - start - 1) + "\n"
    return line, found.end(), f"\f{found[1]}".rjust(found.end() - line)


def spans(text: str) -> list[tuple[int, int]]:
    """Where the strings (from their first quote), comments and continuations of a normalised text are."""
    found, unclosed = _spans(text, 0)
    if unclosed:
        # One half-typed docstring turns every later one inside out. It is the string that "ends" where a body starts.
        for index, (start, end) in enumerate(found):
            if text.startswith(_TRIPLE, start) and _OPENS_DOCSTRING.search(text, start, end):
                line_end = text.index("\n", start)
                rest, unclosed = _spans(text, line_end)
                return found if unclosed else [*found[:index], (start, line_end), *rest]
    return found


def _spans(text: str, position: int) -> tuple[list[tuple[int, int]], bool]:
    found: list[tuple[int, int]] = []
    unclosed = False
    lexer = Lexer(text)
    while token := lexer.token(position):
        start, position, is_closed = token
        if not is_closed and text.startswith(_TRIPLE, start):
            unclosed = True
            line_end = text.find("\n", start)
            position = line_end if line_end >= 0 else len(text)
        found.append((start, position))
    return found, unclosed


def is_format_string(text: str, quote: int) -> bool:
    return text[quote] in "'\"" and _FORMAT_PREFIX.search(text, max(quote - 2, 0), quote) is not None


def _has_plain_fields(literal: str) -> bool:
    """Since Python 3.12 a field may reuse the string's own quote, and then the literal seems to end inside it."""
    return literal.rfind("{") <= literal.rfind("}") and literal.count("{") == literal.count("}")


def _format_end(text: str, start: int, nesting: int) -> int:
    """The end of the f-string whose first quote is at `start`, or -1 when it is broken."""
    quote = text[start : start + 3] if text.startswith(_TRIPLE, start) else text[start]
    position = start + len(quote)
    stack: list[str] = []  # Open brackets, with ":" for a field that has reached its format specification.
    while nesting < _MAX_FORMAT_NESTING and (match := _FORMAT_TOKEN.search(text, position)):
        token, position = match[0], match.end()
        if not stack or stack[-1] == ":":
            if text.startswith(quote, match.start()):
                return -1 if stack else match.start() + len(quote)
            if token in "\r\n" and len(quote) == 1 and not stack:
                break
            if token == "{" and not stack and text.startswith("{", position):
                position += 1
            elif token == "{":
                stack.append("field")
            elif token == "}" and stack:
                stack.pop()
        elif token in "([{":
            stack.append(token)
        elif token in ")]}":
            stack.pop()
        elif token == ":" and stack[-1] == "field":
            stack[-1] = ":"
        elif token in "'\"" and is_format_string(text, match.start()):
            if (position := _format_end(text, match.start(), nesting + 1)) < 0:
                break
        elif token in "'\"#":
            inner = _TOKEN.match(text, match.start())
            if inner is None or inner.lastindex:
                break
            position = inner.end()
    return -1


def format_strings(text: str) -> Iterator[str]:
    """The f-strings of a text, whose fields hold code that a skeleton hides."""
    text = normalise(text)
    return (text[start:end] for start, end in spans(text) if is_format_string(text, start))
