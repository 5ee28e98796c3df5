"""What a row of the table of entry points is, and how calling its name runs the call that it stands for.

A row's `uses` is a Python expression over its parameters. Any other name in it is one of `HELPERS`, or described.
`called(function, args)` runs a function of the user's.
"""

import ast
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Condition,
    Const,
    Dict,
    External,
    Instance,
    Iterator,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    boolean,
    join,
    options,
    tuple_of,
    unfollowed_call,
)
from modellint.interpreter.described import FAMILIES, REPLACED, handles
from modellint.interpreter.where import span, spanning
from modellint.models.events import EVIDENCE
from modellint.models.layers import descendants, framework_of, is_layer, training_flag
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import dotted

Arguments = dict[str, Value]
CONFIGURED = "configured"
"""The scope of a `with` block that overrides the options of the calls inside it."""


class Row(NamedTuple):
    names: str
    """Qualified names. A method is `Class.method`, and its first parameter is `self`."""
    parameters: str
    """As in a `def`, as far as they matter."""
    uses: str
    note: str = ""
    """For the docs: which arguments decide what is used."""
    returns: bool = False
    """Whether it gives back what `uses` does."""
    restores: bool = False
    """Whether it puts the model back in the mode that it was in."""
    later: bool = False
    """Whether it only returns a function, whose arguments are then `args` and `kwargs`."""
    is_common: bool = False
    """Whether most calls of it concern no model, so that one is no reason to evaluate the code around it."""

    def described_calls(self) -> list[str]:
        calls = [dotted(node.func) for node in ast.walk(_parsed(self.uses)) if isinstance(node, ast.Call)]
        return sorted({name for name in calls if name and "." in name and not name.endswith(".eval")})


def keeps_arguments(name: str, parameters: str) -> None:
    """Describe a class of which only the arguments matter. They become its attributes."""

    @handles(name)
    def construct(vm: Machine, call: Call) -> Value:
        made = Instance(vm, External(name), call.node)
        made.attrs.update(bind(vm, parameters, call))
        return made

    REPLACED.add(name)


def register(row: Row) -> None:
    for name in row.names.split():
        handles(name)(lambda vm, call, name=name: _called(vm, row, name, call))
        REPLACED.add(name)
        if not row.is_common:
            EVIDENCE.add(name.rpartition(".")[0] if row.parameters.startswith("self") else name)


def bind(vm: Machine, parameters: str, call: Call) -> Arguments:
    """A parameter that `*` or `**` of something not known may have filled is open."""
    signature = _signature(parameters)
    positional = [parameter.arg for parameter in signature.args]
    named = [*positional, *(parameter.arg for parameter in signature.kwonlyargs)]
    defaults = dict(zip(named[::-1], [*signature.defaults, *signature.kw_defaults][::-1]))
    bound: Arguments = {}
    for name in named:
        default = defaults.get(name)
        given = call.get(positional.index(name) if name in positional else None, name)
        is_open = default is None or call.more or call.rest is not None
        bound[name] = given or (Plain(label=name) if is_open else Const(ast.literal_eval(default or "")))
    if signature.kwarg is not None:
        others = {name: value for name, value in call.kwargs.items() if name not in named}
        bound[signature.kwarg.arg] = Dict(vm, dict((others | ({ANY: Plain()} if call.more else {})).items()))
    return bound


@cache
def _signature(parameters: str) -> ast.arguments:
    function = _parsed(f"lambda {parameters}: 0")
    assert isinstance(function, ast.Lambda)
    return function.args


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(f"({text})", mode="eval").body


def _called(vm: Machine, row: Row, name: str, call: Call) -> Value:
    if vm.symbolic_run:
        family = FAMILIES.get(name.partition(".")[0])
        return (family and family(vm, name, call)) or unfollowed_call(vm, call)
    arguments = bind(vm, row.parameters, call)
    return _Later(row, arguments) if row.later else _run(vm, row, arguments, call.node)


class _Later(Value):
    __slots__ = ("arguments", "row")

    def __init__(self, row: Row, arguments: Arguments) -> None:
        self.row = row
        self.arguments = arguments

    def call(self, vm: Machine, call: Call) -> Value:
        inputs = {
            "args": UNKNOWN if call.rest else tuple_of(vm, *call.args),
            "kwargs": Dict(vm, dict(call.kwargs.items())),
        }
        return _run(vm, self.row, self.arguments | inputs, call.node)


