"""Execute statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from modellint.interpreter import definitions, errands, exceptions, loops
from modellint.interpreter.assignment import assign, mangle, narrowed
from modellint.interpreter.choice import OneOf
from modellint.interpreter.classes import Instance
from modellint.interpreter.containers import one_of
from modellint.interpreter.expressions import EVALUATE, run_call
from modellint.interpreter.managers import Paused
from modellint.interpreter.matching import matches
from modellint.interpreter.objects import Opaque
from modellint.interpreter.values import NONE, Items, Plain, Raised, Sparse, Value, constant
from modellint.syntax.nodes import walk

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine, Way

Flow = int
NEXT, CONTINUE, BREAK, RETURN = range(4)


def run_block(vm: Machine, body: Sequence[ast.stmt]) -> Flow:
    for statement in body:
        vm.steps += 1
        if vm.steps >= vm.checkpoint:
            vm.spend(0)
        execute = _EXECUTE.get(type(statement))
        if execute is not None and (flow := execute(vm, statement)):
            return flow
    return NEXT


def branch(vm: Machine, ways: Sequence[Way], subject: Value | None = None, node: ast.AST | None = None) -> Flow:
    """Take every way, and go on with those that reach the next statement."""
    outcomes = vm.explore(ways)
    if subject is not None and node is not None:
        vm.observer.joined(vm, subject, node, outcomes)
    flow: Flow = min(outcome.result for outcome in outcomes)
    going_on = [outcome for outcome in outcomes if outcome.result == flow]
    vm.settle(outcomes, going_on if flow != RETURN else [])
    for outcome in outcomes:
        if flow < outcome.result < RETURN:
            vm.frame.left += (outcome._replace(conditions=vm.conditions + outcome.conditions),)
    if len(going_on) == 1 and len(outcomes) > 1:
        vm.conditions += going_on[0].conditions
    return flow


def _expression(vm: Machine, node: ast.Expr) -> None:
    if type(node.value) is ast.Call:
        run_call(vm, node.value, True)
    else:
        EVALUATE[type(node.value)](vm, node.value)


def _assign(vm: Machine, node: ast.Assign) -> None:
    value = EVALUATE[type(node.value)](vm, node.value)
    for target in node.targets:
        assign(vm, target, value, node)


def _annotated(vm: Machine, node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(vm, node.target, vm.evaluate(node.value), node)


def _augmented(vm: Machine, node: ast.AugAssign) -> None:
    old, other, operator = vm.evaluate(node.target), vm.evaluate(node.value), type(node.op).__name__
    value = old.update(vm, operator, other, node) or vm.operate(operator, old, other, node)
    if type(node.target) is not ast.Name:
        vm.observer.rebound(vm, node.target, value, node)
    assign(vm, node.target, value, node)


def _return(vm: Machine, node: ast.Return) -> Flow:
    value = NONE if node.value is None else EVALUATE[type(node.value)](vm, node.value)
    vm.frame.returns.append((value, vm.where(node)))
    return RETURN


def _if(vm: Machine, node: ast.If) -> Flow:
    test = EVALUATE[type(node.test)](vm, node.test)
    truth = test.truth(vm, node.test)
    if truth is not None:
        return run_block(vm, node.body if truth else node.orelse)
    ways = [
        (vm.assume(test, True, node.test), narrowed(vm, node.test, True, lambda: run_block(vm, node.body))),
        (vm.assume(test, False, node.test), narrowed(vm, node.test, False, lambda: run_block(vm, node.orelse))),
    ]
    return branch(vm, ways, test, node)


def _rejoin(vm: Machine, flow: Flow, known: int, entered: int) -> None:
    """Take back the variables of the ways that left the loop's body early, by `continue` or by `break`."""
    frame = vm.frame
    mine = [way._replace(conditions=way.conditions[entered:]) for way in frame.left[known:] if way.result == flow]
    if mine:
        frame.left = frame.left[:known] + tuple(way for way in frame.left[known:] if way.result != flow)
        here = mine[0]._replace(conditions=vm.conditions[entered:], variables=frame.vars.copy())
        vm.settle([], [here, *mine])


