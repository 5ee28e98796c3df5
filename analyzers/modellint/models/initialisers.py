"""Weight initialisation visits every layer of a network, and often takes more steps than building it.

A call is idle when no code that it can reach does more than put values into tensors. Those values are not followed,
so an entry need not run it, unless a tool asks which weights start out equal.
"""

import ast
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from modellint.interpreter import (
    TRUE,
    Bound,
    Call,
    Class,
    Const,
    Descriptor,
    Dict,
    External,
    Frame,
    Function,
    Instance,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    Value,
)
from modellint.interpreter.described import HANDLERS, each
from modellint.interpreter.objects import Opaque
from modellint.models.layers import held_by, is_layer
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import child_nodes, dotted, root_name, walk

_FAMILIES = ("torch.nn.init.", "paddle.nn.initializer.", "math.")
_FUNCTIONS = frozenset(
    [
        *each("builtins", "isinstance hasattr getattr callable type len range enumerate zip reversed any all"),
        *each("builtins", "min max abs sum int float str ValueError NotImplementedError"),
        *each("torch", "no_grad get_default_device"),
        *each("paddle", "no_grad normal uniform"),
        *("functools.partial", "warnings.warn"),
    ]
)
_METHODS = frozenset(
    """normal_ uniform_ zero_ fill_ mul_ div_ add_ clamp_ erfinv_ set_value size dim numel detach reset_parameters apply
    children named_children modules named_modules parameters named_parameters sublayers named_sublayers
    startswith endswith join format lower split items keys values get""".split()  # noqa: SIM905
)
_SIMPLE = (Function, Const, Plain, Tensor)
_BUSY = (ast.Delete, ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom, ast.Import, ast.ImportFrom, ast.ClassDef)


class WeightsNeeded(Exception):
    """The entry has to start again, and leave out nothing."""


class _Reach(NamedTuple):
    """What a function that stores nothing refers to."""

    outer: tuple[tuple[ast.expr, bool], ...]
    """Names and chains of attributes that start outside it, each with whether it is called."""
    members: frozenset[str]
    """The attributes that it reads from its own values."""
    methods: dict[str, bool]
    """Those that it calls, each with whether it asks `hasattr`."""
    callbacks: frozenset[str]
    """The parameters that it calls."""


@lru_cache(maxsize=4096)
def _reach(definition: ast.AST) -> _Reach | None:
    """None if it may store something, or calls what cannot be told from its text."""
    nodes = [node for node in child_nodes(definition) if node not in getattr(definition, "decorator_list", ())]
    for node in nodes:
        extends = isinstance(node, ast.AugAssign) and isinstance(node.op, (ast.Add, ast.BitOr))
        if extends or isinstance(node, _BUSY):
            return None
        nodes += [] if isinstance(node, ast.arg) else child_nodes(node)
    targets = [part for node in nodes for part in walk(_targets(node))]
    if any(isinstance(part, (ast.Attribute, ast.Subscript)) for part in targets):
        return None
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    callables = parameters | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assigned = {part.id for part in targets if isinstance(part, ast.Name)}
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    tested = {node.value for node in nodes if isinstance(node, ast.Constant)}
    outer, members, methods = [], set(), {}
    for node in nodes:
        start = node
        while isinstance(start, ast.Attribute):
            start = start.value
        if isinstance(start, ast.Name) and start.id not in callables and start.id not in assigned:
            outer += [] if node in inner or not isinstance(node, ast.expr) else [(node, node in called)]
        elif isinstance(node, ast.Attribute):
            members.add(node.attr)
            if node in called:
                methods[node.attr] = node.attr in tested
        elif node in called and not (isinstance(node, ast.Name) and node.id not in assigned):
            return None
    return _Reach(tuple(outer), frozenset(members), methods, frozenset(parameters.intersection(map(dotted, called))))


def _targets(node: ast.AST) -> list[ast.AST]:
    single = getattr(node, "target", None) or getattr(node, "optional_vars", None)
    return [single] if single else getattr(node, "targets", [])


def need_weights(vm: Machine) -> None:
    """Call it before asking how a parameter was initialised."""
    if Initialisers in vm.heap.notes:
        raise WeightsNeeded


