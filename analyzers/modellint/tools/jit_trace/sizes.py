"""While tracing a size is a tensor, so `size += 1` changes it under its other names too."""

import ast

from modellint.interpreter import Fact, Machine, Where
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import method_name

_DEEPEST = 8


class SizeUpdated(Fact):
    """The augmented assignment at `where` changes a size that is then used under another name."""

    used: Where


class SizeUpdates:
    def __init__(self) -> None:
        self._updated: dict[Tensor, Where] = {}

    def updated(self, vm: Machine, size: Tensor, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name) and _is_tensor(size):
            self._updated[size] = vm.where(node)

    def used(self, vm: Machine, operands: list[Tensor], node: ast.AST) -> None:
        for operand in operands if self._updated else ():
            update = self._updated.get(operand)
            if update is None or update.node is node or not all(one in vm.conditions for one in update.conditions):
                continue
            if vm.frame is not update.frame or not _is_named(vm, operand, update):
                vm.record(SizeUpdated(self._updated.pop(operand), vm.where(node)))


def _is_named(vm: Machine, size: Tensor, update: Where) -> bool:
    """A loop that may not have run at all leaves it under the assigned name."""
    match update.node:
        case ast.AugAssign(target=ast.Name(id=name)):
            return vm.frame.vars.get(name) is size
    return False


def _is_tensor(size: Tensor, depth: int = _DEEPEST) -> bool:
    """`int()`, `len()` and `math` give Python's numbers."""
    node = size.where.node
    if not (size.traced and size.kind is Kind.SIZE and depth):
        return False
    if isinstance(node, (ast.BinOp, ast.AugAssign)):
        return any(_is_tensor(operand, depth - 1) for operand in size.operands)
    return isinstance(node, (ast.Subscript, ast.Tuple, ast.List)) or method_name(node) in ("size", "numel")
