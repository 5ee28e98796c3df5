"""Rows and columns of a text. Lines end at LF, CRLF or CR only, unlike `str.splitlines`."""

import re
from bisect import bisect_right
from itertools import accumulate

from modellint.findings import Position

LINE_END = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    """Each line with its line end."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


class Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        ended = text.replace("\r\n", " \n").replace("\r", "\n").split("\n")[:-1]  # The same lengths, with one line end.
        self._starts = [0, *accumulate([len(line) + 1 for line in ended])]

    def __len__(self) -> int:
        return len(self._starts)

    def start(self, row: int) -> int:
        return self._starts[max(row, 1) - 1] if row <= len(self._starts) else len(self.text)

    def line(self, row: int) -> str:
        """Without its line end. Empty past the end of the text."""
        return self.text[self.start(row) : self.start(row + 1)].rstrip("\r\n")

    def before(self, offset: int) -> str:
        """What its line holds up to there."""
        return self.text[self._starts[bisect_right(self._starts, offset) - 1] : offset]

    def offset(self, position: Position) -> int:
        return min(self.start(position.row) + position.column - 1, len(self.text))

    def position(self, offset: int) -> Position:
        row = bisect_right(self._starts, offset)
        return Position(row, offset - self._starts[row - 1] + 1)
