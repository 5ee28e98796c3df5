"""FX makes no Proxy of a buffer, so whatever involves only buffers and constants runs once, at trace time."""

from collections.abc import Hashable
from dataclasses import dataclass

from modellint.interpreter import Call, Const, Fact, Machine, Plain, Where
from modellint.modes.carried import CarriedState
from modellint.modes.tracing import ACCUMULATING
from modellint.semantics.tensors import Tensor


@dataclass(eq=False)
class FoldedBuffer(Fact):
    """A buffer is used only through operations that run at trace time."""

    name: str


class Buffers:
    """Each table holds the first such place for a buffer, whose `extra` is its owner and its name."""

    def __init__(self) -> None:
        self._in_graph: dict[tuple[Hashable, str], Where] = {}
        self._folded: dict[tuple[Hashable, str], Where] = {}
        self._updated: dict[tuple[Hashable, str], Where] = {}

    def used(self, operand: Tensor, result: Tensor) -> None:
        if operand.role == "buffer" and operand.extra is not None:
            (self._in_graph if result.traced else self._folded).setdefault(operand.extra, result.where)

    def called_untraced(self, vm: Machine, name: str, call: Call) -> None:
        if name not in ACCUMULATING or not isinstance(tensor := call.arg(0), Tensor):
            return
        is_constant = all(isinstance(value, (Const, Plain)) for value in call.values()[1:])
        if is_constant and tensor.role == "buffer" and tensor.extra is not None:
            self._updated.setdefault(tensor.extra, vm.where(call.node))

    def facts(self) -> list[Fact]:
        read = self._in_graph
        return [
            *[FoldedBuffer(where, key[1]) for key, where in self._folded.items() if key not in read],
            *[CarriedState(where, key[1], read[key], True) for key, where in self._updated.items() if key in read],
        ]
