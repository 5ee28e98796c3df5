"""A first answer for a keystroke in a file of many models: one of them is evaluated again, and the rest are carried."""

from typing import NamedTuple

from modellint.engine.carrying import Shift, carry
from modellint.engine.records import Record
from modellint.engine.results import FileResult, Reach
from modellint.findings import Gap, Location
from modellint.project import Files

# A file that takes fewer steps is evaluated in full at once.
_PROMPT_STEPS = 2_000


class Retyped(NamedTuple):
    result: FileResult
    """From before the edit, with its positions brought up to date."""
    rows: tuple[int, int]
    """The first and last that were edited."""


class Retyping:
    """Keeps the latest result of each open file, with the text that it was worked out for."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._latest: dict[str, tuple[str, Record]] = {}

    def keep(self, records: dict[str, Record]) -> None:
        buffers = self._files.buffers
        self._latest = {path: (buffers[path], record) for path, record in records.items() if path in buffers}

    def of(self, path: str) -> Retyped | None:
        """None unless the file is slow to evaluate, and nothing else that it read has changed."""
        if path not in self._latest or path not in self._files.buffers:
            return None
        before, record = self._latest[path]
        text, result = self._files.buffers[path], record.value("result")
        if text == before or result is None or result.steps < _PROMPT_STEPS:
            return None
        if not self._files.match({other: state for other, state in record.reads.items() if other != path}):
            return None
        shift = Shift.between(before, text)
        result = carry(result, {path: shift})
        entries = tuple(entry._replace(reaches=_moved(entry.reaches, path, shift)) for entry in result.entries)
        result = result._replace(entries=entries, unread=_moved(result.unread, path, shift))
        return Retyped(result, (shift.first, max(shift.first, shift.last + shift.by)))


def _moved(reaches: tuple[Reach, ...], path: str, shift: Shift) -> tuple[Reach, ...]:
    def gap(old: Gap) -> Gap:
        if old.location is None or old.location.filename != path:
            return old
        return old._replace(location=Location(path, shift.move(old.location.start), shift.move(old.location.end)))

    return tuple(reach._replace(gaps=tuple(map(gap, reach.gaps))) for reach in reaches)
