"""Carry a result across an edit to a file that it read, as evidence until it can be worked out again.

A keystroke in a widely imported file outdates every importer. Their results seldom change, except in position.
"""

from collections.abc import Mapping
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from modellint.engine.results import Candidate, FileResult, Judgement
from modellint.findings import Finding, Location, Position


class Shift(NamedTuple):
    """The rows from `first` to `last` were replaced, and those after them moved down `by` rows."""

    first: int
    last: int
    by: int

    @classmethod
    def between(cls, before: str, after: str) -> "Shift":
        # Bytes split at the same line ends as `text.lines`, and much faster.
        old, new = (f"{text} ".encode(errors="surrogatepass").splitlines() for text in (before, after))
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        return cls(head + 1, len(old) - tail, len(new) - len(old))

    def touches(self, location: Location) -> bool:
        return location.start.row <= self.last and location.end.row >= self.first

    def move(self, position: Position) -> Position:
        return Position(position.row + self.by, position.column) if position.row > self.last else position


def carry(result: FileResult, shifts: Mapping[str, Shift]) -> FileResult:
    """Findings on edited lines are dropped, and so are fixes in edited files, whose edits may no longer fit."""
    moved: dict[Finding, Finding | None] = {}

    def candidate(old: Candidate) -> Candidate | None:
        finding = old.finding
        places = (finding.location, *(related.location for related in finding.related))
        if not any(place.filename in shifts for place in places) and not _edits_any(finding, shifts):
            return old
        if finding not in moved:
            moved[finding] = _carry_finding(finding, shifts)
        new = moved[finding]
        return new and old._replace(finding=new)

    def judgement(old: Judgement) -> Judgement:
        return old._replace(candidates=tuple(filter(None, map(candidate, old.candidates)))) if old.candidates else old

    entries = tuple(
        entry._replace(judgements=tuple(map(judgement, entry.judgements)), options=tuple(map(judgement, entry.options)))
        for entry in result.entries
    )
    return result._replace(entries=entries)


def _carry_finding(finding: Finding, shifts: Mapping[str, Shift]) -> Finding | None:
    own = shifts.get(finding.location.filename)
    if own and own.touches(finding.location):
        return None
    return finding._replace(
        location=_move(finding.location, shifts),
        related=tuple(one._replace(location=_move(one.location, shifts)) for one in finding.related),
        fix=None if own or _edits_any(finding, shifts) else finding.fix,
    )


def _edits_any(finding: Finding, shifts: Mapping[str, Shift]) -> bool:
    return finding.fix is not None and any(change.filename in shifts for change in finding.fix.elsewhere)


def _move(location: Location, shifts: Mapping[str, Shift]) -> Location:
    shift = shifts.get(location.filename)
    if shift is None or not shift.by:
        return location
    return Location(location.filename, shift.move(location.start), shift.move(location.end))


def _common(old: list[bytes], new: list[bytes]) -> int:
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
