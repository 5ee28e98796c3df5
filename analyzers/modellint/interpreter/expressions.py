"""Evaluate expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from modellint.interpreter.assignment import assign, mangle, narrowed
from modellint.interpreter.choice import ABSENT, join, representatives
from modellint.interpreter.containers import (
    ANY,
    FULL_SLICE,
    LONGEST,
    Iterator,
    Seq,
    Slice,
    concatenate,
    key_of,
    keys_in,
)
from modellint.interpreter.dicts import Dict
from modellint.interpreter.functions import Function
from modellint.interpreter.operators import LONGEST_TEXT, WIDE_FORMAT, identical, operate
from modellint.interpreter.values import FALSE, NONE, TRUE, UNKNOWN, Call, Const, Items, Plain, Sparse, Value, constant

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


def _name(vm: Machine, node: ast.Name) -> Value:
    frame, name = vm.frame, node.id
    value = frame.vars.get(name)
    if value is not None:
        return value
    for scope in frame.closure:
        if name in scope:
            return scope[name]
    return vm.world.variable(vm, name, node)


def _constant(vm: Machine, node: ast.Constant) -> Value:
    value = node.value
    return NONE if value is None else TRUE if value is True else FALSE if value is False else Const(value)


def _attribute(vm: Machine, node: ast.Attribute) -> Value:
    inner, name = node.value, node.attr
    if name.startswith("__"):
        name = mangle(vm, name)
    owner = (type(inner) is ast.Name and vm.frame.vars.get(inner.id)) or EVALUATE[type(inner)](vm, inner)
    return owner.attribute(vm, name, node) or vm.impossible("AttributeError", node)


def run_call(vm: Machine, node: ast.Call, is_statement: bool = False) -> Value:
    function = node.func
    callee = EVALUATE[type(function)](vm, function)
    call = Call([], {}, node)
    args, kwargs = call.args, call.kwargs
    for argument in node.args:
        if type(argument) is ast.Starred:
            items = vm.evaluate(argument.value).iterate(vm, argument, "star")
            if items.exact and call.rest is None and len(args) + len(items.values) <= LONGEST:
                args += items.values
            elif items.values:
                call.rest = join([*items.values, *([call.rest] if call.rest else [])])
        elif call.rest is None:
            local = type(argument) is ast.Name and vm.frame.vars.get(argument.id)
            args.append(local or EVALUATE[type(argument)](vm, argument))
        else:
            call.rest = join([call.rest, vm.evaluate(argument)])
    for keyword in node.keywords:
        given = keyword.value
        value = (type(given) is ast.Name and vm.frame.vars.get(given.id)) or EVALUATE[type(given)](vm, given)
        if keyword.arg is not None:
            kwargs[keyword.arg] = value
        elif (table := value.keywords(vm, keyword)) is None:
            call.more = True
        else:
            kwargs.update(table)  # type: ignore[arg-type]
            if ANY in kwargs:
                del kwargs[ANY]
                call.more = True
    if is_statement and vm.summaries.active and vm.observer.skips(vm, callee, call):
        return NONE
    return callee.call(vm, call)


def _binary(vm: Machine, node: ast.BinOp) -> Value:
    left, right = node.left, node.right
    first = EVALUATE[type(left)](vm, left)
    return operate(vm, type(node.op).__name__, first, EVALUATE[type(right)](vm, right), node)


def _unary(vm: Machine, node: ast.UnaryOp) -> Value:
    operand = vm.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        return operand.negate(vm, node.operand)
    return operate(vm, type(node.op).__name__, operand, None, node)


def _comparison(vm: Machine, node: ast.Compare) -> Value:
    left = EVALUATE[type(node.left)](vm, node.left)
    result: Value = TRUE
    undecided = False
    for operator, comparator in zip(node.ops, node.comparators):
        if result is not TRUE:
            truth = result.truth(vm, node)
            if truth is False:
                return result
            undecided = undecided or truth is None
        right, name = EVALUATE[type(comparator)](vm, comparator), type(operator).__name__
        if name in ("Is", "IsNot"):
            result = identical(vm, left, right, node)
        elif name in ("In", "NotIn"):
            result = right.contains(vm, left, node)
        else:
            result = operate(vm, name, left, right, node)
        if name in ("IsNot", "NotIn"):
            result = result.negate(vm, node)
        left = right
    return Plain(bool) if undecided and result is TRUE else result


def _boolean(vm: Machine, node: ast.BoolOp, start: int = 0) -> Value:
    stops_on = isinstance(node.op, ast.Or)
    for index in range(start, len(node.values) - 1):
        operand = node.values[index]
        value = vm.evaluate(operand)
        truth = value.truth(vm, operand)
        if truth is stops_on:
            return value
        if truth is None:
            # A runtime value that was just tested is not tested anew by the statement around it.
            stopped = (TRUE if stops_on else FALSE) if value.runtime or _is_flag(value) else value
            go_on = narrowed(vm, operand, not stops_on, lambda: _boolean(vm, node, index + 1))  # noqa: B023
            stop = narrowed(vm, operand, stops_on, lambda: _restrict(vm, operand, stopped))  # noqa: B023
            ways = [(vm.assume(value, stops_on, operand), stop), (vm.assume(value, not stops_on, operand), go_on)]
            result = vm.choose(ways)
            return value if value.runtime and _is_flag(result) else result
    return vm.evaluate(node.values[-1])


def _is_flag(value: Value) -> bool:
    return isinstance(value, Plain) and value.type is bool


def _restrict(vm: Machine, operand: ast.expr, value: Value) -> Value:
    """The operand again, now that its truth is assumed."""
    return vm.evaluate(operand) if isinstance(operand, ast.Name) and not isinstance(value, Const) else value


def _conditional(vm: Machine, node: ast.IfExp) -> Value:
    test = vm.evaluate(node.test)
    truth = test.truth(vm, node.test)
    if truth is not None:
        return vm.evaluate(node.body if truth else node.orelse)
    ways = [
        (vm.assume(test, True, node.test), narrowed(vm, node.test, True, lambda: vm.evaluate(node.body))),
        (vm.assume(test, False, node.test), narrowed(vm, node.test, False, lambda: vm.evaluate(node.orelse))),
    ]
    return vm.choose(ways, test, node)


def _subscript(vm: Machine, node: ast.Subscript) -> Value:
    return vm.evaluate(node.value).item(vm, vm.evaluate(node.slice), node)


def _slice(vm: Machine, node: ast.Slice) -> Value:
    if node.lower is node.upper is node.step is None:
        return FULL_SLICE
    return Slice(*[NONE if part is None else vm.evaluate(part) for part in (node.lower, node.upper, node.step)])


def _display(vm: Machine, node: ast.Tuple | ast.List | ast.Set) -> Value:
    values: list[Value] = []
    exact = True
    for element in node.elts:
        if type(element) is ast.Starred:
            items = vm.evaluate(element.value).iterate(vm, element, "star")
            values += items.values
            exact = exact and items.exact
        else:
            values.append(EVALUATE[type(element)](vm, element))
    if len(values) > 64:
        vm.spend(len(values) // 64)
    return Seq(
        vm, _KINDS[type(node)], _in_set(values, exact) if type(node) is ast.Set else Items(tuple(values), exact), node
    )


def _in_set(values: list[Value], exact: bool) -> Items:
    """Values that are not known are taken to differ."""
    items = Items(tuple(values), exact)
    return items if (found := keys_in(items)) is None else Items(tuple(found.values()))


def _dict(vm: Machine, node: ast.Dict) -> Value:
    result = Dict(vm, {}, node)
    for key, value in zip(node.keys, node.values):
        if key is None:
            result.put_all(vm, vm.evaluate(value).keywords(vm, value))
        else:
            result.put(vm, key_of(vm.evaluate(key)), vm.evaluate(value))
    return result


def _generate(vm: Machine, clauses: list[ast.comprehension], produce: Callable[[bool], None], is_sure: bool) -> bool:
    """Run a comprehension's clauses. Returns whether each call of `produce`, sure or not, stands for one item."""
    if not clauses:
        produce(is_sure)
        return True
    clause = clauses[0]
    iterable = vm.evaluate(clause.iter)
    vm.observer.comprehends(vm, iterable, clause.iter)
    items = iterable.iterate(vm, clause.iter, "comprehension")
    optional = items.optional if isinstance(items, Sparse) else ()
    is_whole = items.exact or bool(optional)
    for at, value in enumerate(items.values):
        vm.spend()
        assign(vm, clause.target, value, clause.target)
        is_kept = is_sure and at not in optional
        for test in clause.ifs:
            truth = vm.evaluate(test).truth(vm, test)
            is_kept = is_kept and truth is not None
            if truth is False:
                break
        else:
            is_whole = _generate(vm, clauses[1:], produce, is_kept) and is_whole
    return is_whole


