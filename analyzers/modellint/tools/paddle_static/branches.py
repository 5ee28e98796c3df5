"""A test on a tensor becomes one graph operation, so both of its sides run and must give like results."""

import ast
from itertools import combinations

from modellint.interpreter import (
    NONE,
    Bound,
    Class,
    Condition,
    Const,
    Dict,
    External,
    Frame,
    Function,
    Instance,
    Machine,
    Outcome,
    Partial,
    Plain,
    Seq,
    Value,
    Where,
    constant,
)  # fmt: skip
from modellint.interpreter.statements import NEXT
from modellint.models.layers import is_layer
from modellint.models.tensors import Kind, Tensor
from modellint.tools.paddle_static.facts import BranchMismatch, Side
from modellint.tools.paddle_static.sizes import NUMBER, graph_meta
from modellint.tools.paddle_static.syntax import targets
from modellint.tools.paddle_static.values import Undefined, graph_value

_NUMBERS = {bool: "a bool", int: "an int", float: "a float"}
Difference = tuple[Value, str, Value, str]
"""The parts that clash, each with a description."""


def _type(value: Value) -> type | None:
    return type(value.value) if isinstance(value, Const) else value.type if isinstance(value, Plain) else None


def _members(value: Value) -> list[Value] | None:
    if isinstance(value, Seq) and value.content.exact:
        return list(value.content.values)
    if isinstance(value, Dict) and value.exact:
        return [value.table[key] for key in sorted(value.table, key=str)]
    return None


def _object_noun(value: Value) -> str | None:
    """A description, for a value that can never pass through a graph."""
    if _type(value) is str:
        return f"the string {value.value!r}" if isinstance(value, Const) else "a string"
    if is_layer(value):
        return "a layer"
    if isinstance(value, (Function, Bound, Partial)) or (isinstance(value, External) and ".functional." in value.name):
        return "a function"
    return "an object" if isinstance(value, Class) or (isinstance(value, Instance) and value.payload is None) else None


def describe(value: Value) -> str | None:
    """None when too little is known."""
    if value is NONE:
        return "`None`"
    if isinstance(value, Tensor):
        return "a tensor"
    if (members := _members(value)) is not None:
        return f"a {value.kind if isinstance(value, Seq) else 'dict'} of {len(members)}"
    return _NUMBERS.get(_type(value) or object) or _object_noun(value)


def difference(first: Value, second: Value, seen: set[tuple[int, int]] | None = None) -> Difference | None:
    one, other, seen = describe(first), describe(second), seen or set()
    if one is None or other is None or (first is NONE and second is NONE):
        return None
    mine, theirs = _members(first), _members(second)
    if mine is not None and theirs is not None and len(mine) == len(theirs):
        seen.add((id(first), id(second)))
        pairs = ((a, b) for a, b in zip(mine, theirs) if (id(a), id(b)) not in seen)
        return next(filter(None, (difference(a, b, seen) for a, b in pairs)), None)
    if all(isinstance(value, Tensor) or _type(value) in _NUMBERS for value in (first, second)):
        a, b = graph_meta(first), graph_meta(second)
        if a.dtype and b.dtype and a.dtype != b.dtype:
            return first, f"a tensor of {a.dtype}", second, f"a tensor of {b.dtype}"
        if a.ranked and b.ranked and a.ndim != b.ndim:
            return first, _ranked(first, one), second, _ranked(second, other)
        if one == other or "a tensor" in (one, other):
            return None
    return first, one, second, other


def _ranked(value: Value, noun: str) -> str:
    return f"a {value.meta.ndim}-D tensor" if isinstance(value, Tensor) else noun


def _promoted(test: Where, first: Value, second: Value) -> Tensor | None:
    """Two different numbers become one graph value."""
    are_numbers = type(constant(first)) in _NUMBERS and type(constant(first)) is type(constant(second))
    if not are_numbers or constant(first) == constant(second):
        return None
    return graph_value(test, NUMBER, Kind.NUMBER, (test, "this tensor test makes it a graph value"))


