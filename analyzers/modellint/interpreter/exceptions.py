"""`try`, `raise` and `assert`. A handler runs for each exception that the code is seen to raise, on any way."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.assignment import bind_name
from modellint.interpreter.choice import options
from modellint.interpreter.classes import Class, Instance
from modellint.interpreter.containers import Seq
from modellint.interpreter.externals import External
from modellint.interpreter.heap import Changes
from modellint.interpreter.objects import Opaque
from modellint.interpreter.values import UNKNOWN, Raised, Value
from modellint.interpreter.where import Conditions, Variables
from modellint.syntax.nodes import dotted, walk

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine, Way


class Escape(NamedTuple):
    """A way that raised inside a `try` while others went on."""

    error: Raised
    conditions: Conditions
    variables: Variables
    """Those of the frame with the `try`, at that moment."""
    changes: Changes


class Attempt(NamedTuple):
    """An open `try` block."""

    variables: Variables
    escapes: list[Escape]
    node: ast.Try

    def tries_out(self, error: str) -> bool:
        """Whether it names this error, or catches any from one statement. A longer block is only a safety net."""
        kinds = {base.__name__ for base in getattr(builtins, error).__mro__}
        for handler in self.node.handlers:
            caught = {"Exception"} if handler.type is None else {dotted(one) for one in walk([handler.type])}
            if caught & kinds:
                return len(self.node.body) == 1 or bool(caught & kinds - {"Exception", "BaseException"})
        return False


def run_try(vm: Machine, node: ast.Try) -> int:
    try:
        flow = _attempt(vm, node) if node.handlers else vm.execute(node.body)
    except Raised:
        if flow := vm.execute(node.finalbody):
            return flow
        raise
    return vm.execute(node.finalbody) or flow


def _attempt(vm: Machine, node: ast.Try) -> int:
    outer, attempt, entered = vm.attempt, Attempt(vm.frame.vars, [], node), vm.conditions
    vm.attempt = attempt
    vm.guarded += 1
    try:
        flow = vm.execute(node.body)
        go_on = partial(_go_on, vm, flow, node.orelse)
    except Raised as error:
        go_on = partial(_handle, vm, _handler_for(vm, node, error), error)
    finally:
        vm.attempt = outer
        vm.guarded -= 1
    ways: dict[ast.ExceptHandler, Way] = {}
    for escape in attempt.escapes:
        if handler := _handler_for(vm, node, escape.error):
            ways.setdefault(handler, (escape.conditions[len(entered) :], partial(_resume, vm, handler, escape)))
        elif outer is not None:
            outer.escapes.append(escape._replace(variables={}))
    if not ways:
        return go_on()
    assumed, vm.conditions = vm.conditions[len(entered) :], entered
    return vm.branch([(assumed, go_on), *ways.values()])


def _go_on(vm: Machine, flow: int, orelse: Sequence[ast.stmt]) -> int:
    return flow or vm.execute(orelse)


def _resume(vm: Machine, handler: ast.ExceptHandler, escape: Escape) -> int:
    vm.frame.vars.update(escape.variables)
    vm.heap.apply([(escape.changes, ())])
    return _handle(vm, handler, escape.error)


def _handle(vm: Machine, handler: ast.ExceptHandler | None, error: Raised) -> int:
    if handler is None:
        raise error
    if handler.name:
        bind_name(vm, handler.name, UNKNOWN)
    outer, vm.handling = vm.handling, error
    try:
        return vm.execute(handler.body)
    finally:
        vm.handling = outer


def _handler_for(vm: Machine, node: ast.Try, error: Raised) -> ast.ExceptHandler | None:
    names = {error.name, *error.bases, "Exception", "BaseException"}
    names |= {base.__name__ for name in names for base in getattr(getattr(builtins, name, None), "__mro__", ())}
    if error.name == "ImportError":  # It stands for a missing module too.
        names.add("ModuleNotFoundError")
    for handler in node.handlers:
        if handler.type is None:
            return handler
        for caught, _ in options(vm.evaluate_or_unknown(handler.type)):
            kinds = caught.content.values if isinstance(caught, Seq) else (caught,)
            if any(names.intersection(_lineage(kind)[:1]) for kind in kinds):
                return handler
    return None


def _lineage(value: Value) -> list[str]:
    """The name of an exception's class, then those of its bases in source. Nothing when it is not known."""
    kind = value.cls if isinstance(value, Instance) else value
    bases = kind.mro if isinstance(kind, Class) else [kind] if isinstance(kind, (External, Opaque)) else []
    return [base.name.rpartition(".")[2] for base in bases]


def run_raise(vm: Machine, node: ast.Raise) -> int:
    kind = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    names = [] if kind is None else _lineage(vm.evaluate_or_unknown(kind))
    if not names and vm.handling is not None and not isinstance(node.exc, ast.Call):
        names = [vm.handling.name, *vm.handling.bases]
    if names[:1] == ["ImportError"] and _is_for_missing_package(vm):
        return 0
    error = Raised(names[0] if names else "Exception", vm.where(node))
    error.bases = tuple(names[1:])
    vm.observer.raised(vm, error)
    raise error


def _is_for_missing_package(vm: Machine) -> bool:
    """An optional package that is not installed here will be where the code is run."""
    is_sure = not vm.conditions or (vm.handling is not None and vm.handling.name == "ImportError")
    return is_sure and not vm.guarded and not vm.symbolic_run


def run_assert(vm: Machine, node: ast.Assert) -> None:
    """An assertion that seems to fail is more often our imprecision, so it ends only a path that is assumed."""
    if vm.evaluate(node.test).truth(vm, node.test) is False:
        error = Raised("AssertionError", vm.where(node))
        vm.observer.raised(vm, error)
        vm.impossible(error.name, node)


def run_suppressing(vm: Machine, node: ast.With | ast.AsyncWith, manager: Opaque) -> int:
    """`with suppress(A, B):` is a `try` whose handler does nothing."""
    given = manager.made_by.node
    kinds = ast.copy_location(ast.Tuple(given.args if isinstance(given, ast.Call) else []), given)
    return _attempt(vm, ast.Try(node.body, [ast.ExceptHandler(kinds, None, [])], [], []))