def _for(vm: Machine, node: ast.For | ast.AsyncFor) -> Flow:
    items = vm.evaluate(node.iter).iterate(vm, node.iter, "for")
    known, entered = len(vm.frame.left), len(vm.conditions)
    flow = NEXT
    if items.exact:
        flow, items = _unrolled(vm, node, items)
    if isinstance(items, Sparse) and not _may_leave(node):
        _each_perhaps(vm, node, items)
    elif not items.exact:
        with vm.approximately(len(items.values) > 1 or any(isinstance(value, OneOf) for value in items.values)):
            watch = errands.Rounds(vm, node.iter, items.values).check if len(items.values) > 2 else None
            loops.repeat(vm, node, lambda: _in_any_order(vm, node, items.values, watch))
    flow = RETURN if flow == RETURN else NEXT if flow == BREAK else run_block(vm, node.orelse)
    if len(vm.frame.left) > known:
        flow = NEXT if any(way.result == BREAK for way in vm.frame.left[known:]) else flow
        _rejoin(vm, BREAK, known, entered)
    return flow


def _unrolled(vm: Machine, node: ast.For | ast.AsyncFor, items: Items) -> tuple[Flow, Items]:
    """Run the rounds one by one. Those that are not worth it are returned, as inexact."""
    if len(items.values) < 3 or (len(items.values) <= errands.SHORT_COUNT and vm.symbolic_run):
        return _rounds(vm, node, items), items
    try:
        return _rounds(vm, node, items, errands.Rounds(vm, node.iter, items.values).check), items
    except errands.Tedious as rest:
        return NEXT, Items((rest.item,), False)


@lru_cache(maxsize=1024)
def _may_leave(loop: ast.For | ast.AsyncFor) -> bool:
    return any(isinstance(node, (ast.Break, ast.Return)) for node in walk(loop.body))


def _each_perhaps(vm: Machine, node: ast.For | ast.AsyncFor, items: Sparse) -> None:
    """One key that a config may lack must not put all its others in doubt."""
    for at, value in enumerate(items.values):
        run = partial(_rounds, vm, node, Items((value,)))
        if at in items.optional:
            outcomes = vm.explore([((), run), ((), lambda: NEXT)], every=True)
            vm.settle(outcomes, outcomes)
        else:
            run()


def _in_any_order(
    vm: Machine, node: ast.For | ast.AsyncFor, values: tuple[Value, ...], check: Callable[[], None] | None
) -> None:
    try:
        _rounds(vm, node, Items(tuple(map(_another, values)), False), check)
    except errands.Tedious as rest:
        _rounds(vm, node, Items((rest.item,), False))


def _another(item: Value) -> Value:
    """What one round assumes about its item says nothing of the next one's."""
    return Plain(item.type, item.label) if type(item) is Plain else one_of(item)


def _rounds(vm: Machine, node: ast.For | ast.AsyncFor, items: Items, check: Callable[[], None] | None = None) -> Flow:
    conditions, frame = vm.conditions, vm.frame
    returns = len(frame.returns)
    for done, value in enumerate(items.values, 1):
        if check is not None:
            check()
        known = len(frame.left)
        assign(vm, node.target, value, node.target)
        flow = run_block(vm, node.body)
        if len(frame.left) > known:
            _rejoin(vm, CONTINUE, known, len(conditions))
        if len(frame.returns) == returns:
            vm.conditions = conditions
        if flow >= BREAK and items.exact:
            return flow
        if items.exact and items.values[done:] and any(way.result == BREAK for way in frame.left[known:]):
            return _perhaps(vm, partial(_rounds, vm, node, Items(items.values[done:])))
    return NEXT


def _perhaps(vm: Machine, rest: Callable[[], Flow]) -> Flow:
    """Some way has left the loop, and sees nothing that the remaining rounds store."""
    outcomes = vm.explore([((), rest), ((), lambda: NEXT)])
    vm.settle(outcomes, outcomes[:1])
    return outcomes[0].result  # type: ignore[no-any-return]


def _while(vm: Machine, node: ast.While) -> Flow:
    conditions, known = vm.conditions, len(vm.frame.left)
    flow = NEXT
    for rounds_left in range(vm.limits.rounds, -1, -1):
        test = vm.evaluate(node.test)
        truth = test.truth(vm, node.test)
        if truth is None or (truth and not rounds_left):
            _open_while(vm, node, test)
        if not truth or not rounds_left:
            flow = run_block(vm, node.orelse)
            break
        ended = run_block(vm, node.body)
        _rejoin(vm, CONTINUE, known, len(conditions))
        may_have_left, vm.conditions = vm.conditions is not conditions, conditions
        if ended >= BREAK or may_have_left:
            flow = RETURN if ended == RETURN else NEXT
            if ended < BREAK:
                _open_while(vm, node, None)
            break
    for early in (CONTINUE, BREAK):
        _rejoin(vm, early, known, len(conditions))
    return flow


