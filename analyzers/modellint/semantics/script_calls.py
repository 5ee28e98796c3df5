"""`torch.jit.script`, as a call and as a decorator."""

import ast
from dataclasses import dataclass

from modellint.interpreter import UNKNOWN, Call, Fact, Function, Machine, Value, Where, options
from modellint.semantics.copying.marks import Mark
from modellint.semantics.events import EVIDENCE, convert
from modellint.semantics.layers import is_layer
from modellint.semantics.mode import Mode
from modellint.semantics.registry import alias, handles
from modellint.semantics.tensors import result_of_call
from modellint.semantics.tools.results import scripted
from modellint.semantics.tools.wrappers import unwrapped

_NOT_PICKLED = "PickleError: ScriptFunction cannot be pickled"

alias(r"torch\.jit\._script\.script", "torch.jit.script")
EVIDENCE.add("torch.jit.script")


class Scripting(Mode):
    """What a run of the TorchScript compiler leaves for the handler."""

    methods: frozenset[str] | None = None
    """The methods of the root that were compiled."""


@dataclass(eq=False)
class ScriptFunctionCalled(Fact):
    """A compiled function is given a value that the running tool follows."""

    function: "ScriptFunction"


class ScriptFunction(Value):
    """A compiled function. `where` is the call or decorator that compiled it."""

    __slots__ = ("function", "where")

    def __init__(self, function: Function, where: Where) -> None:
        self.function = function
        self.where = where

    def call(self, vm: Machine, call: Call) -> Value:
        """Its body is no longer Python, so no tracer can stumble inside it."""
        if not any(value.symbolic() for value in call.values()):
            return UNKNOWN
        vm.record(ScriptFunctionCalled(vm.where(call.node), self))
        return result_of_call(vm, call)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def type_name(self) -> str:
        return "torch.jit.ScriptFunction"

    def fresh(self) -> Value:
        return self

    def uncopyable(self) -> Mark:
        advice = "call the scripted function by its global name, rather than keeping it on the module"
        return Mark(self.where, "a scripted function", _NOT_PICKLED, _NOT_PICKLED, advice)


@handles("torch.jit.script")
def _script(vm: Machine, call: Call) -> Value:
    subject = unwrapped(vm, call.arg(0, "obj"), call, "script", "torch.jit.script", rejects=("module", "_orig_mod"))
    conversion = convert(vm, "script", subject, call, "torch.jit.script")
    is_module = all(is_layer(one) for one, _ in options(subject))
    if isinstance(subject, Function):
        return ScriptFunction(subject, conversion.where)
    return (
        scripted(vm, conversion, conversion.mode.methods if isinstance(conversion.mode, Scripting) else None)
        if is_module
        else subject
    )
