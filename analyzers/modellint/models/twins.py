"""Layers that differ only in a label that they keep, such as an index or a name, run alike until it is read."""

from modellint.interpreter import Bound, Call, Class, Const, Dict, Instance, Machine, Seq, Value
from modellint.models.tensors import Tensor

_DERIVED = frozenset({"arguments", "built"})
"""Notes that only repeat what a stock layer's attributes say."""


class Twins:
    """Serves one run of one mode."""

    def __init__(self, read: set[Value]) -> None:
        self._read = read
        self._latest: dict[object, Instance] = {}

    def stand_in(self, vm: Machine, layer: Instance, call: Call) -> Instance:
        """An earlier layer from the same line whose result holds for this one too, or else this one."""
        if not isinstance(layer.cls, Class) or not vm.summaries.active or layer.shared:
            return layer
        site = (layer.where.node, layer.where.frame.receiver)
        earlier = self._latest.setdefault(site, layer)
        if earlier is layer or not (vm.summaries.knows(earlier, call) and _Comparison(self._read).same(earlier, layer)):
            earlier = self._latest[site] = layer
        return earlier


class _Comparison:
    def __init__(self, read: set[Value]) -> None:
        self._read = read
        self._pairs: dict[Value, Value] = {}

    def same(self, first: Value, second: Value) -> bool:
        if first in self._pairs:
            return self._pairs[first] is second
        if first is second or type(first) is not type(second):
            return first is second
        if isinstance(first, Const):
            return first.outline() == second.outline()
        self._pairs[first] = second
        match first, second:
            case Instance(), Instance():
                return self._instances(first, second)
            case Seq(), Seq():
                mine, theirs = first.content, second.content
                is_alike = (first.kind, mine.exact, len(mine.values)) == (second.kind, theirs.exact, len(theirs.values))
                return is_alike and all(map(self.same, mine.values, theirs.values))
            case Dict(), Dict():
                is_alike = list(first.table) == list(second.table)
                return is_alike and all(map(self.same, first.table.values(), second.table.values()))
            case Bound(), Bound():
                return first.function is second.function and self.same(first.receiver, second.receiver)
            case Tensor(), Tensor() if first.grad != second.grad:
                return False
        return first.outline() == second.outline()

    def _instances(self, first: Instance, second: Instance) -> bool:
        if first.cls != second.cls or list(first.attrs) != list(second.attrs) or first.payload or second.payload:
            return False
        if first.where.conditions != second.where.conditions or first.shared or second.shared:
            return False
        if any(first.notes.get(key) != second.notes.get(key) for key in (first.notes | second.notes).keys() - _DERIVED):
            return False
        # What the framework's own code reads is not seen, but Paddle's names for parameters steer nothing.
        is_seen = isinstance(first.cls, Class) and _DERIVED.isdisjoint(first.notes)
        return all(
            self.same(mine, theirs) or ((is_seen or name.endswith("name")) and self._are_unread_labels(mine, theirs))
            for (name, mine), theirs in zip(first.attrs.items(), second.attrs.values())
        )

    def _are_unread_labels(self, first: Value, second: Value) -> bool:
        kinds = {type(one.value) if type(one) is Const else None for one in (first, second)}
        return kinds in ({int}, {str}) and first not in self._read