class Initialisers:
    """Serves one entry."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, bool] = {}

    def skips(self, vm: Machine, callee: Value, call: Call) -> bool:
        """Whether this call, whose result is not used, is about a layer's weights and idle."""
        parts = _parts(callee)
        function = parts[0]
        if isinstance(function, Function):
            if function.name == "__init__" or (reach := _reach(function.node)) is None:
                return False
            if reach.callbacks and not _are_functions(vm, reach.callbacks, callee, call):
                return False
        elif not (isinstance(function, External) and function.name.endswith(".apply")):
            return False
        parts += [part for value in call.values() for part in _parts(value)]
        if not any(is_layer(one) or (isinstance(one, Tensor) and one.role == "parameter") for one in parts):
            return False
        if not all(is_layer(one) or isinstance(one, _SIMPLE) for one in parts[1:]):
            return False
        key = (function, tuple(one for one in parts if isinstance(one, Function)), _classes_in(parts))
        if key not in self._answers:
            self._answers[key] = _are_idle(vm, function, *key[1:])
        if self._answers[key]:
            vm.heap.notes[Initialisers] = TRUE
        return self._answers[key]


def _are_functions(vm: Machine, names: frozenset[str], callee: Value, call: Call) -> bool:
    """Whether these parameters get functions in source. A layer is called in just the same way."""
    if isinstance(callee, Bound):
        return _are_functions(vm, names, callee.function, call.with_args([callee.receiver, *call.args]))
    given = callee.bind_arguments(vm, call) if isinstance(callee, Function) else {}
    return all(name in given and isinstance(_parts(given[name])[0], Function) for name in names)


def _parts(value: Value) -> list[Value]:
    """A callable's function, then what is bound to it."""
    if isinstance(value, Partial):
        return [*_parts(value.function), *value.args, *value.kwargs.values()]
    if isinstance(value, Bound):
        return [*_parts(value.function), value.receiver]
    return _parts(value.function) if isinstance(value, Descriptor) else [value]


def _classes_in(values: list[Value]) -> tuple[Class, ...]:
    """Those of all the objects that these hold."""
    found: dict[Class, None] = {}
    seen: set[Value] = set()
    pending = list(values)
    for value in pending:
        if isinstance(value, (Instance, Seq, Dict, OneOf)) and value not in seen:
            seen.add(value)
            if isinstance(value, Instance) and isinstance(value.cls, Class):
                found[value.cls] = None
            pending += [part for part in held_by(value) if type(part) is not Const]
    return tuple(found)


def _are_idle(vm: Machine, callee: Value, functions: tuple[Function, ...], classes: tuple[Class, ...]) -> bool:
    reached, frame, facts = list(functions), vm.frame, len(vm.facts)
    try:
        for function in reached:
            reach = None if function.gaps or function.halves else _reach(function.node)
            if reach is None or (reach.callbacks and function is not callee):  # Only its arguments are known.
                return False
            if (further := _named_by(vm, function, reach, classes)) is None:
                return False
            reached += [one for one in dict.fromkeys(further) if one not in reached]
    finally:
        vm.frame = frame
        del vm.facts[facts:]  # Gaps in what was only looked at.
    vm.called.update(one for one in reached if one.owner is None and not one.closure)
    return True


def _named_by(vm: Machine, function: Function, reach: _Reach, classes: tuple[Class, ...]) -> list[Function] | None:
    """The functions that it may call, if it is given objects of these classes. None if it is not idle itself."""
    named: list[Value] = []
    for name in sorted(reach.members):
        members = [_parts(member)[0] for cls in classes if (member := cls.lookup(vm, name))]
        if name in reach.methods and name not in _METHODS:
            is_described = any(vm.library.member(base, name) for base in ("torch.nn.Module", "paddle.nn.Layer"))
            if is_described or not (reach.methods[name] or any(isinstance(one, Function) for one in members)):
                return None
        named += members
    home = function.where.frame
    vm.frame = Frame(home.namespace, home.piece, {}, function.closure, function)
    for node, is_called in reach.outer:
        if isinstance(vm.evaluate_or_unknown(ast.copy_location(ast.Name(root_name(node)), node)), Instance):
            return None  # Its class is not among these, and to read its attributes may run code.
        parts = _parts(vm.evaluate_or_unknown(node))
        # What is not called here may be handed to `apply`.
        may_act = is_called or (isinstance(parts[0], External) and parts[0].name in HANDLERS)
        if may_act and not (isinstance(parts[0], Function) or _only_fills(parts[0])):
            return None
        if not all(isinstance(one, _SIMPLE) for one in parts[1:]):
            return None
        named += parts
    return [one for one in named if isinstance(one, Function)]


def _only_fills(callee: Value) -> bool:
    if isinstance(callee, Opaque):  # Paddle's initialisers are objects.
        return callee.name.startswith(_FAMILIES)
    return isinstance(callee, External) and (callee.name in _FUNCTIONS or callee.name.startswith(_FAMILIES))
