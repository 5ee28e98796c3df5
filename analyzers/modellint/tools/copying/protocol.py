"""Run an object's own part in the copy protocol: `__deepcopy__`, `__reduce__`, `__getstate__` and `__getattr__`."""

import ast
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Class,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    Raised,
    Seq,
    Value,
    may_be_absent,
    source_method,
)  # fmt: skip
from modellint.models.layers import is_layer
from modellint.models.mode import Mode
from modellint.models.tensors import Tensor
from modellint.syntax.names import References
from modellint.syntax.nodes import method_name

T = TypeVar("T")
SPECIAL = ("__deepcopy__", "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getattr__", "__new__")


class State(NamedTuple):
    """What is pickled or copied in an object's place."""

    values: dict[str, Value]
    with_hooks: bool
    by_class: bool = True
    """Whether the object's class is needed to restore it."""


class Trap(NamedTuple):
    """A `__getattr__` that derails the protocol."""

    name: str
    """The special name that it is asked for."""
    error: str


def special_methods(vm: Machine, cls: Class) -> dict[str, Value]:
    """The members of the protocol that a class defines or inherits in source."""
    bases = [base for base in reversed(cls.mro) if isinstance(base, Class)]
    return {name: found for base in bases for name in SPECIAL if (found := base.own(vm, name)) is not None}


def _is_understood(vm: Machine, owner: Instance) -> bool:
    """Whether no base class that is only named can have a protocol of its own."""
    bases = owner.cls.described if isinstance(owner.cls, Class) else ()
    return all(vm.library.is_closed(name) or name.startswith("collections.abc.") for name in bases)


def _attempt(vm: Machine, mode: Mode, work: Callable[[], T]) -> T | Raised:
    """Run the user's code and undo its effects."""
    try:
        with vm.sandbox(mode):
            return work()
    except Raised as error:
        return error


def state_of(vm: Machine, owner: Instance, special: dict[str, Value], copying: bool, node: ast.AST) -> State:
    """What a `__getstate__` may or may not keep is left out, and recorded as a gap."""
    if copying and "__deepcopy__" in special:
        return _copied_by_hand(vm, owner, node)
    reducer = next((name for name in ("__reduce_ex__", "__reduce__") if name in special), None)
    if reducer is not None:
        return _reduced(vm, owner, reducer, node)
    if "__getstate__" not in special:
        return State(owner.attrs, True)
    table = _attempt(vm, Mode(), lambda: _table(owner.invoke(vm, "__getstate__", [], node)))
    method = source_method(vm, owner, "__getstate__")
    body = References([method.node] if method else [])
    words = [*body.attributes, *body.strings]
    children: dict[str, Value] = {name: one for name, one in owner.attrs.items() if is_layer(one) and is_layer(owner)}
    if isinstance(table, Raised) or table is None or method is None:
        vm.give_up(f"what `{owner.class_name}.__getstate__` keeps", method.where if method else owner.where)
        return State({} if "_modules" in words else children, False)
    drops_something = any(table.get(name) is not value for name, value in owner.attrs.items())
    picks_by_value = ast.Try in body.kinds or bool(body.callees.keys() & {"isinstance", "callable"})
    if picks_by_value or ((ANY in table or not drops_something) and _may_remove(method.node)):
        if not all(is_layer(value) or isinstance(value, (Const, Tensor)) for value in table.values()):
            vm.give_up(f"what `{owner.class_name}.__getstate__` keeps", method.where)
        table = {name: value for name, value in table.items() if is_layer(value)}
    values = {
        str(name): value
        for name, value in table.items()
        if value is owner.attrs.get(str(name)) or not may_be_absent(value)
    }
    if "_modules" in words:
        values = {name: value for name, value in values.items() if name not in children}
    return State(values, not any("hook" in word for word in words) and children.keys() <= table.keys())


def _may_remove(method: ast.AST) -> bool:
    return any(
        isinstance(node, (ast.Delete, ast.If, ast.IfExp))
        or method_name(node) == "pop"
        or (isinstance(node, ast.comprehension) and node.ifs)
        or (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript))
        for node in ast.walk(method)
    )


def _table(state: Value | None) -> dict[Hashable, Value] | None:
    if isinstance(state, Seq):
        return {str(index): value for index, value in enumerate(state.content.values)}
    return dict(state.table) if isinstance(state, Dict) else None


def _reduced(vm: Machine, owner: Instance, name: str, node: ast.AST) -> State:
    arguments: list[Value] = [Const(4)] if name == "__reduce_ex__" else []
    result = _attempt(vm, Mode(), lambda: owner.invoke(vm, name, arguments, node))
    parts = result.content.values[1:3] if isinstance(result, Seq) else ()
    is_live = [isinstance(part, Dict) and part.table is owner.attrs for part in parts]
    if any(is_live):
        return State(owner.attrs, False, by_class=False)
    return State({f"{name}()[{index}]": part for index, part in enumerate(parts, 1)}, False, by_class=False)


