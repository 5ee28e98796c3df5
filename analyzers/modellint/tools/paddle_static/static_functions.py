"""`paddle.jit.to_static`. Given a layer, it replaces that layer's `forward` and returns the same layer."""

import ast
from collections.abc import Hashable
from typing import NamedTuple

from modellint.interpreter import (
    ABSENT,
    NONE,
    TRUE,
    UNKNOWN,
    Bound,
    Call,
    External,
    Function,
    Instance,
    Machine,
    OneOf,
    Partial,
    Plain,
    Value,
    Where,
    boolean,
    constant,
)  # fmt: skip
from modellint.interpreter.described import alias, handles
from modellint.interpreter.python.scalars import environment_variable
from modellint.models.events import EVIDENCE, convert
from modellint.models.layers import is_layer
from modellint.project import Project
from modellint.tools.paddle_static.leftovers import build_graph
from modellint.tools.paddle_static.options import StaticOptions
from modellint.tools.paddle_static.specs import BadSpec, InputSpec, example_for, given

TO_STATIC = "paddle.jit.to_static"
_ENABLE = "paddle.jit.enable_to_static"
SKIPPED = "__not_to_static__"
"""Set on a function that `not_to_static` exempts from conversion."""
_PENDING, _ROLLBACK = "modellint.paddle.decorate", "modellint.paddle.rollback"
alias(r"paddle\.jit\.api\.(to_static|enable_to_static|not_to_static|save|load)", r"paddle.jit.\1")
EVIDENCE.add(TO_STATIC)


def paddle_version(project: Project) -> tuple[int, ...] | None:
    return project.version("paddlepaddle") or project.version("paddlepaddle-gpu")


class Lookup(NamedTuple):
    """A decorated method was read from an instance, which from then on holds the undecorated function."""

    decorator: Where
    where: Where
    name: str


class StaticFunction(Value):
    __slots__ = ("full_graph", "function", "spec", "tool", "where")

    def __init__(self, function: Value, spec: Value | None, full_graph: bool, where: Where, tool: str) -> None:
        self.function = function
        self.spec = spec
        self.full_graph = full_graph
        """Without it, Paddle falls back on Python for whatever it cannot convert, until the layer is saved."""
        self.where = where
        self.tool = tool

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        if receiver is owner:
            return self
        if is_layer(receiver) and isinstance(self.function, Function) and "looked up" not in receiver.notes:
            receiver.note(vm, "looked up", Lookup(self.where, vm.where(node), self.function.name))
        return Bound(self, receiver)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "rollback":
            whole = vm.evaluate(node.value) if isinstance(node, ast.Attribute) else self
            return Bound(External(_ROLLBACK), whole)
        return self.function if name == "dygraph_function" else Plain()

    def call(self, vm: Machine, call: Call) -> Value:
        if vm.symbolic_run:
            return self.function.call(vm, call)
        owner = call.args[0] if call.args and is_layer(call.args[0]) else None
        is_first = not self.was_called(vm, owner)
        vm.heap.write(vm.heap.origin, vm.heap.notes, self._key(owner), TRUE)
        if not self.full_graph or not _is_enabled(vm):
            return self.function.call(vm, call)
        if is_first:
            arguments = call.with_args(call.args[owner is not None :])
            example = example_for(vm, self.spec, call.node) or arguments
            entry = self.function if owner is None else Bound(self.function, owner)
            convert(
                vm,
                "to-static",
                owner or entry,
                call,
                self.tool,
                [example],
                options=StaticOptions(entry=entry, unsaved=True),
            )
        if owner is None:
            return self.function.call(vm, call)
        return build_graph(vm, owner, lambda: self.function.call(vm, call), vm.where(call.node))

    def was_called(self, vm: Machine, owner: Value | None) -> bool:
        original = owner.notes.get("copied_from") if isinstance(owner, Instance) else None
        return self._key(owner) in vm.heap.notes or (original is not None and self.was_called(vm, original))

    def _key(self, owner: Value | None) -> Hashable:
        return ("static call", self, owner)


def static_part(value: Value | None) -> StaticFunction | None:
    inner = value.function if isinstance(value, Bound) else value
    return inner if isinstance(inner, StaticFunction) else None


