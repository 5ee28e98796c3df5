"""What one failure shows of the project, and how well a finding accounts for it."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from modellint.config.options import SEVERITIES
from modellint.explain.frames import Finder, Line, is_foreign, within_package
from modellint.explain.signs import tools_at, tools_in
from modellint.explain.texts import matching
from modellint.explain.tracebacks import Failure, Raised
from modellint.findings import Finding, Location

_REPLAY = "failed in the TorchScript interpreter"
_WIDEST_SPAN = 8
"""A finding that underlines more rows than this stands only for its first."""


class Kind(IntEnum):
    """Of evidence for a finding, the weakest first."""

    NONE = 0
    AFTERMATH = 1
    """No line of a model raised. A copy, or what a tool captured wrongly, fails far from the cause."""
    NAMED = 2
    """The rule quotes the error, and the error names the definition."""
    ON_THE_WAY = 3
    """The finding is on a caller of the line that raised, or leads to that line."""
    RAISED_THERE = 4


class Stop(NamedTuple):
    """The innermost line of the project in one exception."""

    line: Line
    raised: Raised
    callers: list[Line]
    """Innermost first."""
    is_inside_tool: bool
    """A tool was running this line. Otherwise the line called the tool, or there is none."""


class Evidence:
    def __init__(self, failure: Failure, finder: Finder) -> None:
        self.failure = failure
        self.tools = tools_in(failure)
        self.is_warning = failure[-1].kind.endswith("Warning")
        stops = filter(None, (_stop(raised, finder) for raised in failure))
        self.stops = sorted(stops, key=lambda stop: not stop.is_inside_tool)
        frames = [frame for raised in failure for frame in raised.frames]
        self.is_elsewhere = not self.stops and not all(map(is_foreign, frames))
        """It ran through code that is not in this project."""
        # A graph that is being replayed quotes where an operator came from, which need not be where it went wrong.
        self._is_inside = any(stop.is_inside_tool and _REPLAY not in stop.raised.text for stop in self.stops)
        self._stopped = {line for stop in self.stops for line in _rows(finder.location(stop.line))}
        self._lines = self._stopped | {line for stop in self.stops for line in stop.callers}
        self._installed = {Line(name, frame.row) for frame in frames if (name := within_package(frame.path))}
        self._text = "\n".join(raised.text for raised in failure)
        matches = [match for raised in failure for match in matching(raised.text)]
        self.matches = sorted(matches, key=lambda match: -match.strength)

    def best(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that have the best kind of evidence, the likeliest first."""
        weighed = [(self._weigh(finding), finding) for finding in findings if finding.targets]
        weighed.sort(key=lambda pair: pair[0], reverse=True)
        return [finding for weight, finding in weighed if weight[0] and weight[:4] == weighed[0][0][:4]]

    def _weigh(self, finding: Finding) -> tuple[float, ...]:
        """First the kind of evidence, and then what tells equals apart."""
        match = next((match for match in self.matches if match.page.code == finding.code), None)
        own, related = _rows(finding.location), {line for other in finding.related for line in _rows(other.location)}
        by_tool = not set(finding.targets).isdisjoint(self.tools)
        is_loud = not finding.silent and finding.severity != "info"
        is_certain = is_loud and finding.severity == "error" and (not self.tools or "eager" in finding.targets)
        fits = bool(match) or (not self.is_warning and (by_tool or is_certain))
        is_on_the_way = bool(own & self._lines or related & self._stopped)
        is_named, is_telling = self._names(finding), bool(match and not match.is_everyday)
        is_in_script = not {line.path for line in self._lines}.isdisjoint(line.path for line in own | related)
        # An error outside the script is that of another call, unless its result was saved and is now being run.
        is_here = is_in_script or finding.silent or finding.severity != "error"
        is_possible = "<locals>" not in self._text and (not self.stops or (by_tool and is_here))

        if fits and own & self._stopped and (match or not finding.silent or self.stops[0].is_inside_tool):
            kind = Kind.RAISED_THERE
        elif is_on_the_way and (match or (fits and is_loud and not self._is_inside)):
            kind = Kind.ON_THE_WAY
        elif match and is_named and (is_telling or is_in_script):
            kind = Kind.NAMED
        elif self._is_inside or self.is_elsewhere:
            kind = Kind.NONE
        elif (is_telling and is_possible) or (fits and finding.silent and is_in_script):
            kind = Kind.AFTERMATH
        else:
            kind = Kind.NONE
        rank, shared = -SEVERITIES.index(finding.severity), len(related & (self._lines | self._installed))
        return kind, bool(match), is_named, is_in_script, by_tool, rank, match.strength if match else 0, shared

    def _names(self, finding: Finding) -> bool:
        """Whether the error names the definition, as `Net.__init__.<locals>.<lambda>` does."""
        owner = finding.symbol.partition(".")[0]
        return bool(owner and re.search(rf"(?<=['\" .]){re.escape(owner)}(?=['\".])", self._text))


def _stop(raised: Raised, finder: Finder) -> Stop | None:
    lines: list[Line] = []
    has_tool = is_inside = False
    for frame in raised.frames:
        if line := finder.find(frame):
            lines.append(line)
            is_inside = has_tool or frame.is_quoted
        elif frame in finder.changed[-1:]:
            lines.clear()  # Its callers are not where it failed.
        else:
            has_tool = has_tool or bool(tools_at(frame.path))
    return Stop(lines[-1], raised, lines[-2::-1], is_inside) if lines else None


def _rows(location: Location) -> set[Line]:
    first, last = location.start.row, location.end.row
    rows = range(first, last + 1) if last - first < _WIDEST_SPAN else [first]
    names = filter(None, (location.filename, within_package(location.filename)))
    return {Line(name, row) for name in names for row in rows}
