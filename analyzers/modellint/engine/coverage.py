"""Add up how much of the reported models was followed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import get_args

from modellint.engine.results import EntryResult, FileResult, Reach
from modellint.findings import Coverage, Gap, GapKind
from modellint.settings import Settings
from modellint.targets import in_order
from modellint.tools import TOOLS


def coverage(
    results: Sequence[FileResult], roots: Sequence[EntryResult], reported: Collection[str], settings: Settings
) -> Coverage:
    """`roots` are the entries whose models count. One counts here if a reported file defines, builds or is in it."""
    globs = settings.models
    own = [result for result in results if result.path in reported]
    classes = {entry.key for result in own for entry in result.entries if entry.kind == "class"}
    reaches = [reach for result in own for reach in result.unread if not globs or any(_matches(reach, globs))]
    if methods := {reach.method for reach in reaches if reach.method}:
        # Under `--target` every model is checked anyway.
        known = methods if settings.targets else {key for one in results for e in one.entries for key in e.used}
        reaches = [reach for reach in reaches if reach.method not in known]
    for entry in roots:
        is_ours = entry.location.filename in reported or not classes.isdisjoint(entry.used)
        reaches += [
            reach
            for reach in entry.reaches
            if (is_ours or reach.key in classes) and (settings.targets or not _is_beside_the_point(reach, entry))
        ]
    matched = {glob for reach in reaches for glob in _matches(reach, globs)}
    names = {reach.key: reach.name for reach in reaches if reach.key}
    blind = {reach.key for reach in reaches if reach.gaps}
    gaps = (
        gap._replace(models=(reach.name,) * bool(reach.name), targets=(reach.target,) * bool(reach.target))
        for reach in reaches
        for gap in reach.gaps
    )
    return Coverage(
        tuple(sorted(name for key, name in names.items() if key not in blind)),
        tuple(sorted(name for key, name in names.items() if key in blind)),
        united(gaps),
        tuple(glob for glob in globs if glob not in matched),
    )


def _is_beside_the_point(reach: Reach, entry: EntryResult) -> bool:
    """Whether this tool ran only for the headline families, on a model that the entry ships with another."""
    real = {one.target for one in entry.judgements if one.real and one.model == reach.key}
    is_assumed = reach.target in TOOLS and TOOLS[reach.target].ships and reach.target not in real
    return is_assumed and any(TOOLS[target].ships for target in real)


def _matches(reach: Reach, globs: Sequence[str]) -> Iterator[str]:
    names = (reach.name, reach.dotted) if reach.dotted else ()
    return (glob for glob in globs if any(fnmatchcase(name, glob) for name in names))


def united(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """One gap for each cause, those that hide the most first. A missing import is one cause wherever it is met."""
    alike: dict[object, list[Gap]] = {}
    for gap in gaps:
        alike.setdefault((gap.message, gap.kind == "import" or gap.location), []).append(gap)
    merged = [
        group[0]._replace(
            models=tuple(sorted({name for gap in group for name in gap.models})),
            targets=in_order({target for gap in group for target in gap.targets}),
        )
        for group in alike.values()
    ]
    order = get_args(GapKind)
    return tuple(sorted(merged, key=lambda gap: (order.index(gap.kind), -len(gap.models), gap.location or ())))
