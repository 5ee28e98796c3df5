"""Unite the entries of a project into findings and verdicts."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from modellint.engine.coverage import coverage
from modellint.engine.results import Candidate, EntryResult, FileResult, Judgement
from modellint.engine.united_shapes import united
from modellint.findings import Analysis, Finding, Location, Model, Verdict
from modellint.settings import Settings
from modellint.targets import in_order
from modellint.tools import TOOLS

_RANK = {"error": 0, "warning": 1, "info": 2}
_MOST_CALLS = 8
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")


def merge(results: Sequence[FileResult], reported: Collection[str], settings: Settings) -> Analysis:
    results = sorted(results, key=lambda result: result.path)
    overrides = {key for result in results for entry in result.entries for key in entry.overrides}
    entries = [entry for result in results for entry in result.entries if entry.key not in overrides]
    reported = frozenset(reported)
    used = {key for entry in entries for key in entry.used}
    # A function that the project calls has been seen with its real arguments.
    entries = [
        entry for entry in entries if entry.kind != "function" or entry.key not in used or _is_listed(entry, settings)
    ]
    real_roots = {key for entry in entries if entry.kind != "class" and entry.key not in used for key in entry.roots}
    groups: dict[tuple[str, Location, str], list[Candidate]] = {}
    really_built = {key for entry in entries if entry.kind != "class" for key in entry.used}
    for entry in entries:
        # Where a script or a factory builds a class, the options that matter are in sight.
        optional = entry.options if entry.named or entry.key not in really_built else ()
        others = [one for each in optional for one in each.candidates if one.finding.location.filename in reported]
        for candidate in (*_shown(entry, reported, entry.key in used, _is_replaced(entry, real_roots)), *others):
            key = (candidate.finding.code, candidate.finding.location, candidate.finding.site)
            groups.setdefault(key, []).append(candidate)
    found = [*map(_unite, groups.values()), *(problem for result in results for problem in result.problems)]
    findings = sorted(found, key=lambda finding: (finding.location, finding.code))
    inferred = {j.target for entry in entries for j in entry.judgements if j.real and TOOLS[j.target].verdict}
    models = _models(entries, reported, used, real_roots, settings) if settings.verdicts else ()
    roots = [
        entry for entry in entries if not _is_replaced(entry, real_roots) and (entry.key not in used or entry.named)
    ]
    covered = coverage(results, roots, reported, settings)
    stand_ins = used | real_roots
    shapes = united([(entry, entry.key in stand_ins) for entry in entries], reported)
    drafts = tuple(draft for result in results for draft in result.drafts)
    return Analysis(tuple(findings), tuple(models), in_order(inferred), (), covered, shapes, drafts)


def _is_replaced(entry: EntryResult, real_roots: Collection[str]) -> bool:
    """A root that a script builds replaces its class's entry, unless that is another real build of a named class."""
    return entry.key in real_roots and not (entry.named and not entry.roots)


def _is_listed(entry: EntryResult, settings: Settings) -> bool:
    return settings.every_factory and bool(entry.roots)


def _shown(entry: EntryResult, reported: Collection[str], is_used: bool, is_real_root: bool) -> Iterator[Candidate]:
    if is_real_root or (is_used and entry.kind == "function"):
        return
    is_child = is_used and not entry.named
    for judgement in entry.judgements:
        for candidate in judgement.candidates:
            if not candidate.reportable or candidate.finding.location.filename not in reported:
                continue
            if not is_child:
                yield candidate
            elif candidate.root_only and judgement.model == entry.key:
                caveats = (*candidate.caveats, f"This applies only if {entry.name} is converted on its own.")
                yield candidate._replace(finding=candidate.finding._replace(severity="info", fix=None), caveats=caveats)


def _unite(candidates: list[Candidate]) -> Finding:
    """One finding for a rule and place. It names only the targets for which it is as grave as it says."""
    candidates.sort(key=lambda one: (_RANK[one.finding.severity], one.finding.dormant, len(one.caveats)))
    first = candidates[0].finding
    by_target: dict[str, Candidate] = {}
    for one in candidates:
        if (one.finding.severity == "info", one.finding.dormant) == (first.severity == "info", first.dormant):
            by_target.setdefault(one.finding.targets[0], one)
    targets = in_order(set(by_target))
    parts = [candidates[0], *(by_target[target] for target in targets)]
    sentences = [sentence for part in parts for sentence in _SENTENCE_END.split(part.finding.message)]
    alike = [one for one in candidates if one.finding.severity == first.severity and one.finding.targets[0] in targets]
    known = {first.location, *(one.location for one in first.related)}
    calls = {one.call: None for one in candidates if one.call and one.finding.targets[0] in targets}
    return first._replace(
        related=first.related + tuple(call for call in calls if call.location not in known)[:_MOST_CALLS],
        message=" ".join(dict.fromkeys(sentences + _mildest([caveat for part in parts for caveat in part.caveats]))),
        targets=targets,
        silent=all(part.finding.silent for part in parts),
        fix=next((one.finding.fix for one in (*parts, *alike) if one.finding.fix), None),
    )


