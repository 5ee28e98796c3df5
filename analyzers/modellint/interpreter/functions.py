"""Functions written in source, and the ways of wrapping a callable."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from modellint.interpreter.choice import OneOf, options
from modellint.interpreter.containers import ANY, Iterator, Seq
from modellint.interpreter.dicts import Dict, present
from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.managers import Halves, Paused
from modellint.interpreter.values import (
    NO_ITEMS,
    TAINTED,
    UNKNOWN,
    Call,
    Const,
    Items,
    Plain,
    Raised,
    Unknown,
    Value,
)
from modellint.interpreter.where import Frame, Variables, Where

if TYPE_CHECKING:
    from modellint.interpreter.classes import Class
    from modellint.interpreter.machine import Machine
    from modellint.interpreter.world import Memo

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Function(Value):
    """A `def` or a lambda. `where` is its definition."""

    __slots__ = (
        "_accepted", "_defaults", "_depth", "_is_generator", "_is_member", "_names", "attrs", "closure", "epoch",
        "gaps", "halves", "name", "node", "owner", "qualname", "scopes", "where",
    )  # fmt: skip

    def __init__(self, vm: Machine, node: Definition, closure: tuple[Variables, ...], owner: Class | None) -> None:
        self.node = node
        self.where = vm.where(node)
        self.closure = closure
        self.owner = owner
        """The class in whose body it stands, at any depth."""
        self.name = "<lambda>" if isinstance(node, ast.Lambda) else node.name
        enclosing = vm.frame.function
        self._is_member = enclosing is None or enclosing.owner is not owner
        if owner is not None and self._is_member:
            self.qualname = f"{owner.qualname}.{self.name}"
        else:
            self.qualname = f"{enclosing.qualname}.<locals>.{self.name}" if enclosing else self.name
        self.attrs: Variables = {}
        self.epoch = vm.heap.epoch
        self._names = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        self._accepted = {*self._names, *[parameter.arg for parameter in node.args.kwonlyargs]}
        self.scopes: tuple[str, ...] = ()
        """What decorators such as `@torch.no_grad()` add to `Where.scopes` while it runs."""
        self.halves: Halves | None = None
        """Set when it is made a context manager."""
        self.gaps: tuple[Unfollowed, ...] = ()
        """Its decorators that were not followed."""
        self._depth = 0
        self._is_generator: bool | None = None
        # The defaults of a local function may name locals, so they cannot wait until the first call.
        self._defaults: Variables | Memo[Variables] | None = self._evaluate_defaults(vm) if closure else None

    @property
    def is_lambda(self) -> bool:
        return isinstance(self.node, ast.Lambda)

    @property
    def is_local(self) -> bool:
        return "<locals>" in self.qualname

    @property
    def key(self) -> str:
        return f"{self.where.path}:{self.qualname}"

    def captures(self) -> Variables:
        """The enclosing functions' variables that it uses."""
        own = {node.arg for node in ast.walk(self.node.args) if isinstance(node, ast.arg)}
        body = [self.node.body] if isinstance(self.node, ast.Lambda) else self.node.body
        nodes = [node for statement in body for node in ast.walk(statement)]
        for node in nodes:
            if isinstance(node, ast.Assign):
                own.update(target.id for target in node.targets if isinstance(target, ast.Name))
            elif isinstance(node, (ast.For, ast.comprehension)):
                own.update(name.id for name in ast.walk(node.target) if isinstance(name, ast.Name))
        for node in nodes:
            if isinstance(node, ast.Nonlocal):
                own.difference_update(node.names)
        used = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node.id not in own)
        return {name: scope[name] for scope in reversed(self.closure) for name in used if name in scope}

    def defaults(self, vm: Machine) -> Variables:
        if isinstance(self._defaults, dict):
            return self._defaults
        if self._defaults is None:
            frame = self.where.frame
            memo: Memo[Variables] | None = None
            self._defaults = {}  # A default may call this very function.
            try:
                memo = vm.world.force(frame.namespace, frame.piece, self._evaluate_defaults, {}, self.owner)
            finally:
                self._defaults = memo
        return vm.world.use(self._defaults)

    def _evaluate_defaults(self, vm: Machine) -> Variables:
        arguments = self.node.args
        pairs = [
            *zip(self._names[len(self._names) - len(arguments.defaults) :], arguments.defaults),
            *zip([parameter.arg for parameter in arguments.kwonlyargs], arguments.kw_defaults),
        ]
        return {name: vm.evaluate_or_unknown(node) for name, node in pairs if node is not None}

    def bind_arguments(self, vm: Machine, call: Call) -> Variables:
        """Parameters by name. A call that does not fit is taken to be our imprecision, not an error."""
        arguments, names, given = self.node.args, self._names, call.args
        variables = dict(zip(names, given))
        extra: dict[Hashable, Value] = {}
        if arguments.kwonlyargs:
            names = names + [parameter.arg for parameter in arguments.kwonlyargs]
        for name, value in call.kwargs.items():
            if name not in names or (arguments.posonlyargs and names.index(name) < len(arguments.posonlyargs)):
                extra[name] = value
            elif type(value) is OneOf and value.partial:
                variables[name] = variables.get(name) or present(value, self.defaults(vm).get(name))
            else:
                vm.has_skipped |= name in variables  # Given twice, so no size in there is real.
                variables[name] = value
        if len(variables) < len(names):
            defaults = self.defaults(vm)
            for name in names:
                if name in variables:
                    continue
                if name in defaults:
                    is_open = call.more and not vm.symbolic_run
                    variables[name] = Plain(label=name, usual=defaults[name]) if is_open else defaults[name]
                else:
                    is_lacking = self.name == "forward" and not (call.rest or call.more) and vm.is_in_model(vm.frame)
                    vm.has_skipped |= is_lacking  # The real call raises, so here too no size is real.
                    variables[name] = call.rest or Plain(label=name)
        if arguments.vararg is not None:
            rest = tuple(given[len(self._names) :])
            variables[arguments.vararg.arg] = Seq(
                vm, "tuple", Items((*rest, call.rest), False) if call.rest else Items(rest)
            )
        if arguments.kwarg is not None:
            if call.more:
                extra[ANY] = Plain()
            variables[arguments.kwarg.arg] = Dict(vm, extra)
        return variables

    def call(self, vm: Machine, call: Call) -> Value:
        if "__wrapped__" in self.attrs and vm.observer.skips_plumbing and vm.library.is_plumbing(self):
            return self.attrs["__wrapped__"].call(vm, call)
        result = vm.observer.enter(vm, self, call)
        if result is not None:
            return result
        if vm.guarded and self._rejects(call):
            vm.fails("TypeError", call.node)
        if vm.summaries.active:
            return vm.summaries.call_function(self, call)
        return self.run(vm, self.bind_arguments(vm, call), call)

    def _rejects(self, call: Call) -> bool:
        """Whether it surely gets an argument that it has no parameter for."""
        own = self.node.args
        if own.vararg is None and len(call.args) > len(self._names):
            return True
        if own.kwarg is not None or not call.kwargs:
            return False
        names = {*self._names, *(parameter.arg for parameter in own.kwonlyargs)}
        return any(name not in names and not getattr(value, "partial", False) for name, value in call.kwargs.items())

    def run(self, vm: Machine, variables: Variables, call: Call) -> Value:
        """Run the body with its parameters already bound."""
        if self._depth and self.owner is None and _is_open(call):
            return UNKNOWN  # Recursion on values that are not known would take the same ways again.
        if vm.depth >= vm.limits.calls or (self._depth > 1 and self._is_deep(vm) and self._is_stuck(vm, variables)):
            what = f"the call of `{self.qualname}`, which is nested too deeply"
            vm.give_up(what, vm.where(call.node), "Turn it into a loop, or check the inner layers with `--model`.")
            return TAINTED if any(value.symbolic() for value in call.values()) else UNKNOWN
        home, caller, conditions = self.where.frame, vm.frame, vm.conditions
        frame = Frame(home.namespace, home.piece, variables, self.closure, self, caller, call.node)
        if self.owner is not None:
            frame.receiver = call.args[0] if call.args and self._is_member else home.receiver or call.get(0)
        if self.gaps and (vm.symbolic_run or self.owner is not None):  # A script's `main` gets open arguments anyway.
            vm.facts += [replace(gap, reader=frame) for gap in self.gaps]
        if self.owner is None and not self.closure:
            vm.called.add(self)
            vm.run_registrations(home.namespace)
        if self._is_generator is None:
            self._is_generator = "yield" in home.piece.text and _yields(self.node)
        if self._is_generator:
            frame.yields = Seq(vm, "list", NO_ITEMS)
        vm.frame, owner, vm.owner = frame, vm.owner, None
        scopes, vm.scopes = vm.scopes, vm.scopes + self.scopes
        vm.depth += 1
        self._depth += 1
        try:
            result = vm.run_body(self.halves.entering if self.halves else self.node)
        except Raised as error:
            # A constructor's helper that seems certain to raise is more often our imprecision. The rest still counts.
            is_certain = not (conditions or vm.guarded or vm.symbolic_run or self.name.startswith("__"))
            if not is_certain or not caller.name.endswith(".__init__"):
                raise
            vm.stopped(error, self.where)
            result = UNKNOWN
        finally:
            vm.frame, vm.conditions, vm.owner = caller, conditions, owner
            if self.scopes:
                vm.scopes = scopes
            vm.depth -= 1
            self._depth -= 1
        if isinstance(frame.yields, Seq) and self.halves:
            return Paused(vm, frame.yields.content, call.node, frame, self.halves.leaving)
        if isinstance(frame.yields, Seq):
            return Iterator(vm, "generator", frame.yields.content, call.node)
        return result

    def _is_deep(self, vm: Machine) -> bool:
        """A method that calls itself on ways that nothing decides multiplies them at each level."""
        is_open = self.owner is not None and vm.frame.function is self and bool(vm.conditions)
        return self._depth >= vm.limits.recursion or (is_open and vm.detours > vm.limits.detours)

    def _is_stuck(self, vm: Machine, variables: Variables) -> bool:
        """A walk down objects that were there before it began does end, however deep they are nested."""
        frames = [site.frame for site in (vm.running(), *vm.running().callers()) if site.frame.function is self]
        for name, given in variables.items():
            if any(frame.vars.get(name) is given for frame in frames):
                continue
            for value, _ in options(given):
                if hasattr(value, "stores"):  # An instance, which this module cannot import.
                    made: Where = value.where  # type: ignore[attr-defined]
                    if not any(site.frame in frames for site in (made, *made.callers())):
                        return False
        return True

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in self.attrs:
            return self.attrs[name]
        if name in ("__name__", "__qualname__"):
            if isinstance(wrapped := self.attrs.get("__wrapped__"), Function) and wrapped is not self:
                return wrapped.attribute(vm, name, node)
            return Const(self.name if name == "__name__" else self.qualname)
        if name == "__code__":
            return vm.library.named(vm, "builtins.function.__code__", node).call(vm, Call([self], {}, node))
        if name == "__get__":
            return vm.library.method_of(self, "builtins.function", name)
        return UNKNOWN if name.startswith("__") else None

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return name in self.attrs or hasattr(_yields, name)

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        vm.heap.write(self.epoch, self.attrs, name, value)

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        return self if receiver is owner else Bound(self, receiver)

    def type_name(self) -> str:
        return "builtins.function"

    def fresh(self) -> Value | None:
        return None if self.closure else self


