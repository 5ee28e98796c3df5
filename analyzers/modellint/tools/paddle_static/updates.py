"""While converting, `tensor.add_(...)` returns a new value and leaves the tensor as it was. On a view it raises."""

import ast

from modellint.interpreter import Call, Const, Machine, Seq, Slice, Value, Where, constant
from modellint.models.tensors import Kind, Tensor, meta_of
from modellint.tools.paddle_static import syntax, tables
from modellint.tools.paddle_static.facts import DroppedUpdate, ViewUpdated


class Updates:
    """Each table goes by a tensor's `where`, which its copies keep."""

    def __init__(self) -> None:
        self._dropped: dict[Where, Where] = {}
        """The call that should have changed it."""
        self._shared: dict[Where, Where] = {}
        """The operation that made it a view, or made a view of it."""

    def called(self, vm: Machine, name: str, call: Call, result: Value) -> None:
        tensor = call.arg(0, "x")
        if not isinstance(tensor, Tensor) or tensor.kind is not Kind.TENSOR:
            return
        if name in tables.IN_PLACE:
            where, view = vm.where(call.node), self._shared.get(tensor.where)
            if view is not None and vm.allows(view.conditions):
                vm.record(ViewUpdated(where, name, view))
            elif isinstance(syntax.parent(where), ast.Expr):
                self._dropped[tensor.where] = where
        if name.removesuffix("_") in tables.VIEWS:
            self.viewed(vm, tensor, result, call.node)

    def viewed(self, vm: Machine, tensor: Tensor, result: Value, node: ast.AST) -> None:
        for one in (tensor, result):
            if isinstance(one, Tensor) and one.kind is Kind.TENSOR:
                self._shared.setdefault(one.where, vm.where(node))

    def indexed(self, vm: Machine, tensor: Tensor, key: Value, result: Value, node: ast.AST) -> None:
        """An index that takes everything adds no operation, and what a tensor as an index adds varies."""
        parts = key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,)
        sizes = zip(tensor.meta.sizes, meta_of(result).sizes) if tensor.meta.ranked and meta_of(result).ranked else ()
        is_shorter = any(isinstance(old, int) and isinstance(new, int) and new < old for old, new in sizes)
        is_plain = all(isinstance(part, (Const, Slice)) for part in parts)
        if is_plain and (is_shorter or not all(map(_may_take_all, parts))):
            self.viewed(vm, tensor, result, node)

    def used(self, vm: Machine, tensor: Tensor, node: ast.AST) -> None:
        update = self._dropped.get(tensor.where)
        if update is not None and vm.allows(update.conditions):
            vm.record(DroppedUpdate(self._dropped.pop(tensor.where), vm.where(node)))


def _may_take_all(part: Value) -> bool:
    if not isinstance(part, Slice):
        return constant(part) is ...
    start = constant(part.parts[0])
    return not (isinstance(start, int) and start > 0)
