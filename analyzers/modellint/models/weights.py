"""What `state_dict()` gives, and loading it."""

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Dict, Instance, Items, Machine, Plain, Value, Where
from modellint.models.layers import method

Listener = Callable[[Machine, Instance, Call], None]
_LISTENERS: list[Listener] = []


class Weights(Plain):
    __slots__ = ("is_edited", "where", "wrappers")

    def __init__(self, where: Where, wrappers: list[Instance]) -> None:
        super().__init__(dict, "state_dict")
        self.where = where
        self.wrappers = wrappers
        """The layers that add a prefix to its keys."""
        self.is_edited = False
        """Whether code has gone through its keys, and so may have renamed them."""

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        self.is_edited = True
        return super().attribute(vm, name, node)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        self.is_edited = True
        return super().iterate(vm, node, how)


def holds_weights(value: Value) -> bool:
    """Whether it is a state, or a checkpoint with one in it."""
    return any(isinstance(one, Weights) for one in (value.table.values() if isinstance(value, Dict) else [value]))


def on_load(listener: Listener) -> Listener:
    _LISTENERS.append(listener)
    return listener


@method("torch.nn.Module.load_state_dict")
def _load(vm: Machine, layer: Instance, call: Call) -> Value:
    layer.note(vm, "loaded", True)
    for listener in _LISTENERS:
        listener(vm, layer, call)
    return Plain()
