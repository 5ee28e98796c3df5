"""`Dim`, and the two collections that stand for a whole `dynamic_shapes`."""

from __future__ import annotations

import ast
import math
from dataclasses import replace
from functools import partial

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Const,
    Dict,
    External,
    Machine,
    Plain,
    Value,
    constant,
    tuple_of,
)
from modellint.interpreter.described import VALUES, alias, handles
from modellint.models.events import example
from modellint.tools.export.facts import BadShapes
from modellint.tools.tracing.dynamic import Dim, Freedom

_COLLECTION, _ADDITIONAL = "torch.export.ShapesCollection", "torch.export.AdditionalInputs"
alias(r"torch\.export\.dynamic_shapes\.(Dim|dims|ShapesCollection|AdditionalInputs)", r"torch.export.\1")


class DimValue(Value):
    """`dim` is None for `Dim.STATIC`."""

    __slots__ = ("dim",)

    def __init__(self, dim: Dim | None) -> None:
        self.dim = dim

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def fresh(self) -> Value:
        return self

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Plain()

    def call(self, vm: Machine, call: Call) -> Value:
        """The range of a hint, as in `Dim.AUTO(max=8)`, is only compared with the one that export finds."""
        return self

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        dim, number = self.dim, constant(other)
        if dim is None or operator not in ("Add", "Sub", "Mult", "Div", "FloorDiv", "Mod", "Pow"):
            return None
        if not isinstance(other, (Const, DimValue)):
            return DimValue(Dim(Freedom.AUTO, where=dim.where))
        if dim.name and type(number) is int:
            if operator == "Mult" and number > 0:
                return DimValue(replace(dim, scale=dim.scale * number, offset=dim.offset * number))
            if operator == "Add" or (operator == "Sub" and not reflected):
                return DimValue(replace(dim, offset=dim.offset + (number if operator == "Add" else -number)))
        message = "This raises: a `Dim` must have a name, and can only be multiplied by or added to an integer."
        vm.record(BadShapes(vm.where(node), "export", message, "name the smaller size, and derive the other from it"))
        return UNKNOWN


def _named(vm: Machine, name: Value, call: Call) -> Value:
    where, text = vm.where(call.node), constant(name)
    low, high = (constant(call.get(None, bound) or NONE, UNKNOWN) for bound in ("min", "max"))
    if call.more or not isinstance(text, str) or not all(bound is None or type(bound) is int for bound in (low, high)):
        vm.give_up("the name or the range of this `Dim`", where)
        return DimValue(Dim(Freedom.DYNAMIC, where=where))
    dim = Dim(Freedom.NAMED, text, low or 0, math.inf if high is None else high, where=where)
    if not text.isidentifier():
        vm.record(BadShapes(where, "export", "`Dim` raises: its name must be an identifier.", "use letters and `_`"))
    elif dim.high <= dim.low:
        message = f"`Dim` raises: `max={high}` is not above `min={dim.low}`."
        vm.record(BadShapes(where, "export", message, "widen the range, or leave the axis static"))
    else:
        return DimValue(dim)
    return UNKNOWN


handles("torch.export.Dim")(lambda vm, call: _named(vm, call.arg(0, "name"), call))
handles("torch.export.dims")(
    lambda vm, call: UNKNOWN if call.rest else tuple_of(vm, *[_named(vm, name, call) for name in call.args])
)
VALUES["torch.export.Dim.AUTO"] = partial(DimValue, Dim(Freedom.AUTO))
VALUES["torch.export.Dim.DYNAMIC"] = partial(DimValue, Dim(Freedom.DYNAMIC))
VALUES["torch.export.Dim.STATIC"] = partial(DimValue, None)


class Collection(Value):
    """`ShapesCollection`, whose keys are the example tensors themselves, or `AdditionalInputs`."""

    __slots__ = ("epoch", "examples", "kind", "shapes")

    def __init__(self, vm: Machine, kind: str) -> None:
        self.kind = kind
        self.epoch = vm.heap.epoch
        self.shapes: dict[Value, Value] = {}
        self.examples: list[Call] = []

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External(f"{self.kind}.{name}"), self)

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        vm.heap.write(self.epoch, self.shapes, key, value)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        if key not in self.shapes:
            self.set_item(vm, key, Dict(vm, {}, node), node)
        return self.shapes[key]


handles(_COLLECTION)(lambda vm, call: Collection(vm, _COLLECTION))
handles(_ADDITIONAL)(lambda vm, call: Collection(vm, _ADDITIONAL))
handles(f"{_COLLECTION}.dynamic_shapes", f"{_ADDITIONAL}.dynamic_shapes")(lambda vm, call: call.arg(0))


@handles(f"{_ADDITIONAL}.add")
def _add(vm: Machine, call: Call) -> Value:
    if isinstance(collection := call.arg(0), Collection):
        collection.examples.append(example(call.get(1, "args"), call, call.get(2, "kwargs")))
    return NONE
