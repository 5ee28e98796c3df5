"""The shapes of one open file, at every place where a name is bound or read."""

from collections.abc import Iterable, Iterator

from modellint.findings import Location, NamedShape, Position, TensorShape
from modellint_server.analysis.bindings import uses
from modellint_server.analysis.messages import Shaped
from modellint_server.analysis.placing import Placer


def shaped_names(names: Iterable[NamedShape], path: str, text: str, placer: Placer, hints: bool) -> Iterator[Shaped]:
    bound: dict[Position, list[NamedShape]] = {}
    for named in names:
        if named.location.filename == path:
            bound.setdefault(named.location.start, []).append(named)
    for group in bound.values():
        tensors = tuple(named.tensor for named in group)
        if any(map(_says_something, tensors)):
            yield Shaped(placer.span(group[0].location), group[0].name, tensors, hints)
    for name, start, bindings in uses(text) if bound else ():
        # One binding that was not recorded, and it could be anything.
        groups = [bound[place] for place in sorted(bindings)] if bindings <= bound.keys() else []
        tensors = tuple(dict.fromkeys(named.tensor for group in groups for named in group))
        if any(map(_says_something, tensors)):
            end = Position(start.row, start.column + len(name))
            yield Shaped(placer.span(Location(path, start, end)), name, tensors, False)


def _says_something(tensor: TensorShape) -> bool:
    return tensor.ranked or bool(tensor.sizes)
