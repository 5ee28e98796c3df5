"""`torch.library.custom_op`: a function that no tracer looks into."""

from __future__ import annotations

import ast

from modellint.interpreter import NONE, Call, External, Fact, Function, Machine, Plain, Value, Where
from modellint.interpreter.described import alias, handles
from modellint.models.tensors import Kind, result_of_call
from modellint.syntax.nodes import dotted

alias(r"torch\._library\.custom_ops\.custom_op", "torch.library.custom_op")


class CustomOpCalled(Fact):
    op: CustomOp


class CustomOp(Value):
    """A graph records one call of it. `where` is the decorator."""

    __slots__ = ("function", "where")

    def __init__(self, function: Function, where: Where) -> None:
        self.function = function
        self.where = where

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def fresh(self) -> Value:
        return self

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return External("modellint.identity")

    def call(self, vm: Machine, call: Call) -> Value:
        if not vm.symbolic_run:
            return self.function.call(vm, call)
        result = annotated_result(vm, self.function, call)
        if result is not NONE:
            vm.record(CustomOpCalled(vm.where(call.node), self))
        return result


def annotated_result(vm: Machine, function: Function, call: Call) -> Value:
    """What a call gives, going by the function's annotation alone."""
    returns = function.node.returns if isinstance(function.node, ast.FunctionDef) else None
    if isinstance(returns, ast.Constant) and returns.value is None:
        return NONE
    if returns is not None and dotted(returns) in ("int", "float", "bool"):
        return Plain()
    return result_of_call(vm, call, Kind.PARTS if isinstance(returns, ast.Subscript) else Kind.TENSOR)


@handles("torch.library.custom_op")
def _custom_op(vm: Machine, call: Call) -> Value:
    function = call.get(1)
    return (
        CustomOp(function, vm.where(call.node)) if isinstance(function, Function) else External("modellint.custom_op")
    )


handles("modellint.custom_op")(lambda vm, call: _custom_op(vm, call.with_args([NONE, *call.args])))
