"""Apply the rules to facts, and place each report on a line that the user can edit."""

import ast
import pkgutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from modellint.engine.results import Candidate
from modellint.findings import Finding, Fix, Location, Related, Severity
from modellint.interpreter import Condition, Fact, Instance, Unfollowed, Where
from modellint.interpreter.errands import Skipped
from modellint.interpreter.limits import FAST
from modellint.interpreter.provenance import CHOSEN
from modellint.lint.editor import Editor, NoFix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.project import Project
from modellint.rules import index, rules_for
from modellint.syntax import Piece
from modellint.tools import TOOLS

HEADLINE = ("ML0", "ML1", "ML2", "ML3")
MOST_CONDITIONS = 2
NEAR_ROWS = 40
MOST_REASONS = 5
LONGEST_CHAIN = 6


class _Placed(NamedTuple):
    rule: Rule[Any]
    fact: Fact
    report: Report
    place: Where
    conditions: list[Condition]

    def doubt(self) -> tuple[bool, int]:
        return self.report.info, len(self.conditions)


class Reporter:
    """Serves the entries of one file, which mostly find the same things."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._fixes: dict[tuple[object, ...], Fix | None] = {}
        self._tried: Counter[Piece] = Counter()

    def judge(
        self, facts: Sequence[Fact], run: Run, every_family: bool, for_verdict: bool, is_child: bool = False
    ) -> tuple[Candidate, ...]:
        """Of a child that is tried as the root, only what differs there is shown, and without a fix."""
        best: dict[tuple[object, ...], _Placed] = {}
        installed: dict[tuple[object, ...], list[Where]] = {}
        breaks: dict[tuple[object, ...], dict[Location, None]] = {}
        for fact in facts:
            kind: type = type(fact)
            for rule in rules_for(kind, run.target):
                if not (every_family or for_verdict or rule.code.startswith(HEADLINE)):
                    continue
                report = rule.check(fact, run)
                if report is not None and isinstance(fact, TensorUse) and fact.handler is not None:
                    report = _caught(report, fact.handler)
                place = None if report is None else self._place(report.where or fact.where, run)
                if report is not None and place is not None:
                    placed = _Placed(rule, fact, report, place, _conditions(fact, report))
                    cause = report.where or fact.where
                    key = (report.code or rule.code, place.piece, place.node, _row(cause) if report.apart else "")
                    if not report.info and place is not cause:
                        installed.setdefault(key, []).append(cause)
                    if report.is_break:
                        breaks.setdefault(key, {})[cause.location()] = None
                    best[key] = min(best.get(key, placed), placed, key=_Placed.doubt)
        skipped = _skipped(facts) if best else ()
        return tuple(
            Candidate(
                self._finding(placed, run, installed.get(key, []), not is_child)._replace(
                    breaks=tuple(breaks.get(key, ())), site=str(key[-1])
                ),
                placed.report.root_only,
                every_family or placed.rule.code.startswith(HEADLINE),
                self._caveats(placed) + skipped,
                Related(run.conversion.where.location(), _call_of(run)) if run.conversion and run.real else None,
            )
            for key, placed in best.items()
            if placed.report.root_only or not is_child
        )

    def unfollowed(self, facts: Sequence[Fact]) -> tuple[str, ...]:
        gaps = {(fact.where.node, fact.what): fact for fact in facts if isinstance(fact, Unfollowed)}
        ordered = sorted(gaps.values(), key=lambda gap: not gap.advice)  # The others often follow from these.
        told = [f"{gap.what} ({self._line(gap.where)}){gap.advice and '. '}{gap.advice}" for gap in ordered]
        return tuple(dict.fromkeys(told))[:MOST_REASONS]

    def _caveats(self, placed: _Placed) -> tuple[str, ...]:
        """The conditions that are in view of the finding. Without any, the others, each with its place."""
        conditions, row = placed.conditions, placed.place.location().start.row
        own = [one for one in conditions if one.note or self._project.is_editable(one.where.path)]
        near = [
            one.describe()
            for one in own
            if one.note
            or (one.where.path == placed.place.path and abs(one.where.location().start.row - row) <= NEAR_ROWS)
        ]
        told = (near or [f"{one.describe()} ({self._line(one.where)})" for one in own or conditions])[:MOST_CONDITIONS]
        more = ", among other conditions" if len(conditions) > len(told) else ""
        return (f"Only if {' and '.join(told)}{more}.",) if conditions else ()

    def _line(self, where: Where) -> str:
        return f"{self._project.display(where.path)}:{where.location().start.row}"

    def _place(self, where: Where, run: Run) -> Where | None:
        starts = (where, run.conversion.where) if run.conversion else (where,)
        sites = (site for start in starts for site in (start, *start.callers()))
        return next((site for site in sites if self._project.is_editable(site.path)), None)

    def _finding(self, placed: _Placed, run: Run, installed: list[Where], wants_fix: bool) -> Finding:
        """`installed` has every cause in an installed package that this rule found behind the same line."""
        rule, fact, report, place, conditions = placed
        where = report.where or fact.where
        causes = [cause for cause in report.causes if cause is not None]
        if place is not where:
            causes.insert(0, (where, "the cause, in an installed package"))
            others = {site.node: site for site in installed if site.node is not where.node}
            causes += [(site, "another such cause") for site in others.values()][:LONGEST_CHAIN]
        chain = [site for site in fact.where.callers() if site.frame.function is not None or run.real]
        steps = [(site, f"called from {site.frame.name}") for site in chain[:LONGEST_CHAIN]]
        real = run.conversion if run.conversion is not None and run.conversion.real else None
        if real is not None:
            steps = [step for step in steps if step[0].node is not real.where.node]
            steps += [*real.earlier, (real.where, _call_of(run))]
        location = place.heading().location()
        related = {site.heading().location(): text for site, text in reversed(causes + steps)}
        order = dict.fromkeys(site.heading().location() for site, _ in causes + steps)
        origin, is_asked_for = report.origin, run.real or bool(run.conversion and run.conversion.settings.targets)
        is_doubtful = conditions or report.possible or not run.real or (real and _skipped(real.facts))
        severity: Severity = "warning" if is_doubtful else "error"
        fix = self._fix(placed, run) if wants_fix else None
        if fix is None and wants_fix and self._tried[place.piece] > FAST.fixes:
            note = f"only {FAST.fixes} fixes are worked out for one function at a time, and `--fix` goes on from there"
            report = replace(report, advice=f"{report.advice}; {note}" if report.advice else note)
        named = next(one for one in index() if one.code == report.code) if report.code else rule
        return Finding(
            named.code,
            named.name,
            "info" if report.info else severity,
            report.message,
            (run.target,),
            report.silent,
            location,
            (*(Related(other, related[other]) for other in order if other != location), *_chosen(where, fact.where)),
            fix,
            f"in that package, {report.advice}" if report.advice and _is_deep(where, place) else report.advice,
            self._trail(fact, report, run),
            _symbol(place),
            cause=origin.location() if origin is not None and origin.path == place.path else None,
            dormant=not is_asked_for and (report.dormant or bool(TOOLS[run.target].toolchain)),
        )

    def _fix(self, placed: _Placed, run: Run) -> Fix | None:
        rule, fact, report, place, _ = placed
        key = (
            rule.code,
            place.piece,
            place.node,
            fact.where.node,
            run.target,
            run.conversion is not None and place.frame.receiver is run.conversion.model,
            run.conversion.where.node if run.real and run.conversion else None,
        )
        if key not in self._fixes:
            self._tried[place.piece] += 1
            if self._tried[place.piece] > FAST.fixes:
                self._fixes[key] = None
                return None
            cause, repairer = report.where or fact.where, TOOLS[run.target].repairer
            own = partial(rule.fix, fact, run)
            self._fixes[key] = None
            if repairer and place is not cause and not report.info:
                repair = partial(pkgutil.resolve_name(repairer), cause, run, is_fixable=lambda: _attempt(own, cause))
                self._fixes[key] = _attempt(repair, place)
            every: Callable[[Editor], Fix | None] = own
            if rule.is_local and (resorts := TOOLS[run.target].resorts):
                every = partial(pkgutil.resolve_name(resorts), lambda: _attempt(own, place), report, run)
            self._fixes[key] = self._fixes[key] or _attempt(every, place)
        return self._fixes[key]

    def _trail(self, fact: Fact, report: Report, run: Run) -> str:
        conversion = run.conversion
        start = (
            [f"{TOOLS[run.target].verb} at {self._line(conversion.where)} ({conversion.tool})"]
            if conversion and conversion.real
            else []
        )
        if report.trail:
            return " > ".join([*start, report.trail])
        names: list[str] = []
        for site in (fact.where, *fact.where.callers()):
            if site.frame.function is None or (conversion is not None and site.frame is conversion.where.frame):
                break
            if not names or not _is_detail(site.frame.name, run.target):
                names.append(site.frame.name)
        names = list(dict.fromkeys(reversed(names)))
        if len(names) > LONGEST_CHAIN:
            names[2 : 3 - LONGEST_CHAIN] = ["..."]
        return " > ".join(start + names)


def _attempt(fix: Callable[[Editor], Fix | None], place: Where) -> Fix | None:
    try:
        return fix(Editor(place))
    except NoFix:
        return None


def _call_of(run: Run) -> str:
    return f"{TOOLS[run.target].verb} here ({run.conversion.tool if run.conversion else ''})"


def _chosen(*places: Where) -> list[Related]:
    """The line of config that named the innermost layer at these places."""
    for site in (site for place in places for site in (place, *place.callers())):
        if isinstance(layer := site.frame.receiver, Instance) and (location := layer.notes.get(CHOSEN)):
            return [Related(location, f"`{layer.class_name}` is chosen here")]
    return []


def _skipped(facts: Sequence[Fact]) -> tuple[str, ...]:
    """A call that was handed the model and left out may have mended it."""
    names = (fact.where.text for fact in facts if isinstance(fact, Skipped) and fact.has_layer)
    return tuple(f"Only if `{name}`, which was not followed, leaves this as it is." for name in islice(names, 1))


def _row(where: Where) -> str:
    return f"{where.path}:{where.location().start.row}"


def _caught(report: Report, handler: Where) -> Report:
    """The tool goes on, and whether the fallback computes the same is not known."""
    message = f"{report.message} But the model catches the exception, so the graph holds its fallback instead."
    return replace(report, message=message, causes=[*report.causes, (handler, "caught here")], info=True)


def _is_detail(function: str, target: str) -> bool:
    """A decorator's wrapper, or the constructor through which TorchScript reached a child."""
    owner, _, name = function.rpartition(".")
    return owner.endswith("<locals>") or (target == "script" and name == "__init__")


def _conditions(fact: Fact, report: Report) -> list[Condition]:
    """The open assumptions about the set-up, innermost first. Tests on inputs are none."""
    sites = [report.where, fact.where, *[cause[0] for cause in report.causes if cause]]
    every = [*report.conditions, *[c for site in sites if site is not None for c in reversed(site.conditions)]]
    kept: dict[tuple[ast.AST, bool, str], Condition] = {}
    for condition in every:
        if not condition.subject.runtime and not condition.subject.symbolic():
            kept.setdefault((condition.where.node, condition.holds, condition.note), condition)
    return list(kept.values())


def _is_deep(cause: Where, place: Where) -> bool:
    """Whether the cause lies in a package's `forward`, which no change to the user's own line can reach."""
    return place is not cause and any(site.frame.name.endswith(".forward") for site in (cause, *cause.callers()))


def _symbol(where: Where) -> str:
    names, piece = [], where.piece
    while True:
        names += [piece.name] if piece.name else []
        if piece.parent is None:
            return ".".join(reversed(names))
        piece = piece.parent
