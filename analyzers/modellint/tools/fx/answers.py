"""Python values that FX fixes at trace time, and that tell the mode when they steer the code."""

import ast
from operator import and_, eq, ne, or_
from typing import TYPE_CHECKING, cast

from modellint.interpreter import Const, Machine, Plain, Value, Where
from modellint.models.tensors import Tensor

if TYPE_CHECKING:
    from modellint.tools.fx.mode import Fx

_ON_TRUTHS = {"BitXor": ne, "NotEq": ne, "Eq": eq, "BitAnd": and_, "BitOr": or_}


class Misled(Const):
    """The answer of a test on a Proxy, where the real value would give another: `isinstance` or `is None`."""

    __slots__ = ("is_certain", "subject", "test")

    def __init__(self, value: bool, subject: Tensor, test: Where, is_certain: bool = True) -> None:
        super().__init__(value)
        self.subject = subject
        self.test = test
        self.is_certain = is_certain
        """False when the real answer is not known."""

    @property
    def is_none_test(self) -> bool:
        node = self.test.node
        return isinstance(node, ast.Compare) and any(
            isinstance(side, ast.Constant) and side.value is None for side in (node.left, *node.comparators)
        )

    def truth(self, vm: Machine, node: ast.AST) -> bool:
        cast("Fx", vm.observer).misled(vm, self, node)
        return bool(self.value)

    def negate(self, vm: Machine, node: ast.AST) -> Value:
        return Misled(not self.value, self.subject, self.test, self.is_certain)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        """Where it decides the result, as in `has_context ^ (context is None)`, that is misled too."""
        if operator not in _ON_TRUTHS or type(other) is not Const or not isinstance(other.value, bool):
            return None
        given, real = (_ON_TRUTHS[operator](truth, other.value) for truth in (self.value, not self.value))
        return None if given == real else Misled(given, self.subject, self.test, self.is_certain)

    def fresh(self) -> Value:
        return self


class TypeOfProxy(Plain):
    """`type(x)`. Comparing it with a class is a type test."""

    __slots__ = ("subject",)

    def __init__(self, subject: Tensor) -> None:
        super().__init__()
        self.subject = subject

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator not in ("Eq", "NotEq", "Is") or other is None:
            return None
        answer = self.subject.is_instance(vm, [other], node)
        return answer.negate(vm, node) if operator == "NotEq" else answer


class TrainingFlag(Const):
    """`self.training`, read at `where`."""

    __slots__ = ("where",)

    def __init__(self, value: bool, where: Where) -> None:
        super().__init__(value)
        self.where = where

    def truth(self, vm: Machine, node: ast.AST) -> bool:
        cast("Fx", vm.observer).froze(vm, self, None, "")
        return bool(self.value)
