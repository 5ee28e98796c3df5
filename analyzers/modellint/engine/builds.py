"""The different ways in which one class is built. Its verdict has to cover them all."""

from collections.abc import Hashable
from typing import TypeGuard

from modellint.interpreter import Class, Const, Dict, External, Function, Instance, OneOf, Seq, Value
from modellint.models.layers import is_layer

# Code tests for these, as in `stride == 1` or `dropout > 0`. Other numbers are mostly widths.
_TELLING_NUMBERS = (0, 1)


class Builds:
    """Numbers the layers of one heap. Those that are built alike, down to their leaves, get the same number."""

    def __init__(self, numbers: dict[Hashable, int]) -> None:
        self._numbers = numbers
        self._known: dict[Instance, int] = {}

    def of(self, layer: Instance, *, exact: bool = False) -> Hashable:
        """With `exact`, all of the layer's own numbers count."""
        if not exact:
            return self._number(layer)
        return self._number(layer), tuple(value.value for value in layer.attrs.values() if _is_number(value))

    def _number(self, layer: Instance) -> int:
        if layer not in self._known:
            self._known[layer] = -1  # A layer may hold its parent.
            # The names in a container only count its items.
            parts = frozenset(("" if name.isdigit() else name, self._kind(v)) for name, v in layer.attrs.items())
            self._known[layer] = self._numbers.setdefault((self._kind(layer.cls), parts), len(self._numbers))
        return self._known[layer]

    def _kind(self, value: Value) -> Hashable:
        if is_layer(value):
            return self._number(value)
        if isinstance(value, Const):
            return int if _is_number(value) and value.value not in _TELLING_NUMBERS else repr(value.value)
        if isinstance(value, OneOf):
            return frozenset(self._kind(option) for option, _ in value.options)
        if isinstance(value, (Seq, Dict)):
            return frozenset(map(self._kind, value.content.values if isinstance(value, Seq) else value.table.values()))
        if isinstance(value, Function):
            return value.node
        if isinstance(value, Instance):
            return self._kind(value.cls)
        return (
            value.key
            if isinstance(value, Class)
            else value.name
            if isinstance(value, External)
            else type(value).__name__
        )


def _is_number(value: Value) -> TypeGuard[Const]:
    return isinstance(value, Const) and type(value.value) in (int, float)
