"""Tensors that `forward` makes from nothing that is traced. The graph keeps one of each, for all its calls."""

import ast

from modellint.interpreter import Fact, Machine, Value, Where
from modellint.models.tensors import Kind, Origin, Tensor, tensors_in
from modellint.syntax.nodes import method_name

_FRESH_COPIES = ("clone", "zeros_like", "ones_like", "empty_like", "full_like", "new_zeros", "new_ones", "new_full")
_COMPUTING = ("cat", "clone", "exp", "max", "mean", "rsqrt", "sigmoid", "softmax", "sqrt", "stack", "sum", "tanh")


class ConstantUpdated(Fact):
    """A constant of the graph is changed in place at `where`, by something that is traced."""

    made: Where
    used_early: Where | None = None
    """An operation that ran on it at trace time, before the graph wrote to it."""


class Constants:
    def __init__(self) -> None:
        self._made: dict[ast.AST, Where] = {}
        """By the operation that gave a tensor, the one that first made it."""
        self._overwritten: dict[Tensor, Where] = {}

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor) -> None:
        if result.traced or result.origin is Origin.UNKNOWN:
            return
        node = result.where.node
        if not operands or method_name(node) in _FRESH_COPIES:
            self._made[node] = result.where
        elif all(operand.where.node in self._made for operand in operands):
            self._made[node] = self._made[operands[0].where.node]
        for operand in operands if self._overwritten else ():
            if operand in self._overwritten and computes(node):
                made = self._made[operand.where.node]
                vm.record(ConstantUpdated(self._overwritten.pop(operand), made, result.where))

    def accumulated(self, vm: Machine, tensor: Tensor, values: list[Value], node: ast.AST) -> None:
        """An update whose result depends on what the tensor held."""
        if self._is_constant(tensor) and _any_traced(values):
            vm.record(ConstantUpdated(vm.where(node), self._made[tensor.where.node]))

    def overwritten(self, vm: Machine, tensor: Tensor, value: Value, node: ast.AST) -> None:
        """The same part is replaced on each call, which is harmless while only the graph reads it."""
        if self._is_constant(tensor) and _any_traced([value]):
            self._overwritten[tensor] = vm.where(node)

    def _is_constant(self, tensor: Tensor) -> bool:
        is_known = tensor.kind is Kind.TENSOR and tensor.origin is not Origin.UNKNOWN
        return is_known and not tensor.traced and not tensor.role and tensor.where.node in self._made


class Literals(Constants):
    """For `jit.trace`, which records every operation except `torch.tensor`."""

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor) -> None:
        if method_name(result.where.node) == "tensor" and all(operand.kind is Kind.META for operand in operands):
            self._made[result.where.node] = result.where

    def _is_constant(self, tensor: Tensor) -> bool:
        return tensor.where.node in self._made


def computes(node: ast.AST) -> bool:
    """Whether this operation surely gives a new tensor, and no view."""
    return isinstance(node, ast.BinOp) or method_name(node) in _COMPUTING


def _any_traced(values: list[Value]) -> bool:
    return any(tensor.traced and tensor.origin in (Origin.PARAMETER, Origin.INPUT) for tensor in tensors_in(values))
