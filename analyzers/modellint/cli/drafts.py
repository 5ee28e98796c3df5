"""A file's content while it is being edited in memory."""

from collections.abc import Sequence
from typing import NamedTuple

from modellint.checker import Checker, Notebook
from modellint.checker.documents import is_notebook, parse_notebook
from modellint.checker.edits import apply_edits
from modellint.checker.fixing import breaks_syntax
from modellint.checker.notebook_file import write_cells
from modellint.cli import writing
from modellint.findings import Edit
from modellint.syntax import decode
from modellint.text.lines import Lines


class BadEdit(Exception):
    """The message says what the result would be."""


class Draft(NamedTuple):
    path: str
    original: bytes
    data: bytes
    text: str
    """What the analysis sees."""
    encoding: str = "utf-8"
    original_notebook: Notebook | None = None
    notebook: Notebook | None = None
    is_new: bool = False
    """Whether a fix creates the file."""
    beside: str = ""
    """For a file that was not asked about, the one whose fix led here."""

    @classmethod
    def open(cls, path: str, data: bytes) -> "Draft":
        """Raises DecodeError or BrokenNotebook."""
        if is_notebook(path):
            notebook = parse_notebook(data)
            return cls(path, data, data, notebook.text, "utf-8", notebook, notebook)
        decoded = decode(data)
        return cls(path, data, data, decoded.text, decoded.encoding)

    @classmethod
    def new(cls, path: str) -> "Draft":
        return cls(path, b"", b"", "", is_new=True)

    @property
    def is_changed(self) -> bool:
        return self.data != self.original

    def show_to(self, checker: Checker) -> None:
        if self.notebook:
            checker.set_notebook(self.path, self.notebook)
        else:
            checker.set_text(self.path, None if self.is_new and not self.text else self.text)
        if self.beside:
            checker.join(self.path, self.beside)

    def save(self) -> None:
        """Raises OSError or `writing.ChangedMeanwhile`."""
        if self.is_new:
            writing.create(self.path, self.data)
        else:
            writing.replace(self.path, self.data, expected=self.original)

    def edited(self, edits: Sequence[Edit]) -> "Draft":
        """Every byte outside the edits is kept. Raises BadEdit rather than return a broken file."""
        try:
            draft = self._with_cells(self.notebook, edits) if self.notebook else self._with_text(edits)
        except ValueError:
            raise BadEdit(f"could not be saved as {self.encoding}") from None
        if breaks_syntax(self.text, draft.text):
            raise BadEdit("would not parse")
        return draft

    def _with_text(self, edits: Sequence[Edit]) -> "Draft":
        offset = Lines(self.text).offset
        data = decode(self.data).splice((offset(edit.start), offset(edit.end), edit.content) for edit in edits)
        decoded = decode(data)
        if decoded.encoding != self.encoding:
            raise BadEdit("would lose its encoding declaration")
        if decoded.text != apply_edits(self.text, edits):
            raise BadEdit(f"could not be saved as {self.encoding}")
        return self._replace(data=data, text=decoded.text)

    def _with_cells(self, notebook: Notebook, edits: Sequence[Edit]) -> "Draft":
        edited = notebook.edited(edits)
        if edited is None:
            raise BadEdit("would not fit the notebook's cells")
        data = write_cells(self.data.decode(), notebook.cells, edited.cells).encode()
        return self._replace(data=data, text=edited.text, notebook=edited)
