"""Tries fixes on a copy of the source held in memory, and keeps those that a real run shows to be harmless."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from modellint.checker import apply_fixes
from modellint.checker.edits import Applied, is_applicable
from modellint.checker.lines import Lines
from modellint.findings import Edit, Finding
from modellint.verify.process import Unrunnable
from modellint.verify.results import Attempt, Run
from modellint.verify.static import Predictor

MOST_ROUNDS = 100

Texts = Mapping[str, str]


class Fixed(NamedTuple):
    texts: Texts
    """The new text of each file that changed."""
    edits: dict[str, list[tuple[Edit, ...]]]
    """The passes that led there, for each of those files."""
    run: Run
    attempts: list[Attempt]


def try_fixes(run: Run, predictor: Predictor, rerun: Callable[[Texts], Run], *, unsafe: bool) -> Fixed:
    """Each round tries all the fixes that fit together. If they do harm, halving finds the one to drop."""
    texts: Texts = {}
    edits: dict[str, list[tuple[Edit, ...]]] = {}
    attempts: list[Attempt] = []
    dropped: set[tuple[str, ...]] = set()
    for _ in range(MOST_ROUNDS):
        findings = [f for f in predictor.about(run, texts) if is_applicable(f, unsafe)]
        batch = [finding for finding in findings if _identity(finding, predictor) not in dropped]
        if not batch:
            break
        while True:
            applied = _applied(batch, predictor)
            batch = [finding for result in applied.values() for finding in result.fixed]
            trial = {**texts, **{path: result.text for path, result in applied.items()}}
            after, objection = _outcome(run, trial, rerun) if trial != texts else (run, "it changes nothing")
            if not objection or len(batch) == 1:
                break
            batch = batch[: len(batch) // 2]
        attempts += [Attempt(finding, objection) for finding in batch]
        if objection:
            dropped.add(_identity(batch[0], predictor))
        else:
            texts, run = trial, after
            for path, result in applied.items():
                edits.setdefault(path, []).append(result.edits)
    return Fixed(texts, edits, run, attempts)


def _identity(finding: Finding, predictor: Predictor) -> tuple[str, ...]:
    """The same after other fixes have moved its line."""
    place = finding.location
    return place.filename, finding.code, finding.symbol, Lines(predictor.text(place.filename)).line(place.start.row)


def _applied(batch: list[Finding], predictor: Predictor) -> dict[str, Applied]:
    """Each file after as many of the fixes as fit together."""
    by_file: dict[str, list[Finding]] = {}
    for finding in batch:
        by_file.setdefault(finding.location.filename, []).append(finding)
    return {path: apply_fixes(predictor.text(path), own, unsafe=True) for path, own in by_file.items()}


def _outcome(before: Run, texts: Texts, rerun: Callable[[Texts], Run]) -> tuple[Run, str]:
    """The run with these texts, and what is worse about it."""
    try:
        after = rerun(texts)
    except Unrunnable as problem:
        return before, problem.fault.message
    if after.changed:
        return before, after.changed
    for target, checks in before.targets.items():
        passed = {check.name for check in checks if check.status == "ok"}
        for check in after.targets[target]:
            if check.faults and check.name in passed:
                return before, f"it breaks {target}: {check.faults[0].message}"
    return after, ""
