"""A `contextmanager` function runs in two halves, around the body of the `with`."""

from __future__ import annotations

import ast
import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.containers import Iterator
from modellint.interpreter.values import Items
from modellint.interpreter.where import Frame

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


Block = list[ast.stmt]
Rests = dict[ast.AST, Block]


class Halves(NamedTuple):
    entering: ast.FunctionDef
    """The function with a `return` after each `yield`."""
    leaving: Rests
    """For each such `return`, what is left to run."""


def split_at_yield(function: ast.AST) -> Halves | None:
    """None unless a `yield` is a statement of the function, or of an `if`, `with` or `try` in it."""
    if not isinstance(function, ast.FunctionDef):
        return None
    rests: Rests = {}
    entering = ast.FunctionDef(function.name, function.args, _pausing(function.body, [], rests), [])
    return Halves(ast.copy_location(entering, function), rests) if rests else None


def _pausing(block: Block, after: Block, rests: Rests) -> Block:
    made: Block = []
    for index, statement in enumerate(block):
        rest, known = [*block[index + 1 :], *after], len(rests)
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Yield):
            rests[pause := ast.copy_location(ast.Return(None), statement)] = rest
            return [*made, statement, pause]
        changed = _opened(statement, rest, rests)
        made += changed if len(rests) > known else [statement]
    return made


def _opened(statement: ast.stmt, rest: Block, rests: Rests) -> Block:
    if isinstance(statement, (ast.If, ast.With)):
        changed = copy.copy(statement)
        changed.body = _pausing(statement.body, rest, rests)
        if isinstance(changed, ast.If):
            changed.orelse = _pausing(changed.orelse, rest, rests)
        return [changed]
    if not isinstance(statement, ast.Try):
        return [statement]
    # The handlers around a `yield` are for the body of the `with`, and `finally` must wait for that.
    last, known = [*statement.finalbody, *rest], len(rests)
    body = _pausing(statement.body, [*statement.orelse, *last], rests)
    if len(rests) > known:
        return [*body, *statement.orelse, *statement.finalbody]
    guarded = ast.Try(body, list(map(copy.copy, statement.handlers)), _pausing(statement.orelse, last, rests), [])
    for handler in guarded.handlers:
        handler.body = _pausing(handler.body, last, rests)
    return [ast.copy_location(guarded, statement), *statement.finalbody]


class Paused(Iterator):
    """A manager that has run up to its `yield`."""

    __slots__ = ("frame", "ways")

    def __init__(self, vm: Machine, yielded: Items, node: ast.AST, frame: Frame, rests: Rests) -> None:
        super().__init__(vm, "generator", yielded, node)
        self.frame = frame
        self.ways = [
            (where.conditions[len(vm.conditions) :], rests[where.node])
            for _, where in frame.returns
            if where.node in rests
        ]

    def finish(self, vm: Machine) -> None:
        caller, vm.frame, conditions = vm.frame, self.frame, vm.conditions
        try:
            if len(self.ways) == 1:
                vm.execute(self.ways[0][1])
            elif self.ways:
                vm.branch([(held, partial(vm.execute, rest)) for held, rest in self.ways])
        finally:
            vm.frame, vm.conditions = caller, conditions
