"""A function that TorchScript has compiled, as the other tools meet it."""

import ast

from modellint.interpreter import UNKNOWN, Call, Fact, Function, Machine, Value, Where
from modellint.models.marks import Mark
from modellint.models.tensors import result_of_call

_NOT_PICKLED = "PickleError: ScriptFunction cannot be pickled"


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


def is_script_method(function: Value | None) -> bool:
    """Whether a `ScriptModule` compiles it as soon as it is built."""
    if not isinstance(function, Function) or function.owner is None:
        return False
    piece = function.where.piece
    return "torch.jit.script_method" in map(piece.source.index.origin, piece.decorators)
