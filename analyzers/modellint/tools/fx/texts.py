"""Text that is made from a Proxy. It holds the node's name, and not the device or dtype that the code is after."""

import ast

from modellint.interpreter import Fact, Machine, Plain, Value
from modellint.models.tensors import Kind, Tensor


class TextUsed(Fact):
    """The text of a Proxy is tested, or given to torch."""

    subject: Tensor


class TextOfProxy(Plain):
    """`str(x.device)` or `f"{x.device}"`."""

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


def text_of(parts: list[Value]) -> TextOfProxy | None:
    """The text that is made of these, if a traced device or dtype is among them."""
    subjects = (part.subject if isinstance(part, TextOfProxy) else part for part in parts)
    found = next((one for one in subjects if isinstance(one, Tensor) and one.traced and one.kind is Kind.META), None)
    return None if found is None else TextOfProxy(found)
