"""The text that findings refer to: an unsaved buffer, a notebook's cells, or the file on disk."""

import errno
import os
import re
import stat
from typing import NamedTuple

from modellint.checker.notebook import Notebook
from modellint.checker.notebook_file import BrokenNotebook, read_cells
from modellint.checker.problems import BROKEN_NOTEBOOK, UNREADABLE
from modellint.checker.suppressions import MARKER, Suppressions
from modellint.config.resolver import stamp
from modellint.findings import Finding, Position
from modellint.project import MAX_FILE_BYTES
from modellint.text.lines import Lines


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read_bytes(path: str, limit: int = -1) -> bytes:
    """Raises OSError for a pipe or a device too, which could block for ever."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    if 0 <= limit < status.st_size:
        raise OSError(errno.EFBIG, "Too large")
    with open(path, "rb") as file:
        return file.read()


def _source_bytes(path: str) -> bytes:
    try:
        return read_bytes(path, MAX_FILE_BYTES)
    except OSError:
        return b""


def _decoded(data: bytes) -> str:
    from modellint.syntax import DecodeError, decode

    try:
        return decode(data).text
    except DecodeError:
        return ""


def parse_notebook(data: bytes) -> Notebook:
    try:
        return Notebook(read_cells(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise BrokenNotebook(f"byte {error.start} is not UTF-8") from None


def broken_notebook(path: str, error: BrokenNotebook) -> Finding:
    return BROKEN_NOTEBOOK.in_file(path, f"This notebook was not checked: {error}.")


class _Stored(NamedTuple):
    stamp: tuple[int, int] | None
    notebook: Notebook
    problem: Finding | None


class Documents:
    def __init__(self) -> None:
        self.buffers: dict[str, str] = {}
        self.open_notebooks: dict[str, Notebook] = {}
        self._notebooks: dict[str, _Stored] = {}
        self._suppressions: dict[str, tuple[object, Suppressions | None]] = {}

    def notebook(self, path: str) -> Notebook | None:
        """None for a Python file, and for a notebook that was given as plain text."""
        if path in self.buffers or not is_notebook(path):
            return self.open_notebooks.get(path)
        return self._stored(path).notebook

    def problem(self, path: str) -> Finding | None:
        """Why a notebook on disk cannot be read. The engine says that for Python files."""
        return self._stored(path).problem if is_notebook(path) and path not in self.buffers else None

    def text(self, path: str) -> str:
        """What the analysis saw. Empty when the file cannot be read."""
        if path in self.buffers:
            return self.buffers[path]
        notebook = self.notebook(path)
        return notebook.text if notebook else _decoded(_source_bytes(path))

    def lines(self, path: str) -> Lines:
        return Lines(self.text(path))

    def suppressions(self, path: str) -> Suppressions | None:
        """None, at little cost, for the many files that have no directive."""
        version = self.buffers[path] if path in self.buffers else stamp(path)
        if path not in self._suppressions or self._suppressions[path][0] != version:
            on_disk = path not in self.buffers and not is_notebook(path)
            text = "" if on_disk and MARKER.encode() not in _source_bytes(path) else self.text(path)
            self._suppressions[path] = (version, Suppressions(path, text) if MARKER in text else None)
        return self._suppressions[path][1]

    def by_cell(self, prose: str, path: str) -> str:
        """Turn each `train.ipynb:40` that means this notebook into `train.ipynb:cell 3:2`."""
        name = os.path.basename(path)
        if name not in prose or not (notebook := self.notebook(path)):
            return prose

        def respell(match: re.Match[str]) -> str:
            index, position = notebook.locate(Position(int(match[1]), 1))
            return f"{name}:cell {index + 1}:{position.row}"

        return re.sub(rf"(?<![\w.-]){re.escape(name)}:(\d+)", respell, prose)

    def _stored(self, path: str) -> _Stored:
        now = stamp(path)
        if path not in self._notebooks or self._notebooks[path].stamp != now:
            notebook, problem = Notebook([]), None
            try:
                notebook = parse_notebook(read_bytes(path))
            except OSError as error:
                problem = UNREADABLE.in_file(path, f"This notebook was not checked: {error.strerror}.")
            except BrokenNotebook as error:
                problem = broken_notebook(path, error)
            self._notebooks[path] = _Stored(now, notebook, problem)
        return self._notebooks[path]
