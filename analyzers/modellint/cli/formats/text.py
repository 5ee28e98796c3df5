"""The `full` and `concise` formats, for people."""

import re
from collections.abc import Iterator, Sequence

from modellint.cli.places import Place, Places
from modellint.cli.terminal import Style, plain, screen_width
from modellint.findings import Finding

_WIDEST_LINE = 160
_MOST_ROWS = 3
_MOST_RELATED = 3
_IN_TRAIL = re.compile(r"called from |\w+ here \(")


def concise(findings: Sequence[Finding], places: Places, style: Style) -> str:
    return "".join(f"{_header(finding, places, style)} {plain(finding.message)}\n" for finding in findings)


def full(findings: Sequence[Finding], places: Places, style: Style) -> str:
    return "".join(
        "\n  ".join((_header(finding, places, style), *_body(finding, places, style))) + "\n\n" for finding in findings
    )


def _header(finding: Finding, places: Places, style: Style) -> str:
    parts = [
        style(plain(places.label(finding.location)), "strong") + ":",
        style(f"{finding.severity} {finding.code}", finding.severity),
        finding.name,
    ]
    if finding.targets:
        parts.append(style(f"[{', '.join(finding.targets)}]", "accent"))
    return " ".join(parts)


def _body(finding: Finding, places: Places, style: Style) -> Iterator[str]:
    yield plain(finding.message)
    yield from _snippet(places.of(finding.location), places, style, finding.severity)
    # The trail tells the call chain in one line, which leaves only the causes to show.
    causes = [other for other in finding.related if not (finding.trail and _IN_TRAIL.match(other.message))]
    for related in causes[:_MOST_RELATED]:
        yield style(plain(f"{places.label(related.location)}: {related.message}"), "dim")
    if finding.trail not in finding.message:
        yield style(plain(finding.trail), "dim")
    if finding.fix:
        label = "fix:" if finding.fix.applicability == "safe" else "unsafe fix:"
        yield f"{style(label, 'good')} {plain(finding.fix.message)}"
    elif finding.advice:
        yield f"{style('help:', 'accent')} {plain(finding.advice)}"


def _snippet(place: Place, places: Places, style: Style, role: str) -> Iterator[str]:
    """The flagged rows, underlined. Of a long span, only the first."""
    if place.start == place.end == (1, 1):
        return
    lines = places.lines(place)
    last = place.end.row - (place.end.column == 1 and place.end.row > place.start.row)
    rows = range(place.start.row, last + 1) if last - place.start.row < _MOST_ROWS else [place.start.row]
    gutter = len(str(rows[-1]))
    for row in rows:
        line = lines.line(row)
        if not line.strip():
            continue
        start = place.start.column - 1 if row == place.start.row else len(line) - len(line.lstrip())
        end = place.end.column - 1 if row == place.end.row else len(line.rstrip())
        before, flagged, after = _clip(line[:start], line[start:end], line[max(start, end) :])
        indent = screen_width(_shown(before))
        carets = "^" * max(screen_width(_shown(before + flagged)) - indent, 1)
        yield f"{style(f'{row:>{gutter}} |', 'dim')} {_shown(before + flagged + after).rstrip()}"
        yield f"{style(' ' * gutter + ' |', 'dim')} {' ' * indent}{style(carets, role)}"


def _clip(before: str, flagged: str, after: str) -> tuple[str, str, str]:
    """Keep a generated line of a megabyte from filling the screen."""
    if len(before) + len(flagged) + len(after) <= _WIDEST_LINE:
        return before, flagged, after
    margin = _WIDEST_LINE // 4
    before = before if len(before) <= margin else "..." + before[-margin:]
    if len(flagged) > 2 * margin:
        return before, flagged[: 2 * margin], "..."
    return before, flagged, after if len(after) <= margin else after[:margin] + "..."


def _shown(code: str) -> str:
    return plain(code.replace("\t", "    "))
