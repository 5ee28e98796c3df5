"""The hash of a line by which GitHub code scanning follows an alert from commit to commit.

It is the one that GitHub's upload action computes, so uploads by the action and by the API agree.
"""

import struct
from collections import Counter
from collections.abc import Iterator

from modellint.text.lines import split_lines

_WINDOW = 100
_FACTOR = 37
_END_OF_FILE = "\uffff"


class LineHashes:
    """Each covers the next hundred UTF-16 units that are not blanks, and counts the equal ones above it."""

    def __init__(self, text: str) -> None:
        self._windows = list(_windows(text))

    def of(self, row: int) -> str:
        window, count = self._windows[min(row, len(self._windows)) - 1]
        value = 0
        for unit in struct.unpack(f"<{_WINDOW}H", window):
            value = (value * _FACTOR + unit) % 2**64
        return f"{value:x}:{count}"


def _windows(text: str) -> Iterator[tuple[bytes, int]]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace(" ", "").replace("\t", "") + _END_OF_FILE
    lines = [line.encode("utf-16-le", "surrogatepass") for line in split_lines(text)]
    units, start = b"".join(lines) + bytes(2 * _WINDOW), 0
    seen: Counter[bytes] = Counter()
    for line in lines:
        window = units[start : start + 2 * _WINDOW]
        seen[window] += 1
        yield window, seen[window]
        start += len(line)
