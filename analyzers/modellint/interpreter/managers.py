"""A `contextmanager` function runs in two halves, around the body of the `with`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.containers import Iterator
from modellint.interpreter.values import Items
from modellint.interpreter.where import Frame

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


class Halves(NamedTuple):
    entering: ast.FunctionDef
    """The function up to its `yield`."""
    leaving: list[ast.stmt]


def split_at_yield(function: ast.AST) -> Halves | None:
    """None unless the `yield` is a statement of the function, or of a `try` in it."""
    if not isinstance(function, ast.FunctionDef) or not (parts := _split(function.body)):
        return None
    entering = ast.FunctionDef(function.name, function.args, parts[0], [])
    return Halves(ast.copy_location(entering, function), parts[1])


def _split(block: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]] | None:
    for index, statement in enumerate(block):
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Yield):
            return block[: index + 1], block[index + 1 :]
        if isinstance(statement, ast.Try) and (inner := _split(statement.body)):
            after = [*statement.orelse, *statement.finalbody, *block[index + 1 :]]
            return block[:index] + inner[0], inner[1] + after
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            break
    return None


class Paused(Iterator):
    """A manager that has run up to its `yield`."""

    __slots__ = ("frame", "rest")

    def __init__(self, vm: Machine, yielded: Items, node: ast.AST, frame: Frame, rest: list[ast.stmt]) -> None:
        super().__init__(vm, "generator", yielded, node)
        self.frame = frame
        self.rest = rest

    def finish(self, vm: Machine) -> None:
        caller, vm.frame = vm.frame, self.frame
        try:
            vm.execute(self.rest)
        finally:
            vm.frame = caller
