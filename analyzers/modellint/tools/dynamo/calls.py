"""`torch.compile`, and the wrapper that it returns."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Descriptor,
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
from modellint.models.events import EVIDENCE, Conversion, ScriptFact, convert
from modellint.models.layers import is_layer, method
from modellint.models.tensors import Tensor
from modellint.tools.tracing.rehearsal import usage_of
from modellint.tools.tracing.wrappers import COMPILED, unwrapped

alias(r"torch\.compiler\.compile", "torch.compile")
EVIDENCE.add("torch.compile")


@dataclass(eq=False)
class UncompiledCall(ScriptFact):
    """A method that runs layers is called through a compiled module."""

    name: str
    compiled: Where


class Compiled(Instance):
    """It compiles calls of itself. Any other attribute is the original's."""

    __slots__ = ("conversion",)

    def __init__(self, vm: Machine, model: Instance, node: ast.AST, conversion: Conversion | None) -> None:
        super().__init__(vm, External(COMPILED), node)
        self.attrs["_orig_mod"] = model
        self.conversion = conversion

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in self.attrs or self.lookup(vm, name):
            return super().attribute(vm, name, node)
        found = self.attrs["_orig_mod"].attribute(vm, name, node)
        is_method = isinstance(found, Bound) and isinstance(found.function, Function)
        if is_method and isinstance(found, Bound) and self.conversion is not None and not vm.symbolic_run:
            return _Uncompiled(found, name, self.conversion.where)
        return found

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        if name == "forward":
            super().set_attribute(vm, name, value, node)
        else:
            self.attrs["_orig_mod"].set_attribute(vm, name, value, node)


class _Uncompiled(Bound):
    __slots__ = ("compiled", "name")

    def __init__(self, bound: Bound, name: str, compiled: Where) -> None:
        super().__init__(bound.function, bound.receiver)
        self.name = name
        self.compiled = compiled

    def call(self, vm: Machine, call: Call) -> Value:
        if not vm.symbolic_run and usage_of(vm, Bound(self.function, self.receiver), call.node, call).calls:
            vm.record(UncompiledCall(vm.where(call.node), "compile", self.name, self.compiled))
        return super().call(vm, call)


@method(f"{COMPILED}.forward")
def _run_compiled(vm: Machine, wrapper: Instance, call: Call) -> Value:
    model = wrapper.attrs.get("_orig_mod", UNKNOWN)
    first = wrapper.conversion if isinstance(wrapper, Compiled) and not vm.symbolic_run else None
    if first is not None and not first.examples:
        first.examples.append(call)
        if call.kwargs or not all(isinstance(value, Tensor) for value in call.args):  # These may open other branches.
            convert(vm, "compile", model, call, first.tool, [call])
    return model.call(vm, call)


class _CompiledFunction(Descriptor):
    """Dynamo compiles it at its first call, and only then are the receiver and the arguments known."""

    __slots__ = ()

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        return self if receiver is owner else _CompiledFunction(self.kind, Bound(self.function, receiver))

    def call(self, vm: Machine, call: Call) -> Value:
        if not vm.symbolic_run:
            convert(vm, "compile", self.function, call, "torch.compile", [call])
        return self.function.call(vm, call)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True


def _is_full(call: Call) -> bool:
    return constant(call.kwargs.get("fullgraph")) is True and not constant(call.kwargs.get("disable"))


@handles("torch.compile")
def _compile(vm: Machine, call: Call) -> Value:
    model = call.get(0, "model")
    if model is None:
        return Partial(External("torch.compile"), call, vm.where(call.node))
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: _compile(vm, call.with_args([one])))
    if isinstance(model, _Uncompiled):
        model = Bound(model.function, model.receiver)
    if not is_layer(model):
        return (
            _CompiledFunction("compiled", model) if _is_full(call) and isinstance(model, (Function, Bound)) else model
        )
    inner = unwrapped(vm, model, call, "compile", "torch.compile")
    conversion = convert(vm, "compile", inner, call, "torch.compile") if _is_full(call) else None
    return Compiled(vm, model, call.node, conversion)


@method("torch.nn.Module.compile")
def _compile_in_place(vm: Machine, layer: Instance, call: Call) -> Value:
    if _is_full(call):
        convert(vm, "compile", layer, call, "Module.compile")
    return NONE