def _mildest(caveats: list[str]) -> list[str]:
    """Targets may reach one line under the same condition, and some under further ones."""
    return [one for one in caveats if not any(one.startswith(f"{other[:-1]},") for other in caveats)]


def _models(
    entries: list[EntryResult], reported: Collection[str], used: set[str], real_roots: set[str], settings: Settings
) -> Iterator[Model]:
    defined = {entry.key: entry.location for entry in entries}
    as_root: dict[str, list[Judgement]] = {}
    as_part: dict[str, list[Judgement]] = {}
    for entry in entries:
        for judgement in entry.judgements if entry.kind != "class" and entry.key not in used else ():
            as_root.setdefault(judgement.model, []).append(judgement)
        for judgement in entry.parts if entry.key not in used else ():
            as_part.setdefault(judgement.model, []).append(judgement)
    for entry in entries:
        if entry.location.filename not in reported or (entry.kind != "class" and not settings.every_factory):
            continue
        if entry.kind == "deployment":
            (declared,) = (one.targets for one in settings.deployments if one.name == entry.name)
            judgements = [judgement for judgement in entry.judgements if judgement.target in declared]
            if verdicts := _verdicts(judgements, False, settings._replace(targets=declared)):
                yield Model(entry.name, "deployment", entry.location, False, verdicts)
        elif _is_factory(entry):
            is_child = not entry.roots and entry.key in used
            verdicts = _verdicts(entry.judgements, False, settings)
            yield Model(entry.name, "factory", entry.location, is_child, verdicts, defined.get("".join(entry.roots)))
        elif entry.kind != "class":
            # A class from an installed package has no row of its own.
            for key in [key for key in entry.roots if key not in defined and entry.key not in used]:
                verdicts = _verdicts([j for j in entry.judgements if j.model == key], False, settings)
                yield Model(key.rpartition(":")[2], "script", entry.location, False, verdicts)
        elif entry.named or not settings.models:
            is_child = entry.key in used and entry.key not in real_roots and not entry.named
            own = [] if _is_replaced(entry, as_root) else [j for j in entry.judgements if j.model == entry.key]
            judgements = as_root.get(entry.key, []) + own
            judgements = judgements or [j for other in entries if entry.key in other.roots for j in other.judgements]
            judgements = judgements + as_part.get(entry.key, [])
            yield Model(entry.name, "class", entry.location, is_child, _verdicts(judgements, is_child, settings))


def _is_factory(entry: EntryResult) -> bool:
    is_assumed = bool(entry.judgements) and not any(judgement.real for judgement in entry.judgements)
    return entry.kind == "function" and is_assumed and len(entry.roots) < 2


def _verdicts(judgements: Iterable[Judgement], is_child: bool, settings: Settings) -> tuple[Verdict, ...]:
    by_target: dict[str, list[Judgement]] = {}
    for judgement in judgements:
        tool = TOOLS[judgement.target]
        if settings.targets or (tool.verdict and (judgement.real or not tool.toolchain)):
            by_target.setdefault(judgement.target, []).append(judgement)
    return tuple(_verdict(target, by_target[target], is_child) for target in in_order(set(by_target)))


def _verdict(target: str, judgements: list[Judgement], is_child: bool) -> Verdict:
    candidates: list[Candidate] = [candidate for judgement in judgements for candidate in judgement.candidates]
    counted = {
        finding.cause or (finding.code, finding.location): finding
        for finding, root_only, *_ in candidates
        if finding.severity != "info" and not (root_only and is_child) and not (finding.silent and finding.breaks)
    }.values()
    breaks = {(site.filename, site.start.row) for candidate in candidates for site in candidate.finding.breaks}
    silent = sum(finding.silent for finding in counted)
    unknown = tuple(dict.fromkeys(text for judgement in judgements for text in judgement.unknown))
    fixable = sum(finding.fix is not None for finding in counted)
    places = tuple(finding.location for finding in counted)
    return Verdict(target, len(counted) - silent, silent, fixable, unknown[:5], len(breaks), places)
