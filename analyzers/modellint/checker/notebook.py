"""The code cells of a notebook as one Python text, and the way back from that text to the cells."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property

from modellint.checker.edits import apply_edits
from modellint.checker.magics import has_cell_magic, margins, mask
from modellint.findings import Edit, Position
from modellint.text.lines import Lines


class Notebook:
    """`cells` holds the source of each cell. Pass "" for one that is not code, so that indexes stay true.

    Findings in a notebook have positions in `text`. Cell indexes count from 0.
    """

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = tuple(cells)
        # The added line end keeps the end of a cell apart from the start of the next.
        closed = [cell + ("\r" if cell.endswith("\r") else "\n") for cell in cells]
        self.unmasked = "".join(closed)
        masked = [mask(cell) for cell in closed]
        self.text = "".join(masked)
        self._code = [index for index, cell in enumerate(masked) if cell.strip()]
        self._margins = [margins(cell) for cell in closed]
        self.first_rows: list[int] = []
        row = 1
        for cell in cells:
            self.first_rows.append(row)
            row += len(Lines(cell))
        self._end_row = row

    def locate(self, position: Position) -> tuple[int, Position]:
        """The cell that holds a position of `text`, and the position in that cell."""
        if not self.cells:
            return 0, position
        if position.row >= self._end_row:
            return len(self.cells) - 1, self._end_of(len(self.cells) - 1)
        index = bisect_right(self.first_rows, position.row) - 1
        row = position.row - self.first_rows[index] + 1
        return index, Position(row, position.column + self.margin(index, row))

    def margin(self, index: int, row: int) -> int:
        """How many columns at the start of a cell's row are not in `text`: a pasted indent or prompt."""
        return sum(self._margins[index][row - 1 : row])

    def locate_range(self, start: Position, end: Position) -> tuple[int, Position, Position]:
        """As `locate`. A range that runs past its cell is cut short."""
        index, first = self.locate(start)
        last_index, last = self.locate(end)
        return index, first, last if last_index == index else self._end_of(index)

    def cell_edits(self, edits: Sequence[Edit]) -> list[tuple[int, Edit]] | None:
        """Edits of `text` as (cell, edit in that cell). None when one would touch a magic or span cells."""
        placed = []
        for edit in edits:
            one = self._place(edit)
            if not one or not self._fits(edit, one[0]):
                return None
            placed.append(one)
        return placed

    def edited(self, edits: Sequence[Edit]) -> "Notebook | None":
        placed = self.cell_edits(edits)
        if placed is None:
            return None
        by_cell: dict[int, list[Edit]] = {}
        for index, edit in placed:
            by_cell.setdefault(index, []).append(edit)
        return Notebook([apply_edits(cell, by_cell.get(index, [])) for index, cell in enumerate(self.cells)])

    @cached_property
    def _lines(self) -> tuple[Lines, Lines]:
        return Lines(self.text), Lines(self.unmasked)

    def _fits(self, edit: Edit, index: int) -> bool:
        masked, unmasked = self._lines
        # A new line in a pasted cell would lack the margin.
        if self._margins[index] and (edit.start.row != edit.end.row or len(Lines(edit.content)) > 1):
            return False
        for row in range(edit.start.row, edit.end.row + 1):
            seen, real = masked.line(row), unmasked.line(row)[self.margin(index, row - self.first_rows[index] + 1) :]
            if seen != real and not _spares_magic(edit, row, seen, real):
                return False
        return True

    def _place(self, edit: Edit) -> tuple[int, Edit] | None:
        if not self.cells:
            return None
        index, start, end = self.locate_range(edit.start, edit.end)
        if edit.start == edit.end and (start == (1, 1) or edit.start.row >= self._end_row):
            return self._between_cells(edit.content, index + (edit.start.row >= self._end_row))
        following = self.first_rows[index + 1] if index + 1 < len(self.cells) else self._end_row
        if edit.end > Position(following, 1):
            return None
        reaches_past = edit.end.row == following
        return index, Edit(edit.content.removesuffix("\n") if reaches_past else edit.content, start, end)

    def _between_cells(self, content: str, following: int) -> tuple[int, Edit] | None:
        """New lines end the code cell before, unless they end in a blank line, as a helper above its user does."""
        split = bisect_left(self._code, following)
        before, after = self._code[max(split - 1, 0) : split], self._code[split : split + 1]
        is_lead_in = content.replace("\r", "").endswith("\n\n") and not content.lstrip("\r\n").startswith((" ", "\t"))
        if after and not has_cell_magic(self.cells[after[0]]) and (is_lead_in or not before):
            return after[0], Edit(content, Position(1, 1), Position(1, 1))
        if not before:
            return None
        end = self._end_of(before[-1])
        return before[-1], Edit(("\n" if end.column > 1 else "") + content.rstrip("\r\n"), end, end)

    def _end_of(self, index: int) -> Position:
        return Lines(self.cells[index]).position(len(self.cells[index]))


def _spares_magic(edit: Edit, row: int, seen: str, real: str) -> bool:
    """Whether an edit stays clear of the masked part of a row: it ends before the row, or follows a `%time`."""
    if edit.end == (row, 1):
        return True
    rest = real[edit.start.column - 1 :]
    return edit.start.row == row and seen.lstrip().startswith("0;") and seen[edit.start.column - 1 :] == rest
