"""Everything that a value holds, at any depth. Shared and circular structures cost one visit for each part."""

from collections.abc import Callable, Iterable, Iterator

from modellint.interpreter import Dict, OneOf, Seq, Value


def members(value: Value) -> Iterable[Value]:
    """The items of a container, or the options of a choice."""
    if isinstance(value, OneOf):
        return [option for option, _ in value.options]
    return value.content.values if isinstance(value, Seq) else value.table.values() if isinstance(value, Dict) else ()


def reachable(root: Value, parts: Callable[[Value], Iterable[Value]] = members) -> Iterator[Value]:
    """The value itself first, then its parts, nearest first."""
    seen, found = {id(root)}, [root]
    for value in found:
        yield value
        for part in parts(value):
            if id(part) not in seen:
                seen.add(id(part))
                found.append(part)