def _in_own_scope(vm: Machine, clauses: list[ast.comprehension], produce: Callable[[bool], None]) -> bool:
    frame = vm.frame
    variables, closure = frame.vars, frame.closure
    frame.vars, frame.closure = {}, (variables, *closure)
    try:
        return _generate(vm, clauses, produce, True)
    finally:
        frame.vars, frame.closure = variables, closure


def _comprehension(vm: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Value:
    made: list[tuple[Value, bool]] = []
    is_whole = _in_own_scope(vm, node.generators, lambda is_sure: made.append((vm.evaluate(node.elt), is_sure)))
    values, exact = [value for value, _ in made], is_whole and all(is_sure for _, is_sure in made)
    items = concatenate(Items(tuple(values)), Items(())) if exact else representatives(values)
    if isinstance(node, ast.GeneratorExp):
        return Iterator(vm, "generator", items, node)
    if isinstance(node, ast.SetComp):
        return Seq(vm, "set", _in_set(list(items.values), items.exact), node)
    return Seq(vm, "list", items, node)


def _dict_comprehension(vm: Machine, node: ast.DictComp) -> Value:
    made: list[tuple[Hashable, Value, bool]] = []

    def produce(is_sure: bool) -> None:
        made.append((key_of(vm.evaluate(node.key)), vm.evaluate(node.value), is_sure))

    is_whole, result = _in_own_scope(vm, node.generators, produce), Dict(vm, {}, node)
    for key, value, is_sure in made:
        result.put(vm, key, value if is_sure or key == ANY else join([value, result.table.get(key, ABSENT)]))
    if not is_whole and ANY not in result.table:
        result.put(vm, ANY, Plain())
    return result


def _formatted(vm: Machine, node: ast.JoinedStr) -> Value:
    values = [vm.evaluate(part) for part in node.values]
    parts = [constant(value) for value in values]
    if not all(isinstance(part, str) for part in parts) or sum(map(len, parts)) > LONGEST_TEXT:
        return vm.observer.formatted(vm, values) or vm.built_from("text", values)
    return Const("".join(parts))


def _formatted_value(vm: Machine, node: ast.FormattedValue) -> Value:
    value = vm.evaluate(node.value)
    value = (node.conversion != ord("r") and value.as_text(vm, node.value)) or value
    specification = "" if node.format_spec is None else constant(vm.evaluate(node.format_spec))
    if specification == "" and not isinstance(value, Const):
        return value
    if specification and value.runtime:
        vm.call(vm.library.named(vm, "builtins.format", node), node.value, value, Const(specification))
    if not isinstance(value, Const) or specification is None or WIDE_FORMAT.search(specification):
        return Plain(str)
    try:
        return Const(format(repr(value.value) if node.conversion == ord("r") else value.value, specification))
    except (TypeError, ValueError, OverflowError):
        return Plain(str)


def make_function(vm: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
    frame = vm.frame
    scopes = (frame.vars, *frame.closure)
    if frame.function is None:  # Module variables are found through the namespace; only comprehensions nest here.
        return Function(vm, node, scopes[:-1], vm.owner)
    return Function(vm, node, scopes, vm.owner or frame.function.owner)


def _named(vm: Machine, node: ast.NamedExpr) -> Value:
    value = vm.evaluate(node.value)
    assign(vm, node.target, value, node)
    return value


def _yield(vm: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    value = NONE if node.value is None else vm.evaluate(node.value)
    if isinstance(vm.frame.yields, Seq):
        vm.frame.yields.extend(vm, Items((value,)) if isinstance(node, ast.Yield) else value.iterate(vm, node, "for"))
    return UNKNOWN


class _Table(dict[type, Callable[["Machine", Any], Value]]):
    def __missing__(self, kind: type) -> Callable[[Machine, Any], Value]:
        return lambda vm, node: UNKNOWN


_KINDS: dict[type, str] = {ast.Tuple: "tuple", ast.List: "list", ast.Set: "set"}
EVALUATE = _Table(
    {
        ast.Name: _name,
        ast.Constant: _constant,
        ast.Attribute: _attribute,
        ast.Call: run_call,
        ast.BinOp: _binary,
        ast.UnaryOp: _unary,
        ast.Compare: _comparison,
        ast.BoolOp: _boolean,
        ast.IfExp: _conditional,
        ast.Subscript: _subscript,
        ast.Slice: _slice,
        ast.Tuple: _display,
        ast.List: _display,
        ast.Set: _display,
        ast.Dict: _dict,
        ast.ListComp: _comprehension,
        ast.SetComp: _comprehension,
        ast.GeneratorExp: _comprehension,
        ast.DictComp: _dict_comprehension,
        ast.JoinedStr: _formatted,
        ast.FormattedValue: _formatted_value,
        ast.Lambda: make_function,
        ast.NamedExpr: _named,
        ast.Yield: _yield,
        ast.YieldFrom: _yield,
    }
)
