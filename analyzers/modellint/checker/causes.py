"""One cause gives one finding. This comes after suppressions, selection and the baseline, which see every finding."""

from collections.abc import Iterable

from modellint.checker.verdicts import plural
from modellint.config.options import SEVERITIES
from modellint.findings import Finding, Location, Related
from modellint.targets import in_order


def one_for_each_cause(findings: Iterable[Finding]) -> list[Finding]:
    groups: dict[Location | int, list[Finding]] = {}
    for number, finding in enumerate(findings):
        groups.setdefault(finding.cause or number, []).append(finding)
    return [_fold(group) if len(group) > 1 else group[0] for group in groups.values()]


def _fold(group: list[Finding]) -> Finding:
    """The gravest speaks for all. Its fix repairs one place, and the next pass then finds the rest."""
    group.sort(key=lambda one: (SEVERITIES.index(one.severity), one.location, one.code))
    first = group[0]
    grave = [one for one in group if (one.severity == "info") == (first.severity == "info")]
    by_rule: dict[str, Finding] = {}
    for one in grave:
        by_rule.setdefault(one.code, one)
    others = [one for one in by_rule.values() if one is not first]
    sentences = [first.message, *(f"Also {one.code}: {one.message}" for one in others)]
    places = {one.location: one for one in reversed(group) if one.location != first.location}
    if places:
        sentences.append(f"The same holds for {plural(len(places), 'other place')} in this definition.")
    ahead = [one.location for one in others if one.location in places]
    behind = [place for place in sorted(places) if place not in ahead]
    notes = {place: Related(place, f"{one.code} here too") for place, one in places.items()}
    fixes = [one.fix for one in group if one.fix]
    return first._replace(
        message=" ".join(sentences),
        targets=in_order({target for one in grave for target in one.targets}),
        silent=all(one.silent for one in grave),
        related=(*(notes[place] for place in ahead), *first.related, *(notes[place] for place in behind)),
        fix=min(fixes, key=lambda fix: fix.applicability != "safe", default=None),
    )
