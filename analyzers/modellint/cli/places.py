"""Locations as the user sees them: short paths, and rows within a notebook's cell."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from modellint.checker import Checker
from modellint.config.resolver import installed_in
from modellint.findings import Edit, Location, Position
from modellint.project.paths import is_inside, lineage
from modellint.text.lines import Lines


class Place(NamedTuple):
    filename: str
    cell: int | None
    """Counts every cell from 1, Markdown too."""
    start: Position
    end: Position


class Places:
    def __init__(self, checker: Checker) -> None:
        self.cwd = checker.cwd
        self._documents = checker.documents
        self._lines: dict[tuple[str, int | None], Lines] = {}

    def path(self, filename: str, *, short: bool = False) -> str:
        """With `short`, a file of an installed package is `timm/layers/mlp.py`."""
        if short and (site := installed_in(filename)):
            return os.path.relpath(filename, site)
        return os.path.relpath(filename, self.cwd) if is_inside(filename, self.cwd) else filename

    @cached_property
    def repository(self) -> str:
        """The top of the checkout, from which a hosting service counts paths."""
        return next((folder for folder in lineage(self.cwd) if os.path.exists(os.path.join(folder, ".git"))), self.cwd)

    def text(self, filename: str) -> str:
        return self._documents.text(filename)

    def of(self, location: Location) -> Place:
        notebook = self._documents.notebook(location.filename)
        if not notebook or not notebook.cells:
            return Place(location.filename, None, location.start, location.end)
        index, start, end = notebook.locate_range(location.start, location.end)
        return Place(location.filename, index + 1, start, end)

    def label(self, location: Location, *, short: bool = False) -> str:
        """`model.py:31:13` or `train.ipynb:cell 2:4:1`."""
        place = self.of(location)
        cell = f":cell {place.cell}" if place.cell else ""
        return f"{self.path(place.filename, short=short)}{cell}:{place.start.row}:{place.start.column}"

    def edits(self, filename: str, edits: Sequence[Edit]) -> list[tuple[int | None, Edit]]:
        """Each with its cell."""
        if notebook := self._documents.notebook(filename):
            return [(index + 1, edit) for index, edit in notebook.cell_edits(edits) or ()]
        return [(None, edit) for edit in edits]

    def lines(self, place: Place) -> Lines:
        """The text that the rows of a place count in."""
        key = (place.filename, place.cell)
        if key not in self._lines:
            notebook = self._documents.notebook(place.filename)
            text = notebook.cells[place.cell - 1] if notebook and place.cell else self._documents.text(place.filename)
            self._lines[key] = Lines(text)
        return self._lines[key]
