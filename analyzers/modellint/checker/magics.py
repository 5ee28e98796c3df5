"""Hide IPython's own syntax, so that a cell reads as Python and every row stays where it was."""

import re

from modellint.text.lexer import Lexer
from modellint.text.lines import LINE_END, split_lines

_PYTHON_CELL_MAGICS = frozenset({"capture", "debug", "ipytest", "prun", "python", "python3", "time", "timeit"})
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n))*+[ \t]*%%(\w*)")
_REST = r"(?:\\(?:\r\n|\r|\n)|[^\r\n])*+"
_TIMED = re.compile(r"([ \t]*)(%time[ \t]+)(?!(?:for|while|with|if|try|def|class)\b)(?=\w)")
_MAGIC = re.compile(
    rf"""
    (?P<indent> [ \t]* )
    (?: (?P<assigned> [\w.,()\[\] \t]+ =[ \t]* ) (?:!|%[^\W\d]) {_REST}
      | [%!?] {_REST}
      | [\w.*\[\]()]+ \?\?? [ \t]* (?=[\r\n]|\Z)
      | (?:cat|cd|conda|cp|env|ls|mkdir|mv|pip|pip3|rm|run) [ \t]+ (?!(?:and|if|in|is|not|or)\b)
        (?:[\w~]|\.[./]|--?[a-z]|/\w) {_REST}
    )
    """,
    re.VERBOSE,
)
_FIRST_CODE = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n))*+([ \t]*)(>>>|In \[\d+\]:)?")
_PROMPT = re.compile(r"[ \t]*(?:>>>|In \[\d+\]:|\.{3,}:?)(?: |(?=[\r\n]|\Z))")
_WRITES = re.compile(r"[ \t]+(?:-\S+[ \t]+)*([\"']?)([^\r\n]+?\.py)\1[ \t]*(?:[\r\n]|\Z)")


def margins(cell: str) -> list[int]:
    """For each line of a pasted cell, the width of the indent or prompt that IPython strips. Empty for other cells."""
    first = _FIRST_CODE.match(cell)
    if first and first[2]:
        return [prompt.end() if (prompt := _PROMPT.match(line)) else 0 for line in split_lines(cell)]
    if first and first[1] and first.end() < len(cell):
        return [len(first[1]) * line.startswith(first[1]) for line in split_lines(cell)]
    return []


def written_file(cell: str) -> str | None:
    """The Python file that a `%%writefile` cell holds."""
    header = _CELL_MAGIC.match(cell)
    named = _WRITES.match(cell, header.end()) if header and header[1] in ("writefile", "file") else None
    return named[2] if named else None


def has_cell_magic(cell: str) -> bool:
    return bool(_CELL_MAGIC.match(cell))


def mask(cell: str) -> str:
    if widths := margins(cell):
        cell = "".join(line[width:] for line, width in zip(split_lines(cell), widths))
    header = _CELL_MAGIC.match(cell)
    if header and header[1] not in _PYTHON_CELL_MAGICS:
        return "".join(line[len(line.rstrip("\r\n")) :] for line in split_lines(cell))
    parts: list[str] = []
    lexer, start = Lexer(cell), 0
    while start < len(cell):
        if timed := _TIMED.match(cell, start):
            # The statement after %time does run. It keeps its columns.
            end = lexer.logical_line(timed.end()).end
            parts += (timed[1], "0;".ljust(len(timed[2])), cell[timed.end() : end])
        elif magic := _MAGIC.match(cell, start):
            end = magic.end()
            stand_in = magic["assigned"] + "get_ipython()" if magic["assigned"] else "pass"
            parts += (magic["indent"], stand_in, *LINE_END.findall(magic[0]))
        else:
            end = lexer.logical_line(start).end
            parts.append(cell[start:end])
        start = end
    return "".join(parts)
