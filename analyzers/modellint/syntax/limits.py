"""Refuse code that would overflow the parser's stack, before it reaches the parser."""

import re

from modellint.text import lexer

MAX_DEPTH = 1000
"""Levels of the syntax tree. libcst overflows an 8 MB stack somewhere above 2,000."""

_LINK = r"""[-+*/%@&|^<>~.(\[{]|"++|\b(?:not|and|or|if|elif|for|lambda|await|yield)\b"""
_LINKS = re.compile(_LINK)
_TOKENS = re.compile(rf"{_LINK}|[])}},;:]|\n[ \t]*+(?=\S)")
_FIELD_TOKENS = re.compile(rf"{_LINK}|\}}")


def too_deep(text: str, skeleton: str) -> int | None:
    """The offset where the code gets deeper than MAX_DEPTH, if it does."""
    if len(text) <= MAX_DEPTH:
        return None
    if '"' * MAX_DEPTH in skeleton and any(map(_has_deep_field, lexer.format_strings(text))):
        return skeleton.index('"' * MAX_DEPTH)
    if len(_LINKS.findall(skeleton)) + skeleton.count(":") <= MAX_DEPTH:
        return None
    return _first_too_deep(skeleton)


def _first_too_deep(skeleton: str) -> int | None:
    """Each operator, call or adjacent string since the last comma is a level, and so is each block and `elif`."""
    blocks: list[list[int]] = [[0, 0]]  # Indentation, and the depth of statements there.
    brackets: list[tuple[int, int]] = []
    floor = depth = lambdas = 0
    for match in _TOKENS.finditer(skeleton):
        token = match[0]
        if token[0] == "\n":
            if not brackets:
                is_elif = skeleton.startswith("elif", match.end())
                floor = depth = _enter_line(blocks, len(token) - 1, is_elif)
                lambdas = 0
        elif token in "([{":
            brackets.append((floor, depth + 1))
            floor = depth = depth + 1
        elif token in ")]}":
            if brackets:
                floor, depth = brackets.pop()
        elif token in ",;":
            depth = depth if lambdas else floor
        elif token == ":":
            lambdas = max(lambdas - 1, 0)
        else:
            depth += 1
            lambdas += token == "lambda"
        if depth > MAX_DEPTH:
            return match.end() - 1
    return None


def _enter_line(blocks: list[list[int]], indent: int, is_elif: bool) -> int:
    while indent < blocks[-1][0]:
        blocks.pop()
    if indent > blocks[-1][0]:
        blocks.append([indent, blocks[-1][1] + 1])
    elif is_elif:
        blocks[-1][1] += 1
    else:
        blocks[-1][1] = blocks[-2][1] + 1 if len(blocks) > 1 else 0
    return blocks[-1][1]


def _has_deep_field(literal: str) -> bool:
    """Every operator in one field of an f-string counts as a level."""
    opened = links = 0
    for token in _FIELD_TOKENS.findall(literal.replace("'", '"')):
        if token == "}":
            opened = max(opened - 1, 0)
            links = links if opened else 0
        elif opened or token == "{":
            opened += token == "{"
            links += 1
            if links > MAX_DEPTH:
                return True
    return False
