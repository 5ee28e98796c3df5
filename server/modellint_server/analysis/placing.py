"""From the checker's rows and columns to the editor's documents, cells and encoding."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from modellint.checker import Checker
from modellint.checker.documents import is_notebook
from modellint.checker.edits import changes_of
from modellint.findings import Edit, Finding, Location, Position
from modellint.text.lines import split_lines
from modellint_server.analysis.messages import Change, Problem, Situation, Span
from modellint_server.analysis.pages import page
from modellint_server.text import Text


class Placer:
    """Good for one analysis."""

    def __init__(self, checker: Checker, situation: Situation) -> None:
        self._documents = checker.documents
        self._encoding = situation.encoding
        self._open = {buffer.path: buffer for buffer in situation.buffers}
        self._texts: dict[tuple[str, int], Text] = {}

    def problem(self, finding: Finding) -> Problem:
        path = finding.location.filename
        related = tuple((self.span(place), self._cell_label(place) + message) for place, message in finding.related)
        fix = self._fix(finding) if path in self._open else ()
        finding = finding._replace(message=self._cell_label(finding.location) + finding.message)
        return Problem(finding, self.span(finding.location), related, fix, page(finding.code))

    def span(self, location: Location) -> Span:
        path, start, end = location
        notebook = self._documents.notebook(path)
        if notebook is None:
            return self._span(path, 0, start, end)
        if path in self._open:
            return self._span(path, *notebook.locate_range(start, end))
        # The cells of a closed notebook have no URI.
        return Span(Path(path).as_uri(), (0, 0), (0, 0))

    def _cell_label(self, location: Location) -> str:
        notebook = None if location.filename in self._open else self._documents.notebook(location.filename)
        if not notebook or not notebook.cells:
            return ""
        cell, position = notebook.locate(location.start)
        return f"Cell {cell + 1}, line {position.row}: "

    def _fix(self, finding: Finding) -> tuple[Change, ...]:
        changes = changes_of(finding)
        if any(is_notebook(change.filename) and change.filename not in self._open for change in changes):
            return ()
        return tuple(
            one._replace(creates=is_new) for path, edits, is_new, _ in changes for one in self.changes(path, edits)
        )

    def changes(self, path: str, edits: Sequence[Edit]) -> tuple[Change, ...]:
        notebook = self._documents.notebook(path)
        placed = notebook.cell_edits(edits) or [] if notebook else [(0, edit) for edit in edits]
        return tuple(Change(self._span(path, part, edit.start, edit.end), edit.content) for part, edit in placed)

    def _span(self, path: str, part: int, start: Position, end: Position) -> Span:
        buffer = self._open.get(path)
        if (path, part) not in self._texts:
            content = buffer.parts[part].text if buffer else self._documents.text(path)
            self._texts[path, part] = Text(content, self._encoding)
        text = self._texts[path, part]
        # Some editors leave the byte order mark in the text. The checker never sees it.
        mark = text.text.startswith("\ufeff")
        first, last = (text.point(row - 1, column - 1 + (mark and row == 1)) for row, column in (start, end))
        return Span(buffer.parts[part].uri if buffer else Path(path).as_uri(), first, last)


def differences(uri: str, before: str, after: str, encoding: str) -> Iterator[Change]:
    """Changes of whole lines. One replacement of everything would lose the caret, folds and breakpoints."""
    text, new = Text(before, encoding), split_lines(after)
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, split_lines(text.text), new
    ).get_opcodes():
        if kind != "equal":
            yield Change(Span(uri, text.point(start, 0), text.point(end, 0)), "".join(new[new_start:new_end]))
