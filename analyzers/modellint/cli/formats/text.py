"""The `full` and `concise` formats, for people."""

import re
from collections.abc import Iterator, Sequence

from modellint.checker.verdicts import plural
from modellint.cli.places import Place, Places
from modellint.cli.terminal import Style, plain, screen_width
from modellint.config.resolver import installed_in
from modellint.findings import Finding

_MOST_UNGROUPED = 10
_WIDEST_LINE = 160
_MOST_ROWS = 3
_MOST_RELATED = 3
_IN_TRAIL = re.compile(r"called from |\w+ here \(")


def concise(findings: Sequence[Finding], places: Places, style: Style) -> str:
    return "".join(f"{_header(finding, places, style)} {plain(finding.message)}\n" for finding in findings)


def full(findings: Sequence[Finding], places: Places, style: Style, *, group: bool = True) -> str:
    """In long output, each class has a heading, and only the first finding of each cause is told in full."""
    if not group or len(findings) <= _MOST_UNGROUPED:
        return "".join(_told([finding], places, style) for finding in findings)
    causes: dict[object, list[Finding]] = {}
    for finding in findings:
        causes.setdefault((finding.code, finding.severity, _cause(finding)), []).append(finding)
    owners: dict[tuple[str, str], list[list[Finding]]] = {}
    for alike in causes.values():
        owners.setdefault(_owner(alike[0]), []).append(alike)
    return "".join(
        _heading(groups, places, style) + "".join(_told(alike, places, style) for alike in groups)
        for groups in owners.values()
    )


def _owner(finding: Finding) -> tuple[str, str]:
    """The file, and the top-level class or function."""
    return finding.location.filename, finding.symbol.partition(".")[0]


def _cause(finding: Finding) -> object:
    """A line of an installed package is one cause for all who reach it. Otherwise a rule in one class is."""
    first = finding.related[0].location if finding.related else finding.location
    is_installed = first.filename != finding.location.filename and installed_in(first.filename)
    return first if is_installed and not installed_in(finding.location.filename) else _owner(finding)


def _heading(groups: list[list[Finding]], places: Places, style: Style) -> str:
    filename, name = _owner(groups[0][0])
    path = places.path(filename, short=True)
    title = f"{name} in {path}" if name else path
    return style(plain(f"== {title}: {plural(sum(map(len, groups)), 'finding')}"), "strong") + "\n\n"


def _told(alike: Sequence[Finding], places: Places, style: Style) -> str:
    first, *others = alike
    lines = [_header(first, places, style, short=True), *_body(first, places, style)]
    if others:
        lines.append(f"also at {plural(len(others), 'more place')}:")
    for other in others:
        place = places.of(other.location)
        code = "".join(_clip("", places.lines(place).line(place.start.row).strip(), ""))
        targets = f" [{', '.join(other.targets)}]" if other.targets != first.targets else ""
        lines.append(f"  {plain(places.label(other.location, short=True))}:{targets} {style(_shown(code), 'dim')}")
    return "\n  ".join(lines) + "\n\n"


def _header(finding: Finding, places: Places, style: Style, *, short: bool = False) -> str:
    parts = [
        style(plain(places.label(finding.location, short=short)), "strong") + ":",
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
    causes = [
        other for other in dict.fromkeys(finding.related) if not (finding.trail and _IN_TRAIL.match(other.message))
    ]
    for related in causes[:_MOST_RELATED]:
        yield style(plain(f"{places.label(related.location, short=True)}: {related.message}"), "dim")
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
