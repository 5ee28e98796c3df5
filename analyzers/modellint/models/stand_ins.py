"""Sizes that only stand in for the real ones, as a config's defaults do for a checkpoint that is not in sight.

The code is followed with them, but no finding and no shape that is shown may rest on one.
"""

from collections.abc import Hashable, Iterable

from modellint.interpreter import Machine, Value, constant, options
from modellint.models.tensors import Tensor
from modellint.shapes import Size

_KEY = "sizes that stand in"
_SMALLEST = 16
"""A smaller number is as likely a batch size. What it decides is computed from a tensor that has a larger one too."""


class StandIns(Value):
    __slots__ = ("_known", "sizes")

    def __init__(self, sizes: frozenset[int]) -> None:
        self.sizes = sizes
        self._known: dict[Tensor, bool] = {}

    def family(self) -> Hashable:
        return StandIns

    def merge(self, other: Value) -> Value | None:
        return StandIns(self.sizes | other.sizes) if isinstance(other, StandIns) else None

    def explain(self, size: Size) -> bool:
        return isinstance(size, int) and any(size % own == 0 for own in self.sizes)

    def reach(self, tensor: Tensor) -> bool:
        """Whether it has such a size, or is worked out from a tensor that has."""
        pending = [tensor] if self.sizes else []
        while pending:
            last = pending[-1]
            if waiting := [operand for operand in last.operands if operand not in self._known]:
                pending += waiting
                continue
            self._known[pending.pop()] = not self.sizes.isdisjoint(last.meta.sizes) or any(
                self._known[operand] for operand in last.operands
            )
        return self._known.get(tensor, False)


_NONE = StandIns(frozenset())


def stand_ins(vm: Machine) -> StandIns:
    return next((one for one, _ in options(vm.heap.notes.get(_KEY, _NONE)) if isinstance(one, StandIns)), _NONE)


def stand_in(vm: Machine, values: Iterable[Value]) -> None:
    sizes = {size for size in map(constant, values) if type(size) is int and size >= _SMALLEST}
    vm.heap.write(vm.heap.origin, vm.heap.notes, _KEY, StandIns(stand_ins(vm).sizes | sizes))
