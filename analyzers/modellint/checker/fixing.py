"""The one loop that applies fixes pass after pass, for `check --fix`, `verify --fix` and the editor."""

import ast
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from modellint.checker.edits import Applied, apply_across, changes_of, is_applicable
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

    Halving then finds the fix to drop. It gets one file or linked ones, or all `together` where asking is costly.
    """
    result = Settled([], {})
    dropped: set[tuple[object, ...]] = set()
    history: dict[str, set[str]] = {}

    def is_open(finding: Finding) -> bool:
        if not is_applicable(finding, unsafe) or any(one.filename in result.restless for one in changes_of(finding)):
            return False
        return not dropped or _identity(finding, text_of(finding.location.filename)) not in dropped

    def advance(findings: list[Finding]) -> bool:
        while findings:
            batch = findings
            while True:
                applied = apply_across(text_of, batch)
                batch = [finding for change in applied.values() for finding in change.fixed]
                for path in applied:
                    history.setdefault(path, set()).add(text_of(path))
                if not (objection := accept(applied)) or len(batch) == 1:
                    break
                batch = batch[: len(batch) // 2]
            result.attempts.extend((finding, objection) for finding in batch)
            if not objection:
                for path, change in applied.items():
                    goes_round = text_of(path) in history[path] and (change.edits or len(applied) == 1)
                    if goes_round or len(history[path]) > MAX_PASSES:
                        result.restless[path] = list(change.fixed or batch)
                return True
            dropped.add(_identity(batch[0], text_of(batch[0].location.filename)))
            findings = list(filter(is_open, findings))
        return False

    while True:
        pending = list(filter(is_open, find()))
        if not any(sum(map(advance, [due] if together else _apart(due))) for due in _in_turn(pending)):
            return result


def _in_turn(findings: list[Finding]) -> Iterator[list[Finding]]:
    """Each pass costs an analysis, so a first fix holds up only its own files. A last one waits for every file."""
    stages = [(finding, finding.fix.stage) for finding in findings if finding.fix]
    held = {one.filename for finding, stage in stages if stage == Stage.FIRST for one in changes_of(finding)}
    usual = [finding for finding, stage in stages if stage == Stage.USUAL]
    first = [finding for finding, stage in stages if stage == Stage.FIRST]
    yield first + [finding for finding in usual if finding.location.filename not in held]
    yield [finding for finding in usual if finding.location.filename in held]
    yield [finding for finding, stage in stages if stage == Stage.LAST]


def _apart(findings: list[Finding]) -> list[list[Finding]]:
    """Groups that edit no file in common: one for each file, and one for all files that a fix links."""
    spanning = [changes for changes in map(changes_of, findings) if changes[1:]]
    linked = {change.filename for changes in spanning for change in changes}
    by_file: dict[str, list[Finding]] = {}
    for finding in findings:
        path = finding.location.filename
        by_file.setdefault("" if path in linked else path, []).append(finding)
    return list(by_file.values())


def _identity(finding: Finding, text: str) -> tuple[object, ...]:
    """The same for one fix after other edits have moved it."""
    place = finding.location
    contents = tuple(edit.content for change in changes_of(finding) for edit in change.edits)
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
