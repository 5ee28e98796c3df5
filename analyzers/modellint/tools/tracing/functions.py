"""What goes wrong when a tracer is given a method or a function rather than a module."""

from modellint.interpreter import Bound, Call, Function, Instance, Machine, Value, Where
from modellint.models.events import Conversion, ScriptFact
from modellint.models.layers import descendants, is_layer, state
from modellint.tools.tracing.rehearsal import Usage
from modellint.tools.tracing.results import SCRIPT


class MethodGiven(ScriptFact):
    """A tool that needs a module is given one of its bound methods, at `where`."""

    method: Function
    tool: str
    call: Where


class LayerInFunction(ScriptFact):
    """The function given at `where` runs a layer that the tracer cannot own."""

    used: Where
    layer: Instance
    is_script: bool
    call: Where
    function: Value


def rejects_method(vm: Machine, model: Value, call: Call, target: str, tool: str) -> bool:
    if not (isinstance(model, Bound) and is_layer(model.receiver) and isinstance(model.function, Function)):
        return False
    where = vm.where(call.node)
    vm.record(
        MethodGiven(where.at(call.node_of(0, "root", "model", "func", "mod")), target, model.function, tool, where)
    )
    return True


def note_called_layers(vm: Machine, conversion: Conversion, usage: Usage) -> None:
    """FX rejects any layer in a function. `jit.trace` rejects script modules, and parameters that require grad."""
    where = conversion.where
    given = where.at(Call([], {}, where.node).node_of(0, "root", "model", "func"))
    for call in usage.calls:
        is_script = call.layer.is_a(vm, SCRIPT)
        learns = any(tensor.grad for part in descendants(call.layer) for _, tensor in state(part, "parameter"))
        if conversion.target == "fx" or is_script or learns:
            vm.record(
                LayerInFunction(given, conversion.target, call.where, call.layer, is_script, where, conversion.model)
            )
            return
