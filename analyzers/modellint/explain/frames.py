"""Find a log's frames in this checkout, which may be on another machine, and may have been edited since."""

import ast
import os
import re
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from modellint.checker.documents import Documents, is_notebook
from modellint.explain.tracebacks import Frame
from modellint.findings import Location, Position

_CELL = re.compile(r"(Cell|Input) In|<ipython-input|ipykernel_\d+[/\\]|ipython-input-\d+\.py")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_PYTHON = re.compile(r"^<|/lib/python[\d.]+/|/Lib/")


class Line(NamedTuple):
    path: str
    """Absolute for a file of the project, and `package/file.py` for an installed one."""
    row: int


def within_package(path: str) -> str:
    """`timm/layers/mlp.py` for an installed file of any machine, and "" for another file."""
    path = path.replace("\\", "/")
    return path[match.end() :] if (match := _INSTALLED.match(path)) else ""


def is_foreign(frame: Frame) -> bool:
    """Whether it belongs to Python or to a package."""
    is_library = within_package(frame.path) or _PYTHON.search(frame.path.replace("\\", "/"))
    return bool(is_library) and not _CELL.search(frame.path)


class Finder:
    def __init__(self, files: Sequence[str], documents: Documents) -> None:
        self._documents = documents
        self._notebooks = [path for path in files if is_notebook(path)]
        self._by_name: dict[str, list[str]] = {}
        for path in files:
            self._by_name.setdefault(os.path.basename(path), []).append(path)
        self._rows = cache(self._read)
        self._statements = cache(self._parse)
        self.changed: list[Frame] = []
        """Frames of a file that is here, and that no longer has the line."""

    def find(self, frame: Frame) -> Line | None:
        if _CELL.search(frame.path):
            return self._in_cell(frame)
        namesakes = self._namesakes(frame)
        found = [
            ((-depth, abs(row - frame.row), len(path)), Line(path, row))
            for path, depth in namesakes.items()
            if depth == max(namesakes.values())
            for row in self._showing(path, frame)
        ]
        if not found and namesakes:
            self.changed.append(frame)
        return min(found)[1] if found else None

    def location(self, line: Line) -> Location:
        """To the end of its statement: a frame gives the first row of a call, and the fault may be an argument."""
        end = next((rows[-1] for rows in self._statements(line.path) if line.row in rows), line.row)
        lines = self._documents.lines(line.path)
        first, last = lines.line(line.row), lines.line(end).rstrip()
        start = len(first) - len(first.lstrip())
        return Location(line.path, Position(line.row, start + 1), Position(end, len(last) + 1))

    def _namesakes(self, frame: Frame) -> dict[str, int]:
        """The files whose paths end as the frame's does, each with the number of names in common."""
        parts = frame.path.replace("\\", "/").split("/")
        if is_foreign(frame) and not within_package(frame.path):
            return {}
        # The project itself may have been installed there. Then all of the path within the package agrees.
        least = len(within_package(frame.path).split("/"))
        depths = {
            path: sum(takewhile(bool, map(eq, parts[::-1], path.split(os.sep)[::-1])))
            for path in self._by_name.get(parts[-1], ())
        }
        return {path: depth for path, depth in depths.items() if depth >= least}

    def _in_cell(self, frame: Frame) -> Line | None:
        """A cell has no name in a traceback, so it is known by the text of the line, and then by its row."""
        found = [
            (abs(notebook.locate(Position(row, 1))[1].row - frame.row), Line(path, row))
            for path in self._notebooks
            if frame.source and (notebook := self._documents.notebook(path))
            for row in self._showing(path, frame)
        ]
        return min(found)[1] if found else None

    def _showing(self, path: str, frame: Frame) -> list[int]:
        rows, shown = self._rows(path), "".join(frame.source.split())
        if not shown:
            return [frame.row] if 0 < frame.row <= len(rows) else []
        same = [row for row, text in enumerate(rows, 1) if text == shown]
        # A narrow terminal cuts the line short, and Paddle drops its comment.
        is_cut = 0 < frame.row <= len(rows) and rows[frame.row - 1].startswith(shown.rstrip("…"))
        return [frame.row] if is_cut else same

    def _parse(self, path: str) -> list[range]:
        """The rows of each statement that has no block."""
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = ast.walk(ast.parse(self._documents.text(path)))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return []
        simple = (node for node in nodes if isinstance(node, (ast.Expr, ast.Assign, ast.AnnAssign, ast.Return)))
        return [range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in simple]

    def _read(self, path: str) -> list[str]:
        lines = self._documents.lines(path)
        return ["".join(lines.line(row).split()) for row in range(1, len(lines) + 1)]
