"""`torch.compile`, and the wrapper that it returns. Dynamo runs at the first call, on the arguments given there."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import dataclass

from modellint.interpreter import (
    FALSE,
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    External,
    Function,
    Instance,
    Machine,
    OneOf,
    Partial,
    Value,
    Where,
    constant,
)
from modellint.interpreter.described import alias, handles
from modellint.models.events import EVIDENCE, Conversion, Eager, ScriptFact, at_end
from modellint.models.layers import is_layer, method, training_flag
from modellint.tools.dynamo import recompiles
from modellint.tools.dynamo.facts import CompileOptions, Watch
from modellint.tools.dynamo.marks import Marked, wrap_forward
from modellint.tools.dynamo.switches import run_top_level_settings, switch
from modellint.tools.tracing.rehearsal import usage_of
from modellint.tools.tracing.wrappers import COMPILED, unwrapped

alias(r"torch\.compiler\.compile", "torch.compile")
alias(r"torch\._dynamo\.eval_frame\.optimize", "torch._dynamo.optimize")
EVIDENCE.update(("torch.compile", "torch._dynamo.optimize"))


class UncompiledCall(ScriptFact):
    """A method that runs layers is called through a compiled module."""

    name: str
    compiled: Where
    fullgraph: bool


@dataclass(frozen=True, eq=False)
class Request:
    """One call of `torch.compile`, or of something that makes it."""

    where: Where
    tool: str
    settings: dict[str, Value]

    @property
    def fullgraph(self) -> bool:
        return constant(self.settings.get("fullgraph")) is True

    @property
    def is_static(self) -> bool:
        return self.settings.get("dynamic") is FALSE

    def __call__(self, vm: Machine, function: Function, call: Call) -> Value:
        """As the wrapper of a function."""
        if session := Session.of(vm):
            is_method = function.owner is not None and not function.closure and bool(call.args)
            callee, given = (Bound(function, call.args[0]), call.args[1:]) if is_method else (function, call.args)
            session.called(vm, self, callee, call.with_args(given))
        return function.call(vm, call)


class Session:
    """What one entry compiles. Dynamo keeps its graphs by code, so all compiled instances of a class share them."""

    def __init__(self, eager: Eager) -> None:
        self._eager = eager
        self._made: dict[Hashable, list[tuple[Request, Value]]] = {}
        self._calls: dict[Hashable, int] = {}
        self._ran: set[Hashable] = set()
        self._guarded: dict[Hashable, set[Hashable]] = {}

    @staticmethod
    def of(vm: Machine) -> Session | None:
        """None while a tool runs, and while a global is worked out."""
        eager = vm.observer
        if not isinstance(eager, Eager) or eager.run is None or vm.symbolic_run:
            return None
        session: Session = eager.kept.setdefault(Session, Session(eager))
        return session

    def made(self, request: Request, model: Value) -> None:
        self._made.setdefault(_code_of(model), []).append((request, model))

    def called(self, vm: Machine, request: Request, model: Value, call: Call) -> None:
        code, where, limit = _code_of(model), vm.where(call.node), _limit(vm, request)
        self._calls[code] = self._calls.get(code, 0) + 1
        self._count_guards(vm, request, model, call, limit)
        repeats = self._calls[code] > limit or bool(recompiles.loops_around(where))
        owner = model.receiver if isinstance(model, Bound) else model
        flags = [flag for value in call.values() if (flag := constant(value, 0)) is None or isinstance(flag, bool)]
        mode = constant(training_flag(owner)) if is_layer(owner) else None
        # Blocks of one class mostly run the same code. Those that hold other kinds of layers may not.
        key = (request.where.node, code, _layout(owner), mode, repeats, len(call.args), *call.kwargs, *flags)
        if key not in self._ran:
            self._ran.add(key)
            self._run(vm, request, model, [call], repeats, where)

    def finish(self, vm: Machine) -> None:
        """What was never called in sight is called elsewhere, and presumably often."""
        for code, made in self._made.items():
            firsts = {(request.where.node, _layout(model)): (request, model) for request, model in reversed(made)}
            for request, model in () if code in self._calls else reversed(firsts.values()):
                vm.conditions = request.where.conditions
                self._run(vm, request, model, [], True, None)
        vm.conditions = ()

    def _run(
        self, vm: Machine, request: Request, model: Value, examples: list[Call], repeats: bool, called: Where | None
    ) -> None:
        limit = _limit(vm, request)
        watched: list[Watch] = []
        if is_layer(model):
            blocks = list(dict.fromkeys(block for _, block in self._made.get(model.cls, ()) if is_layer(block)))
            watched += recompiles.differing(model, blocks, limit)
            watched += recompiles.set_in_loop(model, called) if called else ()
        options = CompileOptions(fullgraph=request.fullgraph, limit=limit, watched=tuple(watched), repeats=repeats)
        conversion = Conversion("compile", model, request.where, request.tool, examples, options)
        self._eager.conversions.append(conversion)
        if self._eager.run is not None:
            self._eager.run(vm, conversion)

    def _count_guards(self, vm: Machine, request: Request, model: Value, call: Call, limit: int) -> None:
        """Report the first thing that takes one value too many."""
        guarded = {f"`{name}`": value for name, value in recompiles.constants_of(model, request.is_static)}
        if isinstance(backend := request.settings.get("backend"), Function):
            guarded["the backend"] = backend
        if request.is_static:
            guarded[""] = recompiles.sizes_of(call)
        for what, value in guarded.items():
            seen = self._guarded.setdefault((_code_of(model), what), set())
            if value not in seen and len(seen) == limit:
                common = (request.where, "compile", vm.where(call.node), limit, request.fullgraph)
                vm.record(recompiles.CompiledAnew(*common, what) if what else recompiles.SizesVaried(*common))
            seen.add(value)


def _code_of(model: Value) -> Hashable:
    function = model.function if isinstance(model, (Bound, Partial)) else model
    return function.node if isinstance(function, Function) else model.cls if isinstance(model, Instance) else model


def _layout(model: Value) -> Hashable:
    return tuple(getattr(value, "cls", None) for value in model.attrs.values()) if is_layer(model) else ()


def _limit(vm: Machine, request: Request) -> int:
    """A limit that is set to something unknown is taken to be high enough."""
    with vm.sandbox(vm.observer):
        run_top_level_settings(vm, [request.where.frame.namespace])
        limit = constant(request.settings["recompile_limit"]) if "recompile_limit" in request.settings else None
        limit = limit or switch(vm, "recompile_limit")
    return limit if isinstance(limit, int) else 1 << 30


@at_end
def _compile_the_rest(vm: Machine) -> None:
    if session := Session.of(vm):
        for layer in {one.cls: one for one in vm.instances if is_layer(one)}.values():
            forward = layer.lookup(vm, "forward")
            if isinstance(forward, Marked) and isinstance(forward.wrapper, Request):
                session.made(forward.wrapper, Bound(forward.inner, layer))
        session.finish(vm)


class Compiled(Instance):
    """It compiles calls of itself. Any other attribute is the original's."""

    __slots__ = ("model", "request")

    def __init__(self, vm: Machine, model: Instance, inner: Value, request: Request) -> None:
        super().__init__(vm, External(COMPILED), request.where.node)
        self.attrs["_orig_mod"] = model
        self.model = inner
        """What is inside any other wrappers."""
        self.request = request

    def call(self, vm: Machine, call: Call) -> Value:
        if session := Session.of(vm):
            session.called(vm, self.request, self.model, call)
        return super().call(vm, call)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in self.attrs or self.lookup(vm, name):
            return super().attribute(vm, name, node)
        found = self.attrs["_orig_mod"].attribute(vm, name, node)
        if isinstance(found, Bound) and isinstance(found.function, Function) and not vm.symbolic_run:
            return found if isinstance(found.function, Marked) else _Uncompiled(found, name, self.request)
        return found

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        if name == "forward":
            super().set_attribute(vm, name, value, node)
        else:
            self.attrs["_orig_mod"].set_attribute(vm, name, value, node)


