"""How tensors and layers behave when code just runs. Each tool's mode overrides where it differs."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from modellint.interpreter import (
    FALSE,
    Call,
    Fact,
    Instance,
    Machine,
    Negation,
    Observer,
    Plain,
    Value,
    Where,
    boolean,
)  # fmt: skip
from modellint.models.tensors import Kind, Tensor, Use


@dataclass(eq=False)
class TensorUse(Fact):
    """Python needed the concrete value of something that is traced. Rules judge it for each target."""

    use: Use
    tensor: Tensor
    detail: str = ""
    """The function concerned, or how it was iterated."""
    container: Value | None = None
    """What was indexed."""
    handler: Where | None = None
    """The model's own `except` that swallows the tool's exception."""


class Mode(Observer):
    guards: frozenset[str] = frozenset()
    """The functions such as `torch.jit.is_tracing` that return True."""

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if tensor.traced:
            vm.record(TensorUse(vm.where(node), use, tensor, detail, container))

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        self.use(vm, Use.BRANCH, tensor, node)
        return None

    def negate(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        truth = self.test(vm, tensor, node)
        return Negation(tensor) if truth is None else boolean(not truth)

    def to_number(self, vm: Machine, tensor: Tensor, function: str, node: ast.AST) -> Value:
        """`int(tensor)` and the like."""
        kind = Kind.NUMBER if tensor.kind is Kind.TENSOR else tensor.kind
        return self.extract(vm, Use.NUMBER, tensor, kind, node, function)

    def extract(self, vm: Machine, use: Use, tensor: Tensor, kind: Kind, node: ast.AST, function: str) -> Value:
        """Take a Python number, list or array out of a tensor."""
        self.use(vm, use, tensor, node, function)
        return tensor.derive(vm.where(node), kind) if tensor.traced else Plain(list if kind is Kind.LIST else None)

    def length(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        self.use(vm, Use.LENGTH, tensor, node)
        return tensor.measure(vm, Kind.SIZE if tensor.kind in (Kind.TENSOR, Kind.ARRAY) else Kind.META, node)

    def is_none(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        return FALSE

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        return tensor.eager_instance(vm, classes)

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        """A tensor is read as an attribute."""
        return tensor

    def read_training(self, vm: Machine, layer: Instance, flag: Value, node: ast.AST) -> Value:
        return flag

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        """Return a value to stand in for an attribute. Methods reach `call_external` as `torch.Tensor.<name>`."""
        return None

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        """Return a value to stand in for arithmetic, a comparison or `getitem`."""
        return None

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        return None

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        """`tensor[key] = value`."""

    def data_set(self, vm: Machine, tensor: Tensor, value: Value, node: ast.AST) -> None:
        """`tensor.data = value`."""

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        """Any operation made `result`, which may still be changed."""

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        """A layer is called. Return a value to stand in for its hooks and `forward`."""
        return None

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        """The `forward` of one of the framework's own layers runs."""

    def drew_random(self, vm: Machine, name: str, result: Value, where: Where) -> None:
        """A random function was called."""
