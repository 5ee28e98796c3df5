"""Layers and parameters that a model uses, but keeps where torch does not look."""

import ast
from collections.abc import Callable

from modellint.interpreter import Dict, Fact, Instance, Machine, OneOf, Seq, Value, Where, options
from modellint.models.layers import descendants, is_layer, state
from modellint.models.reach import reachable
from modellint.models.tensors import Tensor


class UnregisteredLayer(Fact):
    """A layer that is no submodule of the root is called."""

    layer: Instance
    has_parameters: bool
    is_trainable: bool
    built_in_forward: bool
    holder: Where | None
    """The assignment of the plain list or dict that holds it."""


class UnregisteredParameter(Fact):
    """A parameter that is not in the root's state goes into an operation."""

    made: Where
    is_trainable: bool
    meets_traced: bool
    built_in_forward: bool
    holder: Where | None


class Registry:
    def __init__(self, root: Value) -> None:
        self.layers = descendants(root) if is_layer(root) else {}
        """Every submodule, with its dotted name."""
        self.made_in_forward: set[ast.AST] = set()
        """The calls of `nn.Parameter` that ran under the tool."""

    def layer_called(self, vm: Machine, layer: Instance, is_new: bool, node: ast.AST) -> None:
        if not self.layers or layer in self.layers:
            return
        holder = self.holder(lambda one: one is layer)
        # Otherwise it may have been registered by code that was not followed.
        if is_new or holder is not None or layer.epoch.heap is not vm.heap:
            weights = [tensor for part in descendants(layer) for _, tensor in state(part, "parameter")]
            trains = any(weight.grad for weight in weights)
            vm.record(UnregisteredLayer(vm.where(node), layer, bool(weights), trains, is_new, holder))
        self.layers = descendants(layer) | self.layers

    def is_hidden(self, layer: Instance) -> bool:
        """Whether it is held only by a plain list or dict."""
        return layer not in self.layers and self.holder(lambda one: one is layer) is not None

    def parameter_used(self, vm: Machine, tensor: Tensor, result: Tensor) -> None:
        """Copies that the analysis makes of a parameter keep its place, which so serves as its identity."""

        def is_it(value: Value) -> bool:
            parts = [part for _, part in state(value, "parameter")] if is_layer(value) else [value]
            return any(isinstance(part, Tensor) and part.where.node is tensor.where.node for part in parts)

        if not self.layers or any(map(is_it, self.layers)):
            return
        is_new, holder = tensor.where.node in self.made_in_forward, self.holder(is_it)
        if is_new or holder is not None or tensor.where.frame.function is None:
            vm.record(UnregisteredParameter(result.where, tensor.where, tensor.grad, result.traced, is_new, holder))

    def holder(self, is_wanted: Callable[[Value], bool]) -> Where | None:
        for owner in self.layers:
            for name, value in owner.attrs.items():
                if isinstance(value, (Seq, Dict, OneOf)) and any(map(is_wanted, _items(value))):
                    return owner.stores.get(name)
        return None


def _items(container: Value) -> list[Value]:
    """What plain containers hold. An option of the attribute itself is not held by one."""
    return [item for one, _ in options(container) for item in reachable(one) if item is not one]
