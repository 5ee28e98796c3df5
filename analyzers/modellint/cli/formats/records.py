"""The `json` format: Ruff's shape, plus our fields."""

import json
import re
from collections.abc import Sequence

from modellint.cli.places import Place, Places
from modellint.findings import Edit, Finding, Position

Record = dict[str, object]


def dump(document: object) -> str:
    """Pure ASCII, and with `##[`, which CI runners act on anywhere in a line, spelled as an escape."""
    text = json.dumps(document, indent=2)
    return re.sub(r"(##(?:vso|teamcity)?)\[", r"\1\\u005b", text) + "\n"


def render(findings: Sequence[Finding], places: Places) -> str:
    return dump([_finding(finding, places) for finding in findings])


def place_fields(place: Place) -> Record:
    return {"filename": place.filename, **_span(place.cell, place.start, place.end)}


def _span(cell: int | None, start: Position, end: Position) -> Record:
    return {**({"cell": cell} if cell else {}), "location": start._asdict(), "end_location": end._asdict()}


def _edits(filename: str, edits: Sequence[Edit], places: Places) -> list[Record]:
    return [{"content": one.content, **_span(cell, one.start, one.end)} for cell, one in places.edits(filename, edits)]


def _finding(finding: Finding, places: Places) -> Record:
    others = [
        {"filename": filename, "new": is_new, "edits": _edits(filename, edits, places)}
        for filename, edits, is_new, _ in (finding.fix.elsewhere if finding.fix else ())
    ]
    fix = finding.fix and {
        "applicability": finding.fix.applicability,
        "message": finding.fix.message,
        "edits": _edits(finding.location.filename, finding.fix.edits, places),
        **({"other_files": others} if others else {}),
    }
    return {
        "code": finding.code,
        "name": finding.name,
        "severity": finding.severity,
        "message": finding.message,
        "targets": finding.targets,
        "silent": finding.silent,
        "cell": None,
        **place_fields(places.of(finding.location)),
        "related": [{**place_fields(places.of(other.location)), "message": other.message} for other in finding.related],
        "fix": fix,
        "advice": finding.advice or None,
        "trail": finding.trail or None,
    }
