"""While converting, `tensor.add_(...)` returns a new value and leaves the tensor as it was."""

import ast

from modellint.interpreter import Call, Machine, Where
from modellint.models.tensors import Kind, Tensor
from modellint.tools.paddle_static import syntax, tables
from modellint.tools.paddle_static.facts import DroppedUpdate


class Updates:
    def __init__(self) -> None:
        self._dropped: dict[Where, Where] = {}
        """By a tensor's `where`, which its copies keep, the call that should have changed it."""

    def called(self, vm: Machine, name: str, call: Call) -> None:
        tensor = call.arg(0, "x")
        if name not in tables.IN_PLACE or not isinstance(tensor, Tensor) or tensor.kind is not Kind.TENSOR:
            return
        where = vm.where(call.node)
        if isinstance(syntax.parent(where), ast.Expr):
            self._dropped[tensor.where] = where

    def used(self, vm: Machine, tensor: Tensor, node: ast.AST) -> None:
        update = self._dropped.get(tensor.where)
        if update is not None and vm.allows(update.conditions):
            vm.record(DroppedUpdate(self._dropped.pop(tensor.where), vm.where(node)))
