"""What a graph may do that FX traces, but that quantization then breaks."""

import ast
import re

from modellint.interpreter import Call, Const, Instance, Machine, Seq, Value, Where
from modellint.models.tensors import Kind, Tensor
from modellint.tools.tracing.refusals import Refusal

_PACKS_WEIGHTS = re.compile(r"torch\.nn\.(Linear|Conv(Transpose)?\dd)")
_OBSERVED = ("Add", "Mult")


class SizeObserved(Refusal):
    """Quantization takes a sum or a product of sizes for one of tensors."""


class PackedWeightRead(Refusal):
    """The graph reads a parameter of a layer that quantization replaces."""


class Observers:
    """Only a script that goes on to quantize the graph records these facts."""

    def __init__(self) -> None:
        self._weights: dict[Tensor, tuple[Instance, str, Where]] = {}
        self._read: dict[tuple[Instance, str], Where] = {}
        self._sums: set[ast.AST] = set()
        self._observed: dict[ast.AST, Where] = {}

    def read(self, tensor: Tensor, owner: Instance, name: str, where: Where) -> None:
        if tensor.role == "parameter" and _PACKS_WEIGHTS.fullmatch(getattr(owner.cls, "name", "")):
            self._weights[tensor] = owner, name, where

    def used(self, tensor: Tensor) -> None:
        if found := self._weights.get(tensor):
            self._read.setdefault(found[:2], found[2])

    def operator(self, operator: str, tensor: Tensor, other: Value, node: ast.AST) -> None:
        """torch knows that sizes and ints are no tensors, but not that a tuple or a float is none."""
        is_tuple = isinstance(other, Seq) and other.kind == "tuple" and tensor.kind is Kind.SHAPE
        is_float = isinstance(other, Const) and isinstance(other.value, float) and tensor.kind is Kind.SIZE
        if operator in _OBSERVED and (is_tuple or is_float):
            self._sums.add(node)

    def operated(self, operand: Tensor) -> None:
        self.used(operand)
        if operand.where.node in self._sums and operand.kind is Kind.SIZE:
            self._observed.setdefault(operand.where.node, operand.where)

    def called(self, name: str, call: Call) -> None:
        """What goes only into the method `reshape` gets no observer."""
        for value in call.values() if self._sums and name.startswith("torch.") else ():
            if isinstance(value, Tensor) and value.where.node in self._sums and name != "torch.Tensor.reshape":
                self._observed.setdefault(value.where.node, value.where)

    def prepared(self, vm: Machine, step: Where, tool: str) -> None:
        message = f"`{tool}` takes this arithmetic on sizes for one on tensors, so the prepared model raises."
        advice = "pass the sizes one by one or to `.reshape()`, or hide this in a function with `torch.fx.wrap`"
        vm.facts += [
            SizeObserved(at, "fx", message, advice, [(step, "prepared here")]) for at in self._observed.values()
        ]

    def converted(self, vm: Machine, leaves: set[Instance], step: Where) -> None:
        for (layer, name), where in self._read.items():
            if layer in leaves:
                message = f"The quantized model raises here: `{name}` of a quantized `{layer.class_name}` is no tensor."
                advice = "take a dtype or a device from the input, and a size from `__init__`"
                vm.record(PackedWeightRead(where, "fx", message, advice, [(step, "converted here")]))
