"""Sets the static findings for one target beside what really happened."""

import os
from collections.abc import Iterable

from modellint.findings import Finding, Location
from modellint.verify.results import Breaks, Check, Fault, Judged, Line, Prediction, Run, Surprise

WIDEST_SPAN = 8
"""A finding that underlines more lines than this stands only for its first."""

SHOWN_BY = {"training": "modes", "folded": "keys"}
"""A silent rule with one of these words in its name shows in that comparison. The others show in the outputs."""


def judge(target: str, run: Run, findings: Iterable[Finding]) -> Judged:
    checks = run.targets[target]
    relevant = [finding for finding in findings if target in finding.targets]
    confirmed: dict[Finding, str] = {}
    surprises = []
    faulty = [finding for finding in relevant if not (finding.breaks and finding.silent)]
    for check in checks:
        for fault in check.faults:
            if blamed := _blame(check, fault, relevant if check.name == "converts" else faulty, run):
                for finding in blamed:
                    confirmed.setdefault(finding, fault.message)
            elif not _repeats(check, fault, checks):
                surprises.append(Surprise(check.name, fault))
    breaks = None if checks[0].breaks is None else _compare_breaks(checks[0].breaks, relevant, confirmed)
    predictions = [
        Prediction(finding, "confirmed", confirmed[finding]) if finding in confirmed else _unseen(finding, checks, run)
        for finding in relevant
        if finding in confirmed or finding.severity != "info"
    ]
    return Judged(target, checks, tuple(predictions), tuple(surprises), breaks)


def _compare_breaks(observed: tuple[Fault, ...], findings: list[Finding], confirmed: dict[Finding, str]) -> Breaks:
    predicted = {line: finding for finding in findings for place in finding.breaks for line in _rows(place)}
    for fault in observed:
        if fault.lines and fault.lines[0] in predicted:
            confirmed.setdefault(predicted[fault.lines[0]], f"A plain call breaks the graph: {fault.message}")
    count = len({(place.filename, place.start.row) for finding in findings for place in finding.breaks})
    return Breaks(observed, count, tuple(fault for fault in observed if predicted.keys().isdisjoint(fault.lines[:1])))


def _blame(check: Check, fault: Fault, findings: list[Finding], run: Run) -> list[Finding]:
    """The findings that account for a fault: those on its innermost line that has any, else those of its kind."""
    for line in fault.lines:
        if found := [finding for finding in findings if line in _lines(finding)]:
            return [finding for finding in found if not finding.silent] or found
    if fault.lines and check.name == "converts":
        return []
    executed = [finding for finding in findings if _ran(finding, run)]
    if check.status == "differs" or fault.lines:  # What was captured wrongly can go wrong on any line.
        executed = [finding for finding in executed if finding.silent and _shows_in(finding, check.name)]
    else:
        # With no line to go by, one candidate is an explanation and several are a guess.
        loud = [finding for finding in executed if not finding.silent and finding.severity != "info"]
        late = [finding for finding in executed if check.name != "converts" and _shows_in(finding, check.name)]
        executed = loud if len(loud) == 1 or check.name != "converts" else []
        executed = executed or late
    return [finding for finding in executed if finding.severity != "info"] or executed


def _shows_in(finding: Finding, check: str) -> bool:
    own = next((name for word, name in SHOWN_BY.items() if word in finding.name.split("-")), None)
    return check == own if own else check != "keys"


def _repeats(check: Check, fault: Fault, checks: tuple[Check, ...]) -> bool:
    """Once the plain outputs are wrong, those in another mode or batch size are no news."""
    wrong_outputs = any(other.name == "outputs" and other.faults for other in checks)
    return wrong_outputs and check.name in ("modes", "batch")


def _unseen(finding: Finding, checks: tuple[Check, ...], run: Run) -> Prediction:
    converts = checks[0]
    if converts.status == "skipped":
        return Prediction(finding, "not reached", converts.note)
    if not _ran(finding, run) and not (converts.faults and "script" in finding.targets):
        return Prediction(finding, "not reproduced", "this line did not run with these arguments and inputs")
    if converts.faults and not (finding.breaks and finding.silent):
        return Prediction(finding, "not reached", "the tool stopped at another failure")
    return Prediction(finding, "not reproduced", "the line ran, and no comparison showed this")


def _lines(finding: Finding) -> set[Line]:
    """Its own rows and those of its causes. Its callers are no evidence, because other findings share them."""
    places = [finding.location, *(place for place, role in finding.related if not role.startswith("called from"))]
    return {line for place in places for line in _rows(place)}


def _rows(place: Location) -> list[Line]:
    first, last = place.start.row, place.end.row
    path = os.path.realpath(place.filename)
    return [(path, row) for row in range(first, last + 1 if last - first < WIDEST_SPAN else first + 1)]


def _ran(finding: Finding, run: Run) -> bool:
    """Module bodies are not watched, so a finding at module level has run if its cause has."""
    lines = _rows(finding.location) if finding.symbol else _lines(finding)
    return any(row in run.ran.get(path, ()) for path, row in lines)
