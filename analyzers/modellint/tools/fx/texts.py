"""Text that is made from a Proxy. It holds the node's name, and not the device or dtype that the code is after."""

import ast
from dataclasses import dataclass

from modellint.interpreter import Fact, Machine, Plain, Value
from modellint.models.tensors import Tensor


@dataclass(eq=False)
class TextUsed(Fact):
    """The text of a Proxy is tested, or given to torch."""

    subject: Tensor


class TextOfProxy(Plain):
    """`str(x.device)`."""

    __slots__ = ("subject",)

    def __init__(self, subject: Tensor) -> None:
        super().__init__(str)
        self.subject = subject

    def used(self, vm: Machine, node: ast.AST) -> None:
        vm.record(TextUsed(vm.where(node), self.subject))

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator in ("Eq", "NotEq"):
            self.used(vm, node)
        return None

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        self.used(vm, node)
        return Plain(bool)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("startswith", "endswith"):
            self.used(vm, node)
        return super().attribute(vm, name, node)
