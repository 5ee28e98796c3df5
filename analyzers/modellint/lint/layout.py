"""Keeps the lines that a fix writes within the project's line length."""

import io
import tokenize
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from modellint.project.files import Unusable
from modellint.project.modules import Module

USUAL, WIDEST = 88, 120
SHORTEST = 4


def line_length(module: Module, text: str) -> int:
    """What Ruff or Black is told in `pyproject.toml`. Otherwise the file's own longest line, within usual bounds."""
    project = module.project
    if project.is_file(path := str(Path(project.root, "pyproject.toml"))):
        for formatter in ("ruff", "black"):
            with suppress(Unusable, ValueError, KeyError, TypeError):
                return int(tomllib.loads(project.read(path))["tool"][formatter]["line-length"])
    return max([USUAL, *(length for length in map(len, text.splitlines()) if length <= WIDEST)])


def folded(code: str, before: str, after: str, width: int, unit: str) -> list[str]:
    """Lines for `code`, opened at its longest brackets. `before` and `after` share its line."""
    if len((before + code + after).expandtabs(4)) <= width or not (cuts := _longest_brackets(code)):
        return [code]
    whole = before + code
    indent = whole[: len(whole) - len(whole.lstrip())]
    head, inside, tail = code[: cuts[0]], code[cuts[0] : cuts[-1]].strip(), code[cuts[-1] :]
    if "(" in tail + after or "[" in tail + after or len(inside) < SHORTEST:
        return [code]  # Opened in the middle of a chain, it would read worse than a long line.
    items = [inside]
    if len((indent + unit + inside).expandtabs(4)) > width and cuts[2:]:
        items = [item + "," for a, b in pairwise(cuts) if (item := code[a:b].strip().removesuffix(","))]
    return [
        head,
        *(line for item in items for line in folded(indent + unit + item, "", "", width, unit)),
        indent + tail,
    ]


def _longest_brackets(code: str) -> list[int]:
    """The offsets after the opening bracket, after each comma between items, and of the closing bracket."""
    return max((cuts for cuts in _brackets(code) if cuts[-1] > cuts[0]), key=lambda c: c[-1] - c[0], default=[])


def _brackets(code: str) -> Iterator[list[int]]:
    """The code may be any part of a statement, so whatever does not close within it is left alone."""
    stack: list[list[int]] = []
    in_strings, has_bare_commas = 0, False
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            kind = tokenize.tok_name[token.type]
            in_strings += kind.endswith("STRING_START") - kind.endswith("STRING_END")
            has_bare_commas |= kind == "NAME" and token.string in ("for", "lambda") and bool(stack)
            if kind != "OP" or in_strings:
                continue
            if token.string in "([{":
                stack.append([token.end[1]])
            elif token.string == "," and stack:
                stack[-1].append(token.end[1])
            elif token.string in ")]}" and stack:
                cuts = stack.pop()
                yield [*(cuts[:1] if has_bare_commas else cuts), token.start[1]]