class _Uncompiled(Bound):
    __slots__ = ("name", "request")

    def __init__(self, bound: Bound, name: str, request: Request) -> None:
        super().__init__(bound.function, bound.receiver)
        self.name = name
        self.request = request

    def call(self, vm: Machine, call: Call) -> Value:
        if not vm.symbolic_run and usage_of(vm, Bound(self.function, self.receiver), call.node, call).calls:
            request = self.request
            vm.record(UncompiledCall(vm.where(call.node), "compile", self.name, request.where, request.fullgraph))
        return super().call(vm, call)


@method(f"{COMPILED}.forward")
def _run_compiled(vm: Machine, wrapper: Instance, call: Call) -> Value:
    return wrapper.attrs.get("_orig_mod", UNKNOWN).call(vm, call)


def compile_model(vm: Machine, model: Value, call: Call, request: Request) -> Value:
    if constant(request.settings.get("disable")):
        return model
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: compile_model(vm, one, call, request))
    if isinstance(model, Class):
        return wrap_forward(vm, model, lambda forward: Marked.around(forward, request), call.node)
    if isinstance(model, _Uncompiled):
        model = Bound(model.function, model.receiver)
    inner = unwrapped(vm, model, call, "compile", request.tool)
    if session := Session.of(vm):
        session.made(request, inner)
    return Compiled(vm, model, inner, request) if is_layer(model) else Marked.around(model, request)


@handles("torch.compile")
def _compile(vm: Machine, call: Call) -> Value:
    model = call.get(0, "model")
    if model is None:
        return Partial(External("torch.compile"), call, vm.where(call.node))
    return compile_model(vm, model, call, Request(vm.where(call.node), "torch.compile", call.kwargs))


@handles("torch._dynamo.optimize")
def _optimize(vm: Machine, call: Call) -> Value:
    settings = call.kwargs | {"fullgraph": call.get(None, "nopython") or FALSE}
    return Partial(External("torch.compile"), Call([], settings, call.node), vm.where(call.node))


@method("torch.nn.Module.compile")
def _compile_in_place(vm: Machine, layer: Instance, call: Call) -> Value:
    request = Request(vm.where(call.node), "Module.compile", call.kwargs)
    if (session := Session.of(vm)) and isinstance(vm.observer, Eager) and not constant(call.kwargs.get("disable")):
        session.made(request, layer)
        vm.observer.listeners[layer] = lambda vm, given: session.called(vm, request, layer, given)
    return NONE