def _open_while(vm: Machine, node: ast.While, test: Value | None) -> None:
    """`test` is given when that of the first round has been evaluated."""
    is_tested = test is not None

    def run() -> None:
        nonlocal is_tested
        known, entered = len(vm.frame.left), len(vm.conditions)
        if is_tested or vm.evaluate(node.test).truth(vm, node.test) is not False:
            is_tested = False
            run_block(vm, node.body)
            _rejoin(vm, CONTINUE, known, entered)

    loops.repeat(vm, node, run, test)


def _with(vm: Machine, node: ast.With | ast.AsyncWith) -> Flow:
    scopes = vm.scopes
    managers = []
    try:
        for item in node.items:
            managers.append(manager := vm.evaluate(item.context_expr))
            vm.observer.entered(vm, manager, item.context_expr)
            value, label = vm.library.enter(vm, manager, item.context_expr)
            if label:
                vm.scopes += (label,)
            if item.optional_vars is not None:
                assign(vm, item.optional_vars, value, item.optional_vars)
        suppressed = [one for one in managers if isinstance(one, Opaque) and one.name == "contextlib.suppress"]
        flow = exceptions.run_suppressing(vm, node, suppressed[0]) if suppressed else run_block(vm, node.body)
    except Raised:
        objects = [one for one in reversed(managers) if isinstance(one, Instance)]
        if not any(constant(one.invoke(vm, "__exit__", [Plain(type), Plain(), Plain()], node)) for one in objects):
            raise
        return NEXT
    finally:
        vm.scopes = scopes
    for manager in reversed(managers):
        if isinstance(manager, Instance):
            manager.invoke(vm, "__exit__", [NONE, NONE, NONE], node)
        elif isinstance(manager, Paused):
            manager.finish(vm)
    return flow


def _delete(vm: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Attribute):
            vm.evaluate(target.value).delete_attribute(vm, mangle(vm, target.attr), node)
        elif isinstance(target, ast.Subscript):
            vm.evaluate(target.value).delete_item(vm, vm.evaluate(target.slice), node)
        elif isinstance(target, ast.Name) and vm.frame.function is not None:
            vm.frame.vars.pop(target.id, None)


def _outer_names(vm: Machine, node: ast.Global | ast.Nonlocal) -> None:
    frame = vm.frame
    frame.outer = frame.outer or {}
    for name in node.names:
        if isinstance(node, ast.Global):
            frame.outer[name] = vm.globals.setdefault(frame.namespace.module.path, {})
        else:
            frame.outer[name] = next((scope for scope in frame.closure if name in scope), frame.vars)


def _match(vm: Machine, node: ast.Match, start: int = 0, subject: Value | None = None) -> Flow:
    subject = subject or vm.evaluate(node.subject)
    for index in range(start, len(node.cases)):
        case = node.cases[index]
        test = matches(vm, case.pattern, subject, node.subject)
        truth = test.truth(vm, node.subject)
        if truth is not False and case.guard is not None:
            guard = vm.evaluate(case.guard).truth(vm, case.guard)
            truth = truth if guard else guard
        if truth:
            return run_block(vm, case.body)
        if truth is None:
            taken = (vm.assume(test, True, node.subject), lambda: run_block(vm, case.body))  # noqa: B023
            return branch(vm, [taken, ((), lambda: _match(vm, node, index + 1, subject))])  # noqa: B023
    return NEXT


_EXECUTE: dict[type, Callable[[Machine, Any], Flow | None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Return: _return,
    ast.If: _if,
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _while,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Try: exceptions.run_try,
    ast.TryStar: exceptions.run_try,
    ast.Raise: exceptions.run_raise,
    ast.Assert: exceptions.run_assert,
    ast.Delete: _delete,
    ast.Global: _outer_names,
    ast.Nonlocal: _outer_names,
    ast.Match: _match,
    ast.Break: lambda vm, node: BREAK,
    ast.Continue: lambda vm, node: CONTINUE,
    ast.FunctionDef: definitions.define_function,
    ast.AsyncFunctionDef: definitions.define_function,
    ast.ClassDef: definitions.define_class,
    ast.Import: definitions.run_import,
    ast.ImportFrom: definitions.run_import_from,
}