def eager_part(value: Value) -> Value:
    """A function or method as it was before `to_static`."""
    static = static_part(value)
    if static is None:
        return value
    return Bound(static.function, value.receiver) if isinstance(value, Bound) else static.function


def method_of(vm: Machine, layer: Instance, name: str, node: ast.AST) -> Value:
    """`layer.name`, without counting as the script's own lookup."""
    found = layer.attrs.get(name) or layer.lookup(vm, name) or UNKNOWN
    if name in layer.attrs:
        return found
    return Bound(found, layer) if isinstance(found, StaticFunction) else found.bind(vm, layer, layer.cls, node)


def to_static(vm: Machine, subject: Value, spec: Value | None, full_graph: bool, call: Call, tool: str) -> Value:
    if isinstance(subject, OneOf):
        return subject.each(vm, lambda one: to_static(vm, one, spec, full_graph, call, tool))
    original = eager_part(method_of(vm, subject, "forward", call.node) if is_layer(subject) else subject)
    if not isinstance(original, (Function, Bound, Partial)):
        return subject
    if isinstance(spec, InputSpec):
        vm.record(BadSpec(spec.where, "to-static", "not a list"))
    where = vm.where(call.node)
    result: Value = StaticFunction(original, spec, full_graph, where, tool)
    if isinstance(original, Bound):
        result = Bound(StaticFunction(original.function, spec, full_graph, where, tool), original.receiver)
        if full_graph and is_layer(original.receiver):
            # The graph is built on the first call, which may be out of sight.
            examples = [example] if (example := example_for(vm, spec, call.node)) else []
            options = StaticOptions(entry=original, unsaved=True, in_eval=True, is_off=not _is_enabled(vm))
            convert(vm, "to-static", original.receiver, call, tool, examples, options)
    if not is_layer(subject):
        return result
    subject.store(vm, "forward", result, call.node)
    subject.note(vm, "converted", static_part(result))
    return subject


def converts_whole_graph(vm: Machine, full_graph: Value | None) -> bool:
    """Before 2.6 there was no fallback, and since then a variable can switch it off."""
    version = paddle_version(vm.world.project)
    if full_graph in (None, NONE) and isinstance(flag := constant(environment_variable(vm, "ENABLE_FALL_BACK")), str):
        full_graph = boolean(flag.lower() not in ("y", "yes", "t", "true", "on", "1"))
    return bool(constant(full_graph)) or (version is not None and version < (2, 6))


@handles(_ENABLE)
def _enable(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _ENABLE, call.arg(0, "enable_to_static_bool"))
    return NONE


def _is_enabled(vm: Machine) -> bool:
    return constant(vm.heap.notes.get(_ENABLE), True) is not False


@handles(TO_STATIC)
def _to_static(vm: Machine, call: Call) -> Value:
    subject = call.get(0, "function") or NONE
    if subject is NONE:
        return Partial(External(_PENDING), call.with_args([]), vm.where(call.node))
    full_graph = converts_whole_graph(vm, call.get(None, "full_graph"))
    spec = given(call.get(1, "input_spec")) or (UNKNOWN if call.more else None)
    return to_static(vm, subject, spec, full_graph, call, "to_static")


handles(_PENDING)(lambda vm, call: _to_static(vm, call) if call.args else UNKNOWN)


@handles(_ROLLBACK)
def _rollback(vm: Machine, call: Call) -> Value:
    converted = call.arg(0)
    if isinstance(converted, Bound) and isinstance(owner := converted.receiver, Instance):
        for name in [name for name, value in owner.attrs.items() if static_part(value) is converted.function]:
            vm.heap.write(owner.epoch, owner.attrs, name, eager_part(converted))
        owner.note(vm, "converted", ABSENT)
    return eager_part(converted)


@handles("paddle.jit.not_to_static")
def _not_to_static(vm: Machine, call: Call) -> Value:
    function = call.get(0, "func")
    if function is None:
        return External("paddle.jit.not_to_static")
    function.set_attribute(vm, SKIPPED, TRUE, call.node)
    return function
