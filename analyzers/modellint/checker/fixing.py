"""The one loop that applies fixes pass after pass, for `check --fix`, `verify --fix` and the editor."""

import ast
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from modellint.checker.edits import Applied, apply_fixes, is_applicable
from modellint.findings import Finding, Stage
from modellint.syntax import Source
from modellint.text.lines import Lines

MAX_PASSES = 100


class Settled(NamedTuple):
    attempts: list[tuple[Finding, str]]
    """Each fix that was tried, with the objection to it if it was dropped."""
    restless: dict[str, list[Finding]]
    """The files whose fixes go round in circles or never end, with the last ones made."""


def settle(
    find: Callable[[], Iterable[Finding]],
    text_of: Callable[[str], str],
    accept: Callable[[Mapping[str, Applied]], str],
    *,
    unsafe: bool,
    together: bool = False,
) -> Settled:
    """`accept` either takes the new texts, which `find` and `text_of` then see, or returns an objection.

    Halving then finds the fix to drop. It gets one file at a time, or all `together` where asking is costly.
    """
    result = Settled([], {})
    dropped: set[tuple[object, ...]] = set()
    history: dict[str, set[str]] = {}

    def is_open(finding: Finding) -> bool:
        if not is_applicable(finding, unsafe) or (path := finding.location.filename) in result.restless:
            return False
        return not dropped or _identity(finding, text_of(path)) not in dropped

    def advance(findings: list[Finding]) -> bool:
        while findings:
            batch = findings
            while True:
                applied = {path: apply_fixes(text_of(path), own, unsafe=True) for path, own in _by_file(batch).items()}
                batch = [finding for change in applied.values() for finding in change.fixed]
                for path in applied:
                    history.setdefault(path, set()).add(text_of(path))
                if not (objection := accept(applied)) or len(batch) == 1:
                    break
                batch = batch[: len(batch) // 2]
            result.attempts.extend((finding, objection) for finding in batch)
            if not objection:
                for path, change in applied.items():
                    if text_of(path) in history[path] or len(history[path]) > MAX_PASSES:
                        result.restless[path] = list(change.fixed)
                return True
            dropped.add(_identity(batch[0], text_of(batch[0].location.filename)))
            findings = list(filter(is_open, findings))
        return False

    while True:
        pending = list(filter(is_open, find()))
        stages = ([one for one in pending if one.fix and one.fix.stage == stage] for stage in Stage)
        if not any(sum(map(advance, [due] if together else _by_file(due).values())) for due in stages):
            return result


def _by_file(findings: list[Finding]) -> dict[str, list[Finding]]:
    by_file: dict[str, list[Finding]] = {}
    for finding in findings:
        by_file.setdefault(finding.location.filename, []).append(finding)
    return by_file


def _identity(finding: Finding, text: str) -> tuple[object, ...]:
    """The same for one fix after other edits have moved it."""
    place, edits = finding.location, finding.fix.edits if finding.fix else ()
    contents = tuple(edit.content for edit in edits)
    return place.filename, finding.code, finding.symbol, Lines(text).line(place.start.row), contents


def breaks_syntax(before: str, after: str) -> bool:
    """Python's compiler is the stricter judge. libcst decides for newer syntax, and for files already broken."""
    if _compiles(after):
        return False
    return _compiles(before) or len(Source("", after).problems()) > len(Source("", before).problems())


def _compiles(text: str) -> bool:
    """Compiling runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<fixed>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
