"""Whether the fixes finish the job: which models they leave with no known fault under a target."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from modellint.checker import Outcome
from modellint.checker.verdicts import listed, plural
from modellint.cli.drafts import Draft
from modellint.cli.options import make_checker
from modellint.findings import Finding, Location, Model

MOST_NAMES = 8


class Job(NamedTuple):
    """One model under one target."""

    filename: str
    model: str
    target: str


class State(NamedTuple):
    name: str
    faults: frozenset[Location]
    is_followed: bool


class Jobs:
    """The models that had a reported fault at the start. It has its own checker, as verdicts cover every rule."""

    def __init__(self, flags: Mapping[str, Any], paths: Sequence[str], start: Outcome) -> None:
        findings = [finding for finding in start.analysis.findings if finding.severity != "info"]
        self._checker = make_checker({**flags, "no_cache": True}, verdicts=True, every_factory=True, use_baseline=False)
        self._paths = paths
        self._shown: dict[str, Draft] = {}
        self._first = self._judge(())
        reported = {(target, finding.location) for finding in findings for target in finding.targets}
        self._open = {
            job: state.name
            for job, state in self._first.items()
            if any((job.target, place) in reported for place in state.faults)
        }

    def finished(self, drafts: Iterable[Draft]) -> set[Job]:
        states = self._states(drafts)
        return {job for job in self._open if job in states and not states[job].faults}

    def serving(self, jobs: set[Job], findings: Iterable[Finding], drafts: Iterable[Draft]) -> list[Finding]:
        """The findings that stand in the way of these jobs."""
        faults = {(job.target, at) for job, state in self._states(drafts).items() if job in jobs for at in state.faults}
        return [one for one in findings if any((target, one.location) in faults for target in one.targets)]

    def summary(self, drafts: Iterable[Draft]) -> str:
        states = self._states(drafts)
        groups: dict[str, list[str]] = {_DONE: [], _UNSURE: [], _LEFT: []}
        for job, name in self._open.items():
            state = states.get(job, State(name, frozenset(), False))
            group = _LEFT if state.faults else _DONE if state.is_followed else _UNSURE
            count = f", {plural(len(state.faults), 'place')}" if state.faults else ""
            groups[group].append(f"{name} ({job.target}{count})")
        return "".join(f"{title}: {listed(names, MOST_NAMES)}.\n" for title, names in groups.items() if names)

    def _states(self, drafts: Iterable[Draft]) -> dict[Job, State]:
        """A model that a fix has put inside a wrapper is no root any more. The new roots of its file stand for it."""
        states = self._judge(drafts)
        new = [(job, state) for job, state in states.items() if job not in self._first]
        for job in self._open.keys() - states.keys():
            if heirs := [state for other, state in new if other._replace(model=job.model) == job]:
                faults = frozenset(place for heir in heirs for place in heir.faults)
                states[job] = State(job.model, faults, all(heir.is_followed for heir in heirs))
        return states

    def _judge(self, drafts: Iterable[Draft]) -> dict[Job, State]:
        shown = {draft.path: draft for draft in drafts}
        for path in self._shown.keys() - shown.keys():
            self._checker.set_text(path, None)
        for draft in shown.values():
            draft.show_to(self._checker)
        self._shown = shown
        states: dict[Job, State] = {}
        for model in filter(_is_root, self._checker.check(self._paths).models):
            for verdict in model.verdicts:
                job = Job(model.location.filename, model.name, verdict.target)
                name, others, is_followed = states.get(job, State(model.name, frozenset(), True))
                states[job] = State(name, others.union(verdict.places), is_followed and not verdict.unknown)
        return states


_DONE, _UNSURE, _LEFT = "Clear after the fixes", "No fault left, but not followed fully", "Still to mend"


def _is_root(model: Model) -> bool:
    return not model.is_child and model.builds is None
