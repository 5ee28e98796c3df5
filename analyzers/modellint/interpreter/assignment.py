"""Bind values to names, attributes and items, and narrow a name after a test."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from modellint.interpreter.choice import OneOf, join, join_options, representatives
from modellint.interpreter.containers import Seq
from modellint.interpreter.values import Items, Raised, Value

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

T = TypeVar("T")


def mangle(vm: Machine, name: str) -> str:
    owner = vm.owner or (vm.frame.function and vm.frame.function.owner)
    return f"_{owner.name.lstrip('_')}{name}" if owner and name.startswith("__") and not name.endswith("__") else name


def bind_name(vm: Machine, name: str, value: Value) -> None:
    outer = vm.frame.outer
    if outer is not None and name in outer:
        vm.heap.write(vm.heap.origin, outer[name], name, value)
    else:
        vm.frame.vars[name] = value


def assign(vm: Machine, target: ast.expr, value: Value, statement: ast.AST) -> None:
    """`statement` is the node that a store is recorded at."""
    if type(target) is ast.Name:
        if value.reactive:
            vm.observer.assigned(vm, target, value)
        if vm.frame.outer is None:
            vm.frame.vars[target.id] = value
        else:
            if target.id in vm.frame.outer:
                vm.observer.rebound(vm, target, value, statement)
            bind_name(vm, target.id, value)
    elif type(target) is ast.Attribute:
        name = mangle(vm, target.attr) if target.attr.startswith("__") else target.attr
        vm.evaluate(target.value).set_attribute(vm, name, value, statement)
    elif isinstance(target, ast.Subscript):
        vm.evaluate(target.value).set_item(vm, vm.evaluate(target.slice), value, statement)
    elif isinstance(target, (ast.Tuple, ast.List)):
        _unpack(vm, target, value, statement)


def _unpack(vm: Machine, target: ast.Tuple | ast.List, value: Value, statement: ast.AST) -> None:
    names = target.elts
    star = next((index for index, name in enumerate(names) if isinstance(name, ast.Starred)), None)
    if isinstance(value, OneOf) and star is None:
        fitting = [option for option in value.feasible(vm) if not _misfits(option[0], len(names))]
        value = join_options(fitting) if fitting else value
    items = value.iterate(vm, target if star is None else names[star], "unpack" if star is None else "star")
    values = items.values
    if star is None and len(values) == len(names) and (items.exact or len(values) > 1):
        parts = list(values)
    elif star is not None and items.exact and len(values) >= len(names) - 1:
        end = len(values) - (len(names) - star - 1)
        parts = [*values[:star], Seq(vm, "list", Items(values[star:end]), target), *values[end:]]
    else:
        if items.exact:
            vm.fails("ValueError", statement)
        parts = _spread(vm, values, len(names))
        if star is not None:
            parts[star] = Seq(vm, "list", representatives(values), target)
    for name, part in zip(names, parts):
        assign(vm, name.value if isinstance(name, ast.Starred) else name, part, statement)


def _spread(vm: Machine, values: tuple[Value, ...], count: int) -> list[Value]:
    """A value for each of `count` names. In `b, n, h = *shape, heads` the later items keep their places at the end."""
    if 1 < len(values) < count:
        values = (values[0],) * (count - len(values)) + values
        return [value.fresh() or value for value in values]
    each = join(values)
    return [each.fresh() or each for _ in range(count)]


def _misfits(value: Value, count: int) -> bool:
    return isinstance(value, Seq) and value.content.exact and len(value.content.values) != count


def narrowed(vm: Machine, test: ast.expr, holds: bool, run: Callable[[], T]) -> Callable[[], T]:
    """`run`, after dropping those options of a tested variable that this outcome of the test rules out."""
    name = _subject(test)
    value = vm.frame.vars.get(name) if name else None
    if name is None or not isinstance(value, OneOf):
        return run

    def narrow_then_run() -> T:
        kept, facts, variables = [], len(vm.facts), vm.frame.vars
        for option in value.options:
            variables[name] = option[0]
            try:
                if vm.evaluate(test).truth(vm, test) is not (not holds):
                    kept.append(option)
            except Raised:
                continue
        del vm.facts[facts:]
        variables[name] = join_options(kept) if kept else value
        return run()

    return narrow_then_run


def _subject(test: ast.expr) -> str | None:
    match test:
        case ast.Name(id=name) | ast.Compare(left=ast.Name(id=name)):
            return name
        case ast.Call(func=ast.Name(), args=[ast.Name(id=name), *_]):
            return name
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _subject(operand)
        case ast.BoolOp(values=[first, *_]):
            return _subject(first)
    return None
