"""The result of `verify`, for a terminal and as JSON."""

import json
import linecache
import os
from collections.abc import Iterator, Sequence

from modellint.checker.edits import is_applicable
from modellint.checker.verdicts import plural
from modellint.cli.formats import records
from modellint.cli.places import Places
from modellint.cli.terminal import Style, plain
from modellint.config.patterns import is_inside
from modellint.config.resolver import installed_in
from modellint.verify.results import CHECKS, Fault, Judged, Line
from modellint.verify.session import Fixes, Verification

HEADINGS = dict(zip(CHECKS, ("converts", "outputs", "keys", "train/eval", "batch size")))
ROLES = {"confirmed": "error", "not reproduced": "info", "not reached": "warning"}
WIDTH = 12


def as_text(result: Verification, places: Places, style: Style, fixes: Fixes, *, written: bool) -> str:
    lines = list(_attempts(result, places, style, written))
    for judged in result.judged:
        if details := list(_details(judged, result, places, style)):
            lines += [style(judged.target, "strong"), *details, ""]
    lines += [*_table(result.judged, style), "", *_summary(result, fixes)]
    return "\n".join(lines) + "\n"


def frames(lines: Sequence[Line]) -> str:
    """The innermost line, and the user's own that leads there."""
    shown = [f"  {_label(line)}: {linecache.getline(*line).strip()}" for line in _telling(lines)]
    return "".join(plain(line) + "\n" for line in shown)


def _telling(lines: Sequence[Line]) -> list[Line]:
    own = [line for line in lines if not installed_in(line[0])]
    return list(dict.fromkeys([*own[:1], *lines[:1]]))


def _label(line: Line) -> str:
    path, cwd = line[0], os.path.realpath(os.getcwd())
    base = installed_in(path) or (cwd if is_inside(path, cwd) else None)
    return f"{os.path.relpath(path, base) if base else path}:{line[1]}"


def _attempts(result: Verification, places: Places, style: Style, written: bool) -> Iterator[str]:
    for finding, objection in result.attempts:
        verb = style("dropped", "warning") if objection else style("fixed" if written else "would fix", "good")
        where = f"{places.path(finding.location.filename)}, {finding.symbol}".rstrip(", ")
        yield f"{verb} {plain(f'{finding.code} {finding.name} in {where}')}"
        yield plain(f"  {objection or (finding.fix.message if finding.fix else '')}")
    if result.attempts:
        yield ""


def _details(judged: Judged, result: Verification, places: Places, style: Style) -> Iterator[str]:
    for finding, standing, reason in judged.predictions:
        heading = plain(f"{places.label(finding.location)}: {finding.code} {finding.name}")
        yield f"  {style(standing, ROLES[standing])} {heading}"
        yield plain(f"    predicted: {finding.message}")
        yield plain(f"    {'observed' if standing == 'confirmed' else 'because'}: {reason}")
    for check, fault in judged.surprises:
        lines = _telling(fault.lines)
        yield f"  {style('not predicted', 'error')} {plain(_label(lines[0])) if lines else HEADINGS[check]}"
        yield plain(f"    observed: {fault.message}")
        for line in lines:
            place = str(line[1]) if line == lines[0] else _label(line)
            text = result.predictor.checker.documents.lines(line[0]).line(line[1])
            yield plain(f"    {place} | {text.strip()}")
    if (breaks := judged.breaks) and (breaks.observed or breaks.predicted):
        for fault in breaks.unpredicted:
            yield f"  {style('not predicted', 'warning')} {plain(', '.join(map(_label, _telling(fault.lines))))}"
            yield plain(f"    observed: A plain call breaks the graph: {fault.message}")
        count, agreed = plural(len(breaks.observed), "line"), len(breaks.observed) - len(breaks.unpredicted)
        counts = f"a plain call breaks the graph on {count}; {breaks.predicted} predicted, {agreed} of them rightly"
        yield f"  {style('note', 'dim')} graph breaks: {counts}"
    for done in judged.checks:
        if done.note:
            yield f"  {style('note', 'dim')} {plain(f'{HEADINGS[done.name]}: {done.note}')}"


def _table(rows: list[Judged], style: Style) -> Iterator[str]:
    yield style("".join(heading.ljust(WIDTH) for heading in ("target", *HEADINGS.values())).rstrip(), "strong")
    for judged in rows:
        statuses = {check.name: check.status for check in judged.checks if check.status != "skipped"}
        cells = [statuses.get(name, "-") for name in CHECKS]
        roles = [{"ok": "good", "-": "dim"}.get(cell, "error") for cell in cells]
        padded = [style(cell, role) + " " * (WIDTH - len(cell)) for cell, role in zip(cells, roles)]
        yield (judged.target.ljust(WIDTH) + "".join(padded)).rstrip()


def _summary(result: Verification, fixes: Fixes) -> Iterator[str]:
    run = result.run
    ran = [judged for judged in result.judged if judged.checks[0].status != "skipped"]
    working = sum(judged.works for judged in ran)
    after = " after the fixes" if result.changes else ""
    name = f"{run.root}, as {_label(_telling(run.call)[0])} converts it," if run.call else run.root
    yield plain(f"{name} passes {working} of {plural(len(ran), 'target')}{after}, on {run.framework} {run.version}.")
    findings = {p.finding for judged in result.judged for p in judged.predictions}
    safe = sum(is_applicable(finding, False) for finding in findings)
    unsafe = sum(is_applicable(finding, True) for finding in findings) - safe
    if safe and fixes == "none":
        yield f"`--fix` would try {plural(safe, 'fix', 'fixes')}."
    if unsafe and fixes != "all":
        yield f"`--fix --unsafe-fixes` would try {plural(unsafe, 'unsafe fix', 'unsafe fixes')}."


def as_json(model: str, result: Verification, places: Places) -> str:
    document = {
        "model": model,
        "framework": result.run.framework,
        "version": result.run.version,
        "targets": {judged.target: _target(judged, places) for judged in result.judged},
        "fixes": [
            {
                "code": finding.code,
                "name": finding.name,
                "filename": finding.location.filename,
                "symbol": finding.symbol,
                "kept": not objection,
                "reason": objection,
            }
            for finding, objection in result.attempts
        ],
    }
    return records.dump(document)


def _target(judged: Judged, places: Places) -> dict[str, object]:
    findings = json.loads(records.render([prediction.finding for prediction in judged.predictions], places))
    breaks = judged.breaks and {
        "observed": [*map(_fault, judged.breaks.observed)],
        "predicted": judged.breaks.predicted,
        "not_predicted": [*map(_fault, judged.breaks.unpredicted)],
    }
    return {
        "works": judged.works,
        "checks": {
            check.name: {"status": check.status, "note": check.note, "faults": [*map(_fault, check.faults)]}
            for check in judged.checks
        },
        "findings": [
            {**record, "standing": prediction.standing, "reason": prediction.reason}
            for record, prediction in zip(findings, judged.predictions)
        ],
        "not_predicted": [{"check": check, **_fault(fault)} for check, fault in judged.surprises],
        **({"breaks": breaks} if breaks else {}),
    }


def _fault(fault: Fault) -> dict[str, object]:
    return {"message": fault.message, "lines": [{"filename": path, "row": row} for path, row in fault.lines]}
