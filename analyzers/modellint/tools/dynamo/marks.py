"""The decorators that tell Dynamo what to do with a function. Every other tool still sees the function."""

from __future__ import annotations

import ast
from collections.abc import Callable

from modellint.interpreter import NONE, TRUE, Bound, Call, Class, External, Function, Machine, Partial, Seq, Value
from modellint.interpreter.described import alias, handles, returns
from modellint.models.layers import is_layer

Wrapper = Callable[[Machine, Function, Call], Value]
DISABLED, OPAQUE, CONSTANT = "_torchdynamo_disable", "_dynamo_allowed_in_graph", "_dynamo_marked_constant"
GRAPH_BREAK = "torch._dynamo.graph_break"

alias(r"torch\._dynamo\.(?:decorators\.)?(disable|allow_in_graph|assume_constant_result)", r"torch.compiler.\1")
alias(r"torch\.(?:_compile\.)?_disable_dynamo", "torch.compiler.disable")
alias(r"torch\._dynamo\.(?:decorators\.)?(?:graph_break|skip_frame)", GRAPH_BREAK)
returns(lambda: NONE, GRAPH_BREAK, "torch._dynamo.mark_dynamic", "torch._dynamo.maybe_mark_dynamic")
returns(lambda: NONE, "torch._dynamo.mark_static", "torch._dynamo.mark_static_address")


class Marked(Function):
    """A copy of a function, whose calls go through `wrapper`."""

    __slots__ = ("inner", "wrapper")

    def __init__(self, inner: Function, wrapper: Wrapper) -> None:
        for slot in Function.__slots__:
            setattr(self, slot, getattr(inner, slot))
        self.attrs = dict(inner.attrs)
        self.inner = inner
        self.wrapper = wrapper

    @classmethod
    def around(cls, callee: Value, wrapper: Wrapper) -> Value:
        """Anything but a function or a method is left as it is."""
        if isinstance(callee, Bound):
            return Bound(cls.around(callee.function, wrapper), callee.receiver, callee.where)
        return cls(callee, wrapper) if isinstance(callee, Function) else callee

    def call(self, vm: Machine, call: Call) -> Value:
        return vm.observer.enter(vm, self, call) or self.wrapper(vm, self.inner, call)


def wrap_forward(vm: Machine, cls: Class, wrap: Callable[[Value], Value], node: ast.AST) -> Value:
    """As a decorator of a class."""
    if isinstance(forward := cls.lookup(vm, "forward"), Function):
        cls.set_attribute(vm, "forward", wrap(forward), node)
    return cls


def _disabled(callee: Value) -> Value:
    wrapped = Marked.around(callee, lambda vm, function, call: function.call(vm, call))
    function = wrapped.function if isinstance(wrapped, Bound) else wrapped
    if isinstance(function, Marked):
        function.attrs[DISABLED] = TRUE
    return wrapped


@handles("torch.compiler.disable")
def _disable(vm: Machine, call: Call) -> Value:
    callee = call.get(0, "fn")
    if callee is None or callee is NONE:
        return Partial(External("torch.compiler.disable"), Call([], {}, call.node), vm.where(call.node))
    if is_layer(callee):
        callee.note(vm, DISABLED, True)
    return wrap_forward(vm, callee, _disabled, call.node) if isinstance(callee, Class) else _disabled(callee)


def _mark(name: str, *decorators: str) -> None:
    @handles(*decorators)
    def mark(vm: Machine, call: Call) -> Value:
        given = call.arg(0, "fn")
        for callee in given.content.values if isinstance(given, Seq) else [given]:
            function = callee.lookup(vm, "forward") if isinstance(callee, Class) else callee
            if isinstance(function, Function):
                function.set_attribute(vm, name, TRUE, call.node)
        return given


_mark(OPAQUE, "torch.compiler.allow_in_graph", "torch._dynamo.nonstrict_trace")
_mark(CONSTANT, "torch.compiler.assume_constant_result")
