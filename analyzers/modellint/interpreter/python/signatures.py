"""`inspect`, by which builders decide which keys of a config a constructor gets."""

import ast
from collections.abc import Hashable, Sequence

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    boolean,
    source_method,
    unfollowed_call,
)
from modellint.interpreter.described import alias, describe_class, handles
from modellint.interpreter.where import Variables
from modellint.syntax import names as syntax_names

SIGNATURE, PARAMETER, CODE = "inspect.Signature", "inspect.Parameter", "types.CodeType"
BOUND = "inspect.BoundArguments"
_EMPTY = External(f"{PARAMETER}.empty")
_KINDS = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL", "KEYWORD_ONLY", "VAR_KEYWORD")
_PASSES_ON = ast.arguments([], [ast.arg("self")], ast.arg("args"), [], [], ast.arg("kwargs"), [])
"""The parameters of a described `__call__`, such as a layer's."""

alias(r"inspect\.(?:_empty|Signature\.empty)", _EMPTY.name)
describe_class(SIGNATURE)
describe_class(PARAMETER)
describe_class(CODE)
describe_class(BOUND)


def _function(vm: Machine, callee: Value) -> tuple[Function | None, int]:
    """The function that would run, and how many of its parameters are already bound."""
    method = "__init__" if isinstance(callee, Class) else "__call__"
    found = source_method(vm, callee, method) if isinstance(callee, (Class, Instance)) else callee
    bound = isinstance(callee, (Class, Instance, Bound))
    found = found.function if isinstance(found, Bound) else found
    for _ in range(8):
        found = found.attrs.get("__wrapped__", found) if isinstance(found, Function) else found
    return found if isinstance(found, Function) else None, bound


def _record(vm: Machine, kind: str, node: ast.AST, /, **fields: Value) -> Instance:
    record = Instance(vm, External(kind), node)
    record.attrs.update(fields)
    return record


@handles("inspect.signature")
def _signature(vm: Machine, call: Call) -> Value:
    function, bound = _function(vm, call.arg(0))
    if function is None:
        return Plain()
    own, defaults = function.node.args, function.defaults(vm)
    groups: list[Sequence[ast.arg | None]] = [own.posonlyargs, own.args, [own.vararg], own.kwonlyargs, [own.kwarg]]
    listed = [(one.arg, kind) for kind, group in zip(_KINDS, groups) for one in group if one]
    kinds: dict[str, Value] = {kind: External(f"{PARAMETER}.{kind}") for kind in _KINDS} | {"empty": _EMPTY}
    parameters = Dict(vm, {})
    for name, kind in listed[bound:]:
        fields = {"name": Const(name), "kind": kinds[kind], "default": defaults.get(name, _EMPTY)}
        parameters.table[name] = _record(vm, PARAMETER, call.node, **fields, **kinds, annotation=Plain())
    return _record(vm, SIGNATURE, call.node, parameters=parameters, empty=_EMPTY)


def _parameters(signature: Value) -> dict[Hashable, Variables]:
    table = signature.attrs.get("parameters") if isinstance(signature, Instance) else None
    listed = table.table.items() if isinstance(table, Dict) else ()
    return {name: one.attrs for name, one in listed if isinstance(one, Instance)}


@handles(f"{SIGNATURE}.bind", f"{SIGNATURE}.bind_partial")
def _bind(vm: Machine, call: Call) -> Value:
    """What goes to `*args` or `**kwargs` is left open."""
    parameters = _parameters(call.arg(0))
    if call.rest or call.more or not parameters:
        return unfollowed_call(vm, call)
    named = [name for name, one in parameters.items() if "VAR_" not in getattr(one["kind"], "name", "")]
    given = dict(zip(named, call.args[1:])) | {name: value for name, value in call.kwargs.items() if name in named}
    rest = {name: UNKNOWN for name in parameters if name not in named}
    return _record(vm, BOUND, call.node, arguments=Dict(vm, {**given, **rest}), signature=call.arg(0))


@handles(f"{BOUND}.apply_defaults")
def _apply_defaults(vm: Machine, call: Call) -> Value:
    if isinstance(bound := call.arg(0), Instance) and isinstance(arguments := bound.attrs.get("arguments"), Dict):
        for name, one in _parameters(bound.attrs["signature"]).items():
            if name not in arguments.table and one["default"] != _EMPTY:
                arguments.put(vm, name, one["default"])
    return NONE


@handles("inspect.getfullargspec", "inspect.getargspec")
def _specification(vm: Machine, call: Call) -> Value:
    function, _ = _function(vm, callee := call.arg(0))
    if function is None and not (isinstance(callee, Instance) and callee.lookup(vm, "__call__")):
        return Plain()
    own, defaults = (function.node.args, function.defaults(vm)) if function else (_PASSES_ON, {})
    names = [one.arg for one in (*own.posonlyargs, *own.args)]
    given = tuple(defaults[name] for name in names if name in defaults)
    fields: dict[str, Value] = {
        "args": Seq(vm, "list", Items(tuple(map(Const, names)))),
        "varargs": Const(own.vararg.arg) if own.vararg else NONE,
        "varkw": Const(own.kwarg.arg) if own.kwarg else NONE,
        "defaults": Seq(vm, "tuple", Items(given)) if given else NONE,
        "kwonlyargs": Seq(vm, "list", Items(tuple(Const(one.arg) for one in own.kwonlyargs))),
        "kwonlydefaults": Plain(),
        "annotations": Plain(dict),
    }
    record = _record(vm, "typing.NamedTuple", call.node, **fields)
    record.payload = Seq(vm, "tuple", Items(tuple(fields.values())))
    return record


@handles("builtins.function.__code__")
def _code(vm: Machine, call: Call) -> Value:
    if not isinstance(function := call.arg(0), Function):
        return Plain()
    own = function.node.args
    parameters = [one.arg for one in (*own.posonlyargs, *own.args, *own.kwonlyargs, own.vararg, own.kwarg) if one]
    assigned = [] if isinstance(function.node, ast.Lambda) else syntax_names.bound(function.node.body)
    names = Seq(vm, "tuple", Items(tuple(map(Const, dict.fromkeys([*parameters, *assigned])))))
    count = Const(len(own.posonlyargs) + len(own.args))
    return _record(vm, CODE, call.node, co_varnames=names, co_argcount=count, co_name=Const(function.name))


@handles("inspect.isfunction")
def _is_function(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    return boolean(isinstance(value, Function) if isinstance(value, (Function, Class, Instance, Const)) else None)
