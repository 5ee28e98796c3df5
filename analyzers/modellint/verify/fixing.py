"""Tries fixes on a copy of the source held in memory, and keeps those that a real run shows to be harmless."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from modellint.checker.edits import Applied
from modellint.checker.fixing import settle
from modellint.findings import Edit
from modellint.verify.process import Unrunnable
from modellint.verify.results import Attempt, Run
from modellint.verify.static import Predictor

Texts = Mapping[str, str]


class Fixed(NamedTuple):
    texts: Texts
    """The new text of each file that changed."""
    edits: dict[str, list[tuple[Edit, ...]]]
    """The passes that led there, for each of those files."""
    before: dict[str, str | None]
    """And the text that they started from. None for a file that a fix creates."""
    run: Run
    attempts: list[Attempt]


def try_fixes(run: Run, predictor: Predictor, rerun: Callable[[Texts], Run], *, unsafe: bool) -> Fixed:
    texts: Texts = {}
    edits: dict[str, list[tuple[Edit, ...]]] = {}

    before: dict[str, str | None] = {}

    def accept(applied: Mapping[str, Applied]) -> str:
        nonlocal texts, run
        changed = {path: change for path, change in applied.items() if change.edits}
        for path in changed.keys() - before.keys():
            before[path] = predictor.text(path) if os.path.lexists(path) else None
        trial = {**texts, **{path: change.text for path, change in changed.items()}}
        after, objection = _outcome(run, trial, rerun) if trial != texts else (run, "it changes nothing")
        if not objection:
            texts, run = trial, after
            for path, change in changed.items():
                edits.setdefault(path, []).append(change.edits)
        return objection

    def text_of(path: str) -> str:
        return texts[path] if path in texts else predictor.text(path)

    settled = settle(lambda: predictor.about(run, texts), text_of, accept, unsafe=unsafe, together=True)
    return Fixed(texts, edits, before, run, [Attempt(*attempt) for attempt in settled.attempts])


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
        old, new = checks[0].breaks, after.targets[target][0].breaks
        if old is not None and new is not None and len(new) > len(old):
            return before, f"the graph then breaks on {len(new)} lines, not {len(old)}"
    return after, ""
