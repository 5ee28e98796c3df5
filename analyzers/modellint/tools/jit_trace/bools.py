"""Python bools where an operator takes a number. jit.trace records one as a bool, and then finds no such overload."""

import ast

from modellint.interpreter import Call, Const, Fact, Machine, Value
from modellint.models.tensors import Kind, Tensor
from modellint.tools.tracing.recording import builds_layer

_OPERATORS = frozenset({"Add", "Sub", "Mult", "Div", "BitAnd", "BitOr", "Eq", "NotEq", "Lt", "LtE", "Gt", "GtE"})
_NUMBERS = {
    **dict.fromkeys(["add", "mul", "div", "eq", "ne", "lt", "le", "gt", "ge"], ((1, "other"),)),
    **dict.fromkeys(["full", "full_like"], ((1, "fill_value"),)),
    "new_full": ((2, "fill_value"),),
    "fill_": ((1, "value"),),
    **dict.fromkeys(["masked_fill", "masked_fill_"], ((2, "value"),)),
    "where": ((1, "input"), (2, "other")),
}
"""The position and name of each such parameter. A method's tensor counts as the first."""


class BoolOperand(Fact):
    value: bool


def check_operator(vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST) -> None:
    if (
        operator in _OPERATORS
        and tensor.kind is Kind.TENSOR
        and _is_bool(other)
        and not isinstance(node, ast.AugAssign)
    ):
        holder = vm.where(node).enclosing()[0]
        if getattr(holder, "test", None) is not node:  # There it is rather a flag that was taken for a tensor.
            _record(vm, other, node)


def check_call(vm: Machine, name: str, call: Call) -> None:
    space, _, last = name.rpartition(".")
    for position, keyword in _NUMBERS.get(last, ()) if space in ("torch", "torch.Tensor") else ():
        if _is_bool(given := call.get(position, keyword)):
            return _record(vm, given, call.node)


def _is_bool(value: Value | None) -> bool:
    return isinstance(value, Const) and isinstance(value.value, bool)


def _record(vm: Machine, value: Value | None, node: ast.AST) -> None:
    if isinstance(value, Const) and not builds_layer(where := vm.where(node)):
        vm.record(BoolOperand(where, value.value))