def join_expressions(vm: Machine, node: ast.IfExp, outcomes: list[Outcome]) -> None:
    test, (first, second) = vm.where(node.test), [outcome.result for outcome in outcomes]
    if found := difference(first, second):
        sides = Side(vm.where(node.body), *found[:2]), Side(vm.where(node.orelse), *found[2:])
        vm.record(BranchMismatch(test, "", *sides))
    elif number := _promoted(test, first, second):
        outcomes[:] = [outcome._replace(result=number) for outcome in outcomes]


def join_variables(vm: Machine, node: ast.If | ast.While, outcomes: list[Outcome]) -> None:
    if any(outcome.result != NEXT for outcome in outcomes):
        return
    test = vm.where(node.test)
    assigned = [dict(targets(block)) for block in (node.body, node.orelse)]
    for name in assigned[0] | assigned[1]:
        first, second = values = [outcome.variables.get(name) for outcome in outcomes]
        if first is second or (isinstance(node, ast.While) and second is None):
            continue
        places = [vm.where(block[name]) if name in block else None for block in assigned]
        joined = next((value for value in values if isinstance(value, Undefined)), None)
        if first is None or second is None or NONE in (first, second):
            if joined is None and any(value and value is not NONE and describe(value) for value in values):
                nouns = ["unset" if value is None else describe(value) or "set" for value in values]
                sides = [Side(place, value or NONE, noun) for place, value, noun in zip(places, values, nouns)]
                joined = Undefined(BranchMismatch(test, name, sides[0], sides[1]))
        elif isinstance(node, ast.If) and (found := difference(first, second)):
            vm.record(BranchMismatch(test, name, Side(places[0], *found[:2]), Side(places[1], *found[2:])))
        replacement: Value | None = joined or (first and second and _promoted(test, first, second))
        if replacement is not None:
            for outcome in outcomes:
                outcome.variables[name] = replacement


def join_attributes(vm: Machine, node: ast.If, outcomes: list[Outcome]) -> None:
    """An attribute that a side assigns is a result of the test too."""
    owner = vm.frame.receiver
    if not isinstance(owner, Instance) or any(outcome.result != NEXT for outcome in outcomes):
        return
    for name in sorted(
        {
            part.attr
            for line in ast.walk(node)
            for part in getattr(line, "targets", ())
            if isinstance(part, ast.Attribute)
        }
    ):
        writes = [outcome.changes.get((id(owner.attrs), name)) for outcome in outcomes]
        first, second = (write[3] if write else owner.attrs.get(name, NONE) for write in writes)
        if any(writes) and NONE not in (first, second) and (found := difference(first, second)):
            sides = Side(None, *found[:2]), Side(None, *found[2:])
            vm.record(BranchMismatch(vm.where(node.test), f"self.{name}", *sides))


def parting(first: Where, second: Where) -> Condition | None:
    """The test at which the paths to two places part."""
    for mine, theirs in zip(first.conditions, second.conditions):
        if mine is not theirs and mine != theirs:
            return mine if mine.subject is theirs.subject and mine.holds != theirs.holds else None
    return None


def join_returns(vm: Machine, frame: Frame, tests: set[Value]) -> None:
    """A `return` that clashes with several others is reported once, at the innermost test."""
    reported: set[ast.AST] = set()
    for (second, there), (first, here) in combinations(frame.returns[::-1], 2):
        condition = parting(here, there)
        if condition is None or condition.subject not in tests:
            continue
        vm.spend()
        nodes = {condition.where.node, here.node, there.node}
        if reported.isdisjoint(nodes) and (found := difference(first, second)):
            reported |= nodes
            places = [where if isinstance(where.node, ast.Return) else None for where in (here, there)]
            vm.record(BranchMismatch(condition.where, "", Side(places[0], *found[:2]), Side(places[1], *found[2:])))
