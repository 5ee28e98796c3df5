"""The shapes that the entries of a project saw, as one list."""

from collections.abc import Collection, Iterable

from modellint.engine.results import EntryResult
from modellint.findings import LayerTable, Location, NamedShape, Shapes, TensorShape


def united(entries: Iterable[tuple[EntryResult, bool]], reported: Collection[str]) -> Shapes:
    """Each entry comes with whether it only stands in for a use that the project makes of it.

    A name shows what it is in the project's own runs, unless they say nothing of it.
    """
    found: dict[Location, dict[tuple[bool, bool], dict[NamedShape, None]]] = {}
    tables: dict[LayerTable, None] = {}
    for entry, stands_in in entries:
        for named in entry.shapes.names:
            if named.location.filename in reported:
                is_blank = not named.tensor.ranked and not named.tensor.sizes
                found.setdefault(named.location, {}).setdefault((is_blank, stands_in), {})[named] = None
        if not stands_in:
            tables.update((table, None) for table in entry.shapes.tables if table.location.filename in reported)
    names = [named for _, ranks in sorted(found.items()) for named in _sharpest(ranks[min(ranks)])]
    return Shapes(tuple(names), tuple(sorted(tables, key=lambda table: table.location)))


def _sharpest(shapes: Collection[NamedShape]) -> list[NamedShape]:
    """Without those that only say less than another."""
    return [
        one for one in shapes if not any(other is not one and _covers(one.tensor, other.tensor) for other in shapes)
    ]


def _covers(vague: TensorShape, sharp: TensorShape) -> bool:
    fits = (
        len(vague.sizes) == len(sharp.sizes) and sharp.ranked if vague.ranked else len(vague.sizes) <= len(sharp.sizes)
    )
    same = all(mine in ("?", theirs) for mine, theirs in zip(vague.sizes[::-1], sharp.sizes[::-1]))
    return fits and same and vague.dtype in (None, sharp.dtype)
