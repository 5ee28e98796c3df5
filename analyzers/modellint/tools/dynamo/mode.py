"""`torch.compile`: Dynamo interprets the code itself, and stops at what it cannot put in a graph."""

import ast
from dataclasses import dataclass

from modellint.interpreter import (
    Bound,
    Call,
    External,
    Fact,
    Function,
    Instance,
    Machine,
    Value,
    Where,
)
from modellint.interpreter.python.wrappers import Wrapped
from modellint.models.events import Conversion
from modellint.models.stock_layers import stock_name
from modellint.tools.tracing.capture import COMPILING, FakeCapture

_SIDE_EFFECTS = ("builtins.print", "warnings.warn", "time.time", "time.perf_counter")
_ALLOW_RNN = (External("torch._dynamo.config"), "allow_rnn")
_RECURRENT = ("torch.nn.RNN", "torch.nn.LSTM", "torch.nn.GRU")
_LOG_METHODS = ("debug", "info", "warning", "warn", "error", "critical", "exception", "log")


@dataclass(eq=False)
class SideEffect(Fact):
    function: str


@dataclass(eq=False)
class CachedMethodCall(Fact):
    """A bound method that `lru_cache` wrapped at `where` is called."""

    called: Where


@dataclass(eq=False)
class RecurrentLayerCall(Fact):
    layer: Instance


class Dynamo(FakeCapture):
    guards = COMPILING | {"torch.compiler.is_dynamo_compiling"}

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        if stock_name(layer) in _RECURRENT and layer is not self.root and _ALLOW_RNN not in vm.heap.notes:
            vm.record(RecurrentLayerCall(vm.where(call.node), layer))

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if name in _SIDE_EFFECTS or (name.startswith("logging.") and name.endswith(_LOG_METHODS)):
            vm.record(SideEffect(vm.where(call.node), name))
        return super().call_external(vm, name, call)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        owner, callee = call.get(0), getattr(call.node, "func", None)
        held = (
            owner.attrs.get(callee.attr) if isinstance(owner, Instance) and isinstance(callee, ast.Attribute) else None
        )
        if isinstance(held, Wrapped) and "cache" in held.wrapper and isinstance(held.function, Bound):
            vm.record(CachedMethodCall(held.where, vm.where(call.node)))
        return None


def run(vm: Machine, conversion: Conversion) -> None:
    Dynamo(vm, conversion).run(vm)
