"""FX makes no Proxy of a buffer, so whatever involves only buffers and constants runs once, at trace time."""

import ast
from collections.abc import Hashable

from modellint.interpreter import Call, Const, Fact, Instance, Machine, Plain, Value, Where
from modellint.models.tensors import Origin, Tensor
from modellint.tools.tracing.carried import CarriedState
from modellint.tools.tracing.constants import computes
from modellint.tools.tracing.mode import ACCUMULATING

_UPDATES = ACCUMULATING | {"torch.Tensor.copy_"}


class FoldedBuffer(Fact):
    """A buffer is used through operations that run at trace time."""

    name: str
    updated: Where | None = None
    """Where the graph goes on changing the buffer, which the folded result then ignores."""


class ConstantReplaced(Fact):
    """A Proxy is assigned to a tensor attribute that the graph reads by its name."""

    name: str
    read: Where


class Buffers:
    """Each table holds the first such place for a buffer, whose `extra` is its owner and its name."""

    def __init__(self) -> None:
        self._in_graph: dict[tuple[Hashable, str], Where] = {}
        self._folded: dict[tuple[Hashable, str], Where] = {}
        self._computed_with: dict[tuple[Hashable, str], Where] = {}
        """Folded into a new tensor, and not into a view."""
        self._updated_once: dict[tuple[Hashable, str], Where] = {}
        self._updated_by_graph: dict[tuple[Hashable, str], Where] = {}
        self._attributes: dict[Tensor, tuple[Instance, str]] = {}
        """The reads of buffers and plain tensor attributes."""
        self._fetched: dict[tuple[Instance, str], Where] = {}
        self._replaced: dict[tuple[Instance, str], Where] = {}

    def read(self, tensor: Tensor, owner: Instance, name: str) -> None:
        self._attributes[tensor] = owner, name

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> None:
        """A value that depends on the input's values is state between calls, which is a fact of its own."""
        is_proxy = isinstance(value, Tensor) and value.traced and value.origin is not Origin.INPUT
        if (owner, name) in self._fetched and is_proxy and not isinstance(node, ast.AugAssign):
            self._replaced.setdefault((owner, name), vm.where(node))
        else:
            self._replaced.pop((owner, name), None)

    def used(self, operand: Tensor, result: Tensor) -> None:
        if result.traced and operand in self._attributes:
            self._fetched.setdefault(self._attributes[operand], result.where)
        if operand.role == "buffer" and operand.extra is not None:
            (self._in_graph if result.traced else self._folded).setdefault(operand.extra, result.where)
            if not result.traced and result.origin is not Origin.UNKNOWN and computes(result.where.node):
                self._computed_with.setdefault(operand.extra, result.where)

    def called(self, vm: Machine, name: str, call: Call) -> None:
        if name not in _UPDATES or not isinstance(tensor := call.arg(0), Tensor):
            return
        if tensor.role != "buffer" or tensor.extra is None:
            return
        others = call.values()[1:]
        if any(value.symbolic() for value in others):
            self._updated_by_graph.setdefault(tensor.extra, vm.where(call.node))
        elif name in ACCUMULATING and all(isinstance(value, (Const, Plain)) for value in others):
            self._updated_once.setdefault(tensor.extra, vm.where(call.node))

    def facts(self) -> list[Fact]:
        read, updated = self._in_graph, self._updated_by_graph
        return [
            *[ConstantReplaced(where, key[1], self._fetched[key]) for key, where in self._replaced.items()],
            *[FoldedBuffer(where, key[1]) for key, where in self._folded.items() if key not in read],
            *[CarriedState(at, key[1], read[key], True) for key, at in self._updated_once.items() if key in read],
            *[FoldedBuffer(at, key[1], updated[key]) for key, at in self._computed_with.items() if key in updated],
        ]
