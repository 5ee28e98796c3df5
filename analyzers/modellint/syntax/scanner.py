"""Split a skeleton into statements without parsing it, so that one broken statement costs only itself."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal["def", "class", "import", "other"]

NAME = r"[\w\x80-\U0010ffff]+"
DEFINITION = re.compile(rf"(?:async[ \t\f]+)?(def|class)[ \t\f]+({NAME})")
_IMPORT = re.compile(r"(?:lazy[ \t]+)?(?:import\b|from\b[\w. \t]+\bimport\b)")
_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")
_CODE = re.compile(r"[^ \t\f\n]")
_HEADER_TOKEN = re.compile(r"[][(){}\n]|:(?!=)")


class Statement(NamedTuple):
    start: int
    end: int
    kind: Kind
    name: str
    keyword: int
    """Where it starts after its indentation and decorators."""


def statements(skeleton: str, start: int, end: int, indent: str | None = None) -> list[Statement]:
    """The statements of the block in `skeleton[start:end]`, indented like its first line unless `indent` is given."""
    first = _CODE.search(skeleton, start, end)
    if first is None:
        return []
    if indent is None:
        indent = skeleton[_line_start(skeleton, first.start(), start) : first.start()].rpartition("\f")[2]
    heads = [first.start(), *(m.end() for m in _line_heads(indent).finditer(skeleton, first.start(), end))]
    groups: list[list[int]] = []
    for head in _outside_brackets(skeleton, heads, end):
        if groups and _CLAUSE.match(skeleton, head) and not DEFINITION.match(skeleton, groups[-1][1]):
            continue
        if groups and skeleton[groups[-1][1]] == "@" and (skeleton[head] == "@" or DEFINITION.match(skeleton, head)):
            groups[-1][1] = head
        else:
            groups.append([_line_start(skeleton, head, start), head])
    limits = [*(group[0] for group in groups[1:]), end]
    return [_statement(skeleton, begin, limit, keyword) for (begin, keyword), limit in zip(groups, limits)]


def header_end(skeleton: str, keyword: int, end: int) -> int:
    """Just after the colon of the compound statement at `keyword`. Without one, the end of its first line."""
    depth = 0
    for match in _HEADER_TOKEN.finditer(skeleton, keyword, end):
        token = match[0]
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        elif depth <= 0:
            return match.end() if token == ":" else match.start()
    line_end = skeleton.find("\n", keyword, end)
    return end if line_end < 0 else line_end


def body(skeleton: str, start: int, end: int) -> list[Statement]:
    """The statements after a header that ends at `start`."""
    first = _CODE.search(skeleton, start, end)
    if first is None:
        return []
    if skeleton.find("\n", start, first.start()) < 0:
        return [_statement(skeleton, first.start(), end, first.start())]
    return statements(skeleton, start, end)


@lru_cache(maxsize=64)
def _line_heads(indent: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?:[ \t]*\f)*{indent}(?=[^ \t\f\n])")


def _line_start(skeleton: str, offset: int, lowest: int) -> int:
    return max(skeleton.rfind("\n", lowest, offset) + 1, lowest)


def _opened(skeleton: str, start: int, end: int) -> int:
    count = skeleton[start:end].count
    return count("(") + count("[") + count("{") - count(")") - count("]") - count("}")


def _outside_brackets(skeleton: str, heads: list[int], end: int) -> list[int]:
    """The line heads that start a logical line. A bracket that is never closed ends with its own statement."""
    opened = [_opened(skeleton, head, limit) for head, limit in zip(heads, [*heads[1:], end])]
    kept: list[int] = []
    index = retried_until = 0
    while index < len(heads):
        kept.append(heads[index])
        depth, after = opened[index], index + 1
        while depth > 0 and after < len(heads) and not _resynchronises(skeleton, heads[after]):
            depth += opened[after]
            after += 1
        if depth > 0 and after > retried_until:  # Once for each stretch, so that the scan stays linear.
            retried_until = after
            after = next((i for i in range(index + 1, after) if skeleton[heads[i]] not in ")]}"), after)
        index = after
    return kept


def _resynchronises(skeleton: str, head: int) -> bool:
    """No line inside brackets can start with these keywords."""
    return bool(DEFINITION.match(skeleton, head) or _IMPORT.match(skeleton, head))


def _statement(skeleton: str, start: int, limit: int, keyword: int) -> Statement:
    last = start + len(skeleton[start:limit].rstrip(" \t\f\n"))
    end = skeleton.find("\n", last, limit) + 1 or limit
    if match := DEFINITION.match(skeleton, keyword):
        return Statement(start, end, "def" if match[1] == "def" else "class", match[2], keyword)
    if _IMPORT.match(skeleton, keyword) and skeleton.find(";", keyword, end) < 0:
        return Statement(start, end, "import", "", keyword)
    return Statement(start, end, "other", "", keyword)
