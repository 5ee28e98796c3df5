"""A deep copy of a parameter is a new parameter, without the attributes that were set on the old one."""

import ast

from modellint.interpreter import Fact, Instance, Machine, Value, Where
from modellint.libraries.torch.names import tensor_members
from modellint.models.mode import Mode
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import uses
from modellint.tools.tracing.rehearsal import any_arguments, rehearse


class AttributeDropped(Fact):
    """`forward` reads, at `where`, an attribute that was set on a parameter."""

    name: str


class _Reads(Mode):
    def __init__(self, parameters: set[Tensor]) -> None:
        self.parameters = parameters
        self.found: dict[str, Where] = {}
        self._set_again: set[str] = set()

    def attribute_set(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> None:
        self._set_again.add(name)

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        value = tensor.attributes(vm).get(name) if tensor in self.parameters else None
        if value is not None and name not in self._set_again and name not in tensor_members():
            self.found.setdefault(name, vm.where(node))
        return value


def check_reads(vm: Machine, model: Instance, parameters: set[Tensor], where: Where) -> None:
    """Most such attributes are marks for an optimizer, so only those count that the model itself needs."""
    mode, forward = _Reads(parameters), model.attribute(vm, "forward", where.node)
    if forward is not None:
        rehearse(vm, mode, where, lambda: model.call(vm, any_arguments(vm, forward, where.node)))
    for name, read in mode.found.items():
        is_optional = read.frame.function is not None and uses(read.frame.function.node, "hasattr")
        if isinstance(read.node, ast.Attribute) and not is_optional:
            vm.record(AttributeDropped(read, name))
        else:
            vm.give_up(f"what a copy does without `{name}`, which is set on a parameter", read)
