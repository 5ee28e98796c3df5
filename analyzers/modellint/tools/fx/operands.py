"""What FX cannot write into a node: numpy's arrays and numbers."""

import ast
from collections.abc import Iterable, Iterator

from modellint.interpreter import Dict, Fact, Machine, OneOf, Seq, Slice, Value
from modellint.models.measures import Numpy


class NumpyOperand(Fact):
    """The traced operation at `where` is given a numpy value."""

    value: Numpy
    spelling: ast.expr | None
    """The variable or expression that gives it, where that is plain to see."""


def check_operands(vm: Machine, values: Iterable[Value], node: ast.AST) -> None:
    for value in _numpy_in(vm, values):
        vm.record(NumpyOperand(vm.where(node), value, _spelling(vm, value, node)))


def _numpy_in(vm: Machine, values: Iterable[Value], depth: int = 3) -> Iterator[Numpy]:
    for value in values if depth else ():
        if isinstance(value, Numpy):
            yield value
        elif isinstance(value, (Seq, Dict)):
            parts = value.content.values if isinstance(value, Seq) else value.table.values()
            yield from _numpy_in(vm, parts, depth - 1)
        elif isinstance(value, Slice):
            yield from _numpy_in(vm, value.parts, depth - 1)
        elif isinstance(value, OneOf) and all(isinstance(one, Numpy) for one, _ in value.options):
            yield from _numpy_in(vm, [value.options[0][0]], depth)


def _spelling(vm: Machine, value: Numpy, node: ast.AST) -> ast.expr | None:
    if isinstance(made := value.where.node, ast.expr) and made is not node and made in ast.walk(node):
        return made
    receiver = vm.frame.receiver
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name) if vm.frame.vars.get(name) is value:
                return part
            case ast.Attribute(value=ast.Name(id=name)) if vm.frame.vars.get(name) is receiver:
                if getattr(receiver, "attrs", {}).get(part.attr) is value:
                    return part
    return None
