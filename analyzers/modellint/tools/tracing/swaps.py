"""Ways in which calling a model differs from its class's `forward`."""

from modellint.interpreter import (
    NONE,
    Bound,
    Class,
    External,
    Fact,
    Function,
    Instance,
    Machine,
    Value,
)  # fmt: skip
from modellint.models.events import Conversion
from modellint.models.layers import LAYER, descendants, is_layer
from modellint.models.runner import inspects
from modellint.tools.tracing.rehearsal import only_forwards, usage_of
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.wrappers import held_as


class CallOverridden(Fact):
    """A `__call__` that does more than run `forward`."""

    layer: Instance
    function: Function
    forward: Value | None
    is_root: bool


def root_of(conversion: Conversion) -> Instance | None:
    model = conversion.model
    while isinstance(model, Instance) and (name := held_as(model)):
        model = model.attrs.get(name, NONE)
    return model if is_layer(model) and not isinstance(model, Converted) else None


def class_forward(vm: Machine, layer: Instance) -> Value | None:
    found = layer.lookup(vm, "forward")
    bound = found and found.bind(vm, layer, layer.cls, layer.where.node)
    return None if isinstance(bound, Bound) and bound.function == External(f"{LAYER}.forward") else bound


@inspects("script")
def inspect_calls(vm: Machine, conversion: Conversion) -> None:
    root = root_of(conversion)
    parts = descendants(root) if root else {}
    overriding = [layer for layer in parts if isinstance(layer.cls, Class) and _own_call(vm, layer)]
    if root is None or not overriding:
        return
    called = {call.layer for call in usage_of(vm, root, conversion.where.node).calls} if overriding != [root] else ()
    for layer in overriding:
        if layer is root or layer in called:
            inspect_call(vm, layer, layer is root)


def _own_call(vm: Machine, layer: Instance) -> Function | None:
    found = layer.lookup(vm, "__call__")
    return found if isinstance(found, Function) and found is not layer.lookup(vm, "forward") else None


def inspect_call(vm: Machine, layer: Instance, is_root: bool) -> None:
    function = _own_call(vm, layer)
    if function is None or "forward" in layer.attrs:
        return
    forward, call = class_forward(vm, layer), Bound(function, layer)
    layer.note(vm, "hooks", ())
    if forward is None or only_forwards(vm, call, forward, function.node) is False:
        vm.record(CallOverridden(function.where, layer, function, forward, is_root))