def _is_open(call: Call) -> bool:
    values = [value for value in call.values() if not isinstance(value, Const)]
    return bool(values) and all(isinstance(v, (Plain, Unknown, OneOf)) and not v.symbolic() for v in values)


def _yields(node: ast.AST) -> bool:
    children = [c for c in ast.iter_child_nodes(node) if not isinstance(c, (ast.FunctionDef, ast.Lambda))]
    return any(isinstance(child, (ast.Yield, ast.YieldFrom)) or _yields(child) for child in children)


class Bound(Value):
    """A bound method. `where` is set when it was bound by hand, as `MethodType` does."""

    __slots__ = ("function", "receiver", "where")

    def __init__(self, function: Value, receiver: Value, where: Where | None = None) -> None:
        self.function = function
        self.receiver = receiver
        self.where = where

    def call(self, vm: Machine, call: Call) -> Value:
        return self.function.call(vm, Call([self.receiver, *call.args], call.kwargs, call.node, call.rest, call.more))

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("__func__", "__self__"):
            return self.function if name == "__func__" else self.receiver
        return self.function.attribute(vm, name, node)

    def type_name(self) -> str:
        return "builtins.method"

    def outline(self) -> Hashable:
        return (self.function, self.receiver)


class Partial(Value):
    __slots__ = ("args", "function", "kwargs", "more", "where")

    def __init__(self, function: Value, call: Call, where: Where) -> None:
        self.function = function
        self.args = call.args
        self.kwargs = call.kwargs
        self.more = call.more
        self.where = where

    def call(self, vm: Machine, call: Call) -> Value:
        whole = Call([*self.args, *call.args], self.kwargs | call.kwargs, call.node, call.rest, self.more or call.more)
        return self.function.call(vm, whole)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "keywords":
            return Dict(vm, dict(self.kwargs.items()))
        if name == "args":
            return Seq(vm, "tuple", Items(tuple(self.args)))
        return self.function if name == "func" else None

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return name in ("func", "args", "keywords", "__call__")

    def type_name(self) -> str:
        return "functools.partial"

    def outline(self) -> Hashable:
        parts = [self.function, *self.args, *self.kwargs.values()]
        return (Partial, *self.kwargs, *[part if _may_hold_partial(part) else part.outline() for part in parts])


def _may_hold_partial(value: Value) -> bool:
    """Partials of partials can double at each level, so such a part goes by its identity."""
    if isinstance(value, Seq):
        return not all(isinstance(item, Const) for item in value.content.values)
    return isinstance(value, (Partial, Dict, OneOf))


class Descriptor(Value):
    """A `property`, `staticmethod` or `classmethod`, by `kind`."""

    __slots__ = ("function", "kind", "setter")

    def __init__(self, kind: str, function: Value, setter: Value | None = None) -> None:
        self.kind = kind
        self.function = function
        self.setter = setter

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        if self.kind == "staticmethod":
            return self.function
        if self.kind == "classmethod":
            return Bound(self.function, owner)
        return self if receiver is owner else self.function.call(vm, Call([receiver], {}, node))

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.library.method_of(self, "builtins.property", name) or UNKNOWN

    def call(self, vm: Machine, call: Call) -> Value:
        return self.function.call(vm, call)