def _run(vm: Machine, row: Row, arguments: Arguments, node: ast.AST) -> Value:
    models = [model for model in arguments.values() if row.restores and is_layer(model)]
    flags = {layer: training_flag(layer) for model in models for layer in descendants(model)}
    result = _Expression(vm, arguments, stand_in(node)).value(_parsed(row.uses))
    for layer, flag in flags.items():
        layer.note(vm, "training", flag)
    return result if row.returns else Plain() if row.is_common else UNKNOWN


@lru_cache(maxsize=256)
def stand_in(node: ast.AST) -> ast.AST:
    """The place of a call without its syntax, so that no fix edits it as if it were the call that it stands for."""
    return spanning(*span(node))


class _Expression:
    def __init__(self, vm: Machine, arguments: Arguments, node: ast.AST) -> None:
        self.vm = vm
        self.arguments = arguments
        self.node = node

    def value(self, expression: ast.expr) -> Value:
        vm, node = self.vm, self.node
        match expression:
            case ast.Constant(value=None):
                return NONE
            case ast.Constant(value=literal):
                return Const(literal)
            case ast.Name(id=name):
                return self.arguments.get(name) or vm.library.named(vm, name, node)
            case ast.Attribute(value=owner, attr=name):
                return self.value(owner).attribute(vm, name, node) or UNKNOWN
            case ast.Tuple(elts=items):
                return tuple_of(vm, *map(self.value, items))
            case ast.Call(func=ast.Name(id="called"), args=[function, given]):
                inputs = self.value(given).iterate(vm, node, "star")
                return vm.call(self.value(function), node, *inputs.values) if inputs.exact else UNKNOWN
            case ast.Call(func=ast.Name(id=name), args=items) if name in HELPERS:
                return HELPERS[name](vm, *map(self.value, items))
            case ast.Call():
                return self.value(expression.func).call(vm, self._call(expression))
            case ast.Compare(left=left, ops=[ast.Is()], comparators=[right]):
                subject, other = self.value(left), self.value(right)
                return subject.is_none(vm, node) if other is NONE else boolean(subject == other)
            case ast.Compare(left=left, ops=[ast.In()], comparators=[right]):
                return self.value(right).contains(vm, self.value(left), node)
            case ast.IfExp():
                return self._choice(expression)
        raise NotImplementedError(ast.unparse(expression))

    def _call(self, written: ast.Call) -> Call:
        call = Call([self.value(argument) for argument in written.args], {}, self.node)
        for keyword in written.keywords:
            value = self.value(keyword.value)
            table = {keyword.arg: value} if keyword.arg else value.keywords(self.vm, self.node) or {}
            call.kwargs |= {str(name): one for name, one in table.items() if name != ANY}
            call.more |= ANY in table
        return call

    def _choice(self, choice: ast.IfExp) -> Value:
        vm, test = self.vm, self.value(choice.test)
        if (truth := test.truth(vm, self.node)) is not None:
            return self.value(choice.body if truth else choice.orelse)
        where, text = vm.where(self.node), ast.unparse(choice.test)
        return vm.choose(
            [
                ((Condition(where, test, True, f"`{text}` is true"),), lambda: self.value(choice.body)),
                ((Condition(where, test, False, f"`{text}` is false"),), lambda: self.value(choice.orelse)),
            ]
        )


def _is_module(vm: Machine, value: Value) -> Value:
    return boolean(any(is_layer(one) and framework_of(one) == "torch" for one, _ in options(value)))


def _positional(vm: Machine, inputs: Value) -> Value:
    """Example inputs in any of the forms that libraries accept, as a tuple."""
    if isinstance(inputs, Seq) and inputs.content.exact:
        return tuple_of(vm, *inputs.content.values)
    return tuple_of(vm) if isinstance(inputs, Dict) else tuple_of(vm, inputs) if isinstance(inputs, Tensor) else UNKNOWN


def _first(vm: Machine, value: Value, fallback: Value) -> Value:
    if isinstance(value, OneOf):
        return join([_first(vm, one, fallback) for one, _ in value.options])
    return fallback if isinstance(value, Const) and value.value is None else value


HELPERS: dict[str, Callable[..., Value]] = {
    "is_module": _is_module,
    "positional": _positional,
    "keywords": lambda vm, inputs: inputs if isinstance(inputs, Dict) else NONE,
    "first": _first,
    "listed": lambda vm, items: Seq(vm, "list", items.content) if isinstance(items, Iterator) else items,
    "is_configured": lambda vm: boolean(CONFIGURED in vm.scopes),
    "unknown": lambda vm: UNKNOWN,
}
