"""What the rules about sizes share: the message, and where each size came from."""

from collections.abc import Iterator
from typing import ClassVar

from modellint.interpreter import Where
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Kind, Tensor
from modellint.shapes import Axis, Fault, Meta
from modellint.tools.eager.facts import Misfit


class MisfitRule(Rule[Misfit]):
    targets = ("eager",)
    fact = Misfit
    fault: ClassVar[Fault]
    advice: ClassVar[str]

    def check(self, fact: Misfit, run: Run) -> Report | None:
        if fact.mismatch.fault is not self.fault:
            return None
        on_data = [condition.describe() for condition in fact.where.conditions if condition.subject.runtime]
        return Report(
            f"{subject(fact)} raises {'an' if fact.mismatch.raises[0] in 'AEIOU' else 'a'} {fact.mismatch.raises}: "
            f"{fact.mismatch.message}." + "".join(f" Only if {text}." for text in on_data[-1:]),
            possible=bool(on_data),
            causes=list(causes(fact)),
            advice=self.advice,
        )


def subject(fact: Misfit) -> str:
    if fact.layer is not None:
        return f"`{fact.layer.class_name}`"
    name = fact.operation.rpartition(".")[2]
    return f"`{name}`" if name and not name.startswith("__") else "This"


def causes(fact: Misfit) -> Iterator[tuple[Where, str]]:
    for side in fact.mismatch.sides:
        meta = side.operand if isinstance(side, Axis) else side
        tensor = next((tensor for tensor, given in fact.operands if given is meta), None)
        if isinstance(side, Meta):
            if tensor is not None:
                yield _birthplace(tensor), f"the tensor of shape {meta} comes from here"
        elif tensor is not None and meta is not None and side.axis is not None:
            yield _source(tensor, side), f"{side.size}, in the shape {meta}, comes from here"
        elif fact.layer is not None:
            yield fact.layer.where, f"`{side.setting}` is {side.size}" if side.setting else f"this sets {side.size}"
    if fact.layer is not None:
        yield fact.layer.where, "the layer is made here"


def _birthplace(tensor: Tensor) -> Where:
    """An example input is shown where the script makes it, and a stock layer's result where the layer is made."""
    weight = next((one for one in tensor.operands if one.role == "parameter"), None)
    return tensor.where if weight is None or tensor.operands[-1] is not weight else weight.where


def _source(tensor: Tensor, side: Axis) -> Where:
    """The earliest place from which this size is passed on unchanged."""
    axis = side.axis or 0
    while True:
        operands = [one for one in tensor.operands if one.kind in (Kind.TENSOR, Kind.PARTS)]
        weights = [one for one in operands if one.role == "parameter" and len(one.meta.sizes) > 1]
        if axis != 0 and (weight := next((one for one in weights if side.size in one.meta.sizes[:2]), None)):
            return weight.where
        earlier = next((one for one in operands if one not in weights and _passes_on(one, side)), None)
        if earlier is None:
            return tensor.where
        tensor = earlier


def _passes_on(operand: Tensor, side: Axis) -> bool:
    return operand.kind is Kind.PARTS or side.size in operand.meta.sizes
