"""Explain a log: by a finding, else by its own frames, else by naming a rule."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from modellint.checker import Checker
from modellint.config.files import FILE_NAMES
from modellint.explain.evidence import Evidence, Stop
from modellint.explain.frames import Finder, is_foreign
from modellint.explain.signs import COPYING, is_of_the_machine
from modellint.explain.texts import Match
from modellint.explain.tracebacks import failures
from modellint.findings import Failure, Finding, Related
from modellint.lint.input.observed_failure import ObservedFailure
from modellint.project.paths import lineage
from modellint.rule_pages import Page
from modellint.targets import TARGETS
from modellint.tools import TOOLS

_MOST_SHOWN = 5
_TELLING = 9
"""An error with this many of a quote's words belongs to its rule, even with no sign of the rule's tool."""


class Explanation(NamedTuple):
    error: str = ""
    """The one that is explained, on one line. Empty when the log holds no text."""
    findings: tuple[Finding, ...] = ()
    """The likeliest first."""
    rules: tuple[Page, ...] = ()
    """Without findings, those that quote this error."""
    note: str = ""
    """Without findings, why no line was found."""
    failures: tuple[Failure, ...] = ()


def explain(
    log: str,
    checker_for: Callable[[tuple[str, ...]], Checker],
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Explanation:
    """`checker_for` makes a checker of the project for some targets. With none, they are as configured."""
    read = failures(log)
    if not read:
        return Explanation()
    checker = checker_for(())
    paths = [_top(checker.cwd)]
    finder = Finder(checker.files(paths), checker.documents)
    internal: list[Failure] = []

    @cache
    def findings(targets: tuple[str, ...]) -> Sequence[Finding]:
        analysis = (checker_for(targets) if targets else checker).check(paths, progress=progress, cancelled=cancelled)
        internal.extend(analysis.failures)
        return analysis.findings

    every = [Evidence(chain, finder) for chain in read]
    # A launcher's own traceback comes last and tells nothing. Most warnings mean nothing.
    raised = [one for one in every if one.matches or not one.is_warning]
    evidence = next((one for one in raised if one.stops), None) or next(
        (one for one in raised if _rules(one)), raised[0]
    )
    error = (evidence.stops[0].raised if evidence.stops else evidence.failure[-1]).headline
    if is_of_the_machine(evidence.failure):
        return Explanation(evidence.failure[-1].headline)
    rules, found = _rules(evidence), []
    if evidence.stops or evidence.matches:
        found = evidence.best(findings(()))
    # The log proves that the tool was run, even where the analysis did not see the call.
    if not found and (targets := tuple(target for target in evidence.tools if target in TARGETS)):
        found = evidence.best(findings(targets))
    if not found and evidence.stops and (observed := _observed(evidence, rules, finder)):
        found = [observed]
    if found:
        return Explanation(error, tuple(found[:_MOST_SHOWN]), failures=tuple(internal))
    return Explanation(error, (), tuple(rules[:_MOST_SHOWN]), _why_no_line(evidence, finder), tuple(internal))


def _top(folder: str) -> str:
    """A script is often run from a folder inside its project. A home folder under git is no project."""
    above = takewhile(lambda path: path != os.path.expanduser("~"), lineage(folder))
    marks = (".git", *FILE_NAMES)
    return next((path for path in above if any(os.path.exists(os.path.join(path, mark)) for mark in marks)), folder)


def _rules(evidence: Evidence) -> list[Page]:
    def fits(match: Match) -> bool:
        is_of_tool = not set(match.page.targets).isdisjoint([*evidence.tools, "eager"])
        return not match.is_everyday and (is_of_tool or (match.strength >= _TELLING and not evidence.tools))

    matches = list(filter(fits, evidence.matches))
    return list(dict.fromkeys(match.page for match in matches if match.strength > matches[0].strength - 1))


def _observed(evidence: Evidence, rules: list[Page], finder: Finder) -> Finding | None:
    """The frames as evidence, where the analysis found nothing. A copy fails far from the line that is at fault."""
    stop, tools = evidence.stops[0], [target for target in evidence.tools if target in TOOLS]
    if not (rules or tools) or (tools and tools[0] in COPYING and not stop.is_inside_tool):
        return None
    location = finder.location(stop.line)
    related = tuple(Related(finder.location(line), "called from here") for line in dict.fromkeys(stop.callers))
    if not rules:
        message = f"{TOOLS[tools[0]].title} fails here, by the traceback. No rule matches the error."
        code, name = ObservedFailure.code, ObservedFailure.name
        return Finding(code, name, "warning", message, (tools[0],), False, location, related)
    page = max(rules, key=lambda page: _likeness(page, stop))
    targets = tuple(target for target in (*tools, "eager") if target in page.targets)[:1] or page.targets
    message = f"{page.summary} This rests on the traceback: the analysis did not find it."
    others = ", ".join(f"`{other.name}`" for other in rules[:_MOST_SHOWN] if other is not page)
    advice = f"`modellint rule {page.name}` shows what to write instead" + f"; see also {others}" * bool(others)
    return Finding(page.code, page.name, "error", message, targets, False, location, related, advice=advice)


def _likeness(page: Page, stop: Stop) -> bool:
    """Several rules share an error. Whether this one's example fails on the same kind of statement."""
    source = next((frame.source for frame in reversed(stop.raised.frames) if not is_foreign(frame)), "")
    return source.partition(" ")[0] in re.findall(r"^ *(\w+) .*# breaks:", page.explanation, re.MULTILINE)


def _why_no_line(evidence: Evidence, finder: Finder) -> str:
    if finder.changed:
        frame = finder.changed[-1]
        return f"The log shows a line {frame.row} of {frame.path} that is not in the file here. Has it changed since?"
    if evidence.is_elsewhere:
        return "None of the traceback's files is in this project. Run this in the folder that holds them."
    return ""
