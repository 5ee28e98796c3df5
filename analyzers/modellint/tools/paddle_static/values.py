"""Values that exist only while Paddle builds a graph."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from modellint.interpreter import TAINTED, Bound, External, Items, Machine, Plain, Value, Where
from modellint.models.tensors import Kind, Origin, Tensor
from modellint.shapes import Meta
from modellint.tools.paddle_static.facts import BranchMismatch, NeedsConversion, Unconverted
from modellint.tools.paddle_static.sizes import with_kind

if TYPE_CHECKING:
    from modellint.tools.paddle_static.mode import Static

KNOWN = "surely a graph value"


def graph_value(where: Where, meta: Meta, kind: Kind = Kind.TENSOR, source: tuple[Where, str] | None = None) -> Tensor:
    tensor = Tensor(where, Origin.SHAPE if kind is Kind.SIZE else Origin.INPUT, kind)
    tensor.traced, tensor.meta, tensor.source, tensor.framework = True, meta, source, "paddle"
    tensor.extra = KNOWN
    return with_kind(tensor, kind)


def is_guess(tensor: Tensor) -> bool:
    """Whether it is an argument of the root with no example, and so may really be a list, a dict or a flag."""
    return tensor.extra is None and isinstance(tensor.where.node, ast.arg)


class GraphSequence(Value):
    """A `range`, `enumerate` or list whose length is a graph value. Only a `for` statement can go through it."""

    __slots__ = ("cause", "member")

    def __init__(self, member: Value, cause: tuple[Where, str] | None) -> None:
        self.member = member
        self.cause = cause

    def symbolic(self) -> bool:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External("modellint.identity"), self) if name == "append" else TAINTED

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self.member

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        cast("Static", vm.observer).iterated_open_ended(vm, node, how, self.cause)
        return Items((self.member,), False)


class MinusOne(Plain):
    """A dynamic size as code that was not rewritten reads it."""

    __slots__ = ("function",)

    def __init__(self, function: Unconverted) -> None:
        super().__init__(int)
        self.function = function

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator not in ("Eq", "NotEq"):
            vm.record(NeedsConversion(vm.where(node), "size", self.function))
        return None

    def outline(self) -> Hashable:
        return self


class Undefined(Value):
    """What Paddle leaves in a variable that only one side of a tensor test sets. It is harmless until used."""

    __slots__ = ("mismatch",)

    def __init__(self, mismatch: BranchMismatch) -> None:
        self.mismatch = mismatch

    def used(self, vm: Machine, node: ast.AST) -> Value:
        used = vm.where(node)
        test = self.mismatch.where
        vm.record(replace(self.mismatch, where=Where(test.frame, test.node, used.conditions), used=used))
        return TAINTED

    def symbolic(self) -> bool:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return self.used(vm, node)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self.used(vm, node)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return Items((self.used(vm, node),), False)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        return self.used(vm, node)

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return self.used(vm, node)
