"""Read the cells of an .ipynb file, and write them back without touching any other byte."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from modellint.text.lines import split_lines

_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder()


class BrokenNotebook(Exception):
    """The message names the cause."""


def read_cells(text: str) -> list[str]:
    """The source of each cell, with "" for those that are not Python code."""
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise BrokenNotebook("the file is empty") from None
        if re.search(r"^<{7} ", text, re.MULTILINE):
            raise BrokenNotebook("it holds merge conflict markers") from None
        raise BrokenNotebook(f"it is not valid JSON ({error.msg}: line {error.lineno}, column {error.colno})") from None
    except (RecursionError, ValueError):
        raise BrokenNotebook("its JSON is nested too deeply, or holds a number that is too long") from None
    cells = _dig(notebook, "cells")
    if _dig(notebook, "worksheets") is not None:
        raise BrokenNotebook("it is in nbformat 3; save it with a current Jupyter")
    if not isinstance(cells, list):
        raise BrokenNotebook("it has no list of cells")
    metadata = _dig(notebook, "metadata")
    language = _dig(metadata, "language_info", "name") or _dig(metadata, "kernelspec", "language") or "python"
    if "python" not in str(language).lower():
        return [""] * len(cells)
    return [_source(cell, number) for number, cell in enumerate(cells, 1)]


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _source(cell: object, number: int) -> str:
    kind, source = _dig(cell, "cell_type"), _dig(cell, "source")
    # A later minor version of the format may add types of cell, which readers are to pass over.
    if not isinstance(kind, str) or (kind != "code" and kind.strip().lower() == "code"):
        raise BrokenNotebook(f"the type of cell {number} is not code, markdown or raw")
    if kind != "code" or _dig(cell, "metadata", "vscode", "languageId") not in (None, "python"):
        return ""
    if isinstance(source, list) and all(isinstance(line, str) for line in source):
        source = "".join(source)
    if not isinstance(source, str):
        raise BrokenNotebook(f"the source of cell {number} is not text")
    # A lone surrogate is legal in JSON, but no parser or terminal takes one.
    if re.search("[\ud800-\udfff]", source):
        raise BrokenNotebook(f"cell {number} holds half of a surrogate pair")
    return source


def write_cells(text: str, before: Sequence[str], after: Sequence[str]) -> str:
    """The file with the `source` of each changed cell replaced, laid out as it was."""
    cells = _member(text, text.index("{"), "cells")[0]
    spans = [_member(text, start, "source") if old != new else None
             for (start, _), old, new in zip(_values(text, cells), before, after)]  # fmt: skip
    escaped = text.isascii()
    parts: list[str] = []
    end = 0
    for span, source in zip(spans, after):
        if span:
            parts += (text[end : span[0]], _render(text[span[0] : span[1]], source, escaped))
            end = span[1]
    return "".join(parts) + text[end:]


def _values(text: str, opening: int) -> Iterator[tuple[int, int]]:
    """The span of each item of a JSON array, or of each key and value of an object."""
    end = opening + 1
    while True:
        gap = _SEPARATORS.match(text, end)
        start = gap.end() if gap else end
        if text[start] in "]}":
            return
        end = _DECODER.raw_decode(text, start)[1]
        yield start, end


def _member(text: str, opening: int, key: str) -> tuple[int, int]:
    spans = list(_values(text, opening))
    return {json.loads(text[start:end]): value for (start, end), value in zip(spans[::2], spans[1::2])}[key]


def _render(old: str, source: str, escaped: bool) -> str:
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escaped)
    spans = list(_values(old, 0))
    spelled = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
    lines = [spelled.get(line) or json.dumps(line, ensure_ascii=escaped) for line in split_lines(source)]
    return opening + separator.join(lines) + closing