class _Copies(Mode):
    """Notes what a `__deepcopy__` is certain to pass on to `deepcopy`."""

    def __init__(self, vm: Machine) -> None:
        self.assumed = len(vm.conditions)
        self.values: list[Value] = []

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if name != "copy.deepcopy":
            return None
        if len(vm.conditions) == self.assumed and not vm.guarded:
            value = call.arg(0)
            self.values += value.table.values() if isinstance(value, Dict) else [value]
        return UNKNOWN


def _copied_by_hand(vm: Machine, owner: Instance, node: ast.AST) -> State:
    mode = _Copies(vm)
    _attempt(vm, mode, lambda: owner.invoke(vm, "__deepcopy__", [Dict(vm, {})], node))
    passed = {id(value) for value in mode.values}
    return State({name: value for name, value in owner.attrs.items() if id(value) in passed}, False)


def rebuilt_attributes(vm: Machine, owner: Instance, node: ast.AST) -> set[str]:
    """The attributes that `__setstate__` sets anew, rather than taking them from the state."""
    twin = Instance(vm, owner.cls, node)

    def restore() -> set[str]:
        twin.invoke(vm, "__setstate__", [Dict(vm, dict(owner.attrs.items()))], node)
        return {name for name, value in owner.attrs.items() if twin.attrs.get(name) is not value}

    rebuilt = _attempt(vm, Mode(), restore)
    return set(owner.attrs) if isinstance(rebuilt, Raised) else rebuilt


class _Endless(Exception):
    pass


class _Lookups(Mode):
    """Stops a `__getattr__` that asks for the very name that it is looking up."""

    def __init__(self, vm: Machine) -> None:
        self.assumed = len(vm.conditions)
        self.error = ""

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        name = call.get(1)
        if function.name == "__getattr__" and isinstance(name, Const) and len(vm.conditions) == self.assumed:
            parameter = function.node.args.args[1].arg if len(function.node.args.args) > 1 else ""
            frames = [vm.frame, *[site.frame for site in vm.where(call.node).callers()]]
            for frame in frames:
                earlier = frame.vars.get(parameter)
                is_same = frame.function is function and frame.receiver is call.args[0]
                if is_same and isinstance(earlier, Const) and earlier.value == name.value:
                    raise _Endless
        return None


def _ask(vm: Machine, owner: Instance, name: str, hook: Value, node: ast.AST) -> Value | str:
    """What `getattr(owner, name, None)` gives, or the exception that escapes it."""

    def look_up() -> Value | str:
        vm.guarded += 1
        try:
            return vm.call(hook, node, owner, Const(name))
        except _Endless:
            return "RecursionError"

    answer = _attempt(vm, _Lookups(vm), look_up)
    if not isinstance(answer, Raised):
        return answer
    return "KeyError" if answer.name == "KeyError" else UNKNOWN


def getattr_trap(vm: Machine, owner: Instance, special: dict[str, Value], copying: bool, node: ast.AST) -> Trap | None:
    """`deepcopy` asks the object for `__deepcopy__`; both ask an empty new object for `__setstate__`."""
    hook = special["__getattr__"]
    if not isinstance(hook, (Function, External)) or not _is_understood(vm, owner):
        return None
    if copying and "__deepcopy__" in special:
        return None
    blank, live = Instance(vm, owner.cls, node), Instance(vm, owner.cls, node)
    live.attrs = dict(owner.attrs)
    if owner.is_a(vm, "builtins.dict"):
        blank.payload, live.payload = Dict(vm, {}), Dict(vm, {})  # It holds no key of these names.
    if copying and not is_layer(owner) and _ask(vm, live, "__deepcopy__", hook, node) == "KeyError":
        return Trap("__deepcopy__", "KeyError: '__deepcopy__'")
    if is_layer(owner) or not owner.attrs or not special.keys().isdisjoint(SPECIAL[1:5]):
        return None
    answer = _ask(vm, blank, "__setstate__", hook, node)
    if answer is NONE:
        return Trap("__setstate__", "TypeError: 'NoneType' object is not callable")
    return Trap("__setstate__", answer) if isinstance(answer, str) else None


def missing_argument(vm: Machine, owner: Instance, special: dict[str, Value]) -> tuple[Function, str] | None:
    """The constructor that restoring calls with no arguments, and the first that it requires."""
    if not _is_understood(vm, owner) or not special.keys().isdisjoint(SPECIAL[:3]):
        return None
    if owner.is_a(vm, "collections.OrderedDict"):
        method = source_method(vm, owner, "__init__")
    elif "__new__" in special and owner.payload is None and not owner.is_a(vm, "collections.abc.Sequence"):
        supplied = owner.lookup(vm, "__getnewargs__") or owner.lookup(vm, "__getnewargs_ex__")
        method = None if supplied else source_method(vm, owner, "__new__")
    else:
        return None
    if method is None:
        return None
    arguments = method.node.args
    required = [*arguments.posonlyargs, *arguments.args][1 : -len(arguments.defaults) or None]
    return (method, required[0].arg) if required else None
