"""`DataParallel` gives each GPU a shallow copy of every layer, whose stored functions still lead to the original."""

from typing import ClassVar

from modellint.interpreter import Bound, Call, Function, Instance, Machine, Partial, Seq, Value, Where
from modellint.interpreter.described import HANDLERS, handles
from modellint.lint.references import classes_of, is_assigned, references
from modellint.models.events import ScriptFact
from modellint.models.layers import descendants, is_layer
from modellint.tools.copying.sharing import WEIGHTS, Sharer
from modellint.tools.tracing.rehearsal import Usage, any_arguments, definition, rehearse
from modellint.tools.tracing.wrappers import PARALLEL

_CONSTRUCTOR = f"{PARALLEL[0]}.__init__"
_wrap = HANDLERS[_CONSTRUCTOR]


class LeftOnOriginal(ScriptFact):
    """The attribute set at `where` runs in `forward`, on the weights of the original."""

    layer: Instance
    attribute: str
    wrapped: Where
    concerns_model: ClassVar[bool] = False


class _Entered(Usage):
    def __init__(self) -> None:
        super().__init__()
        self.ran: set[Function] = set()

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        self.ran.add(function)
        return super().enter(vm, function, call)


@handles(_CONSTRUCTOR)
def _replicate(vm: Machine, call: Call) -> Value:
    model, devices = call.arg(1, "module"), call.get(2, "device_ids")
    is_single = isinstance(devices, Seq) and devices.content.exact and len(devices.content.values) < 2
    if is_layer(model) and not is_single and not vm.symbolic_run and (suspects := _suspects(vm, model)):
        mode, where = _Entered(), vm.where(call.node)
        inputs = any_arguments(vm, vm.attribute(model, "forward", call.node), call.node)
        rehearse(vm, mode, where, lambda: model.call(vm, inputs))
        for layer, name, function in suspects:
            if function in mode.ran:
                vm.record(LeftOnOriginal(layer.stores[name], "deepcopy", layer, name, where))
    return _wrap(vm, call)


def _suspects(vm: Machine, model: Instance) -> list[tuple[Instance, str, Function]]:
    layers = descendants(model)
    sharer = Sharer(vm, {id(layer): layer for layer in layers})
    return [
        (layer, name, found[0])
        for layer in layers
        for name, value in layer.attrs.items()
        if isinstance(value, (Bound, Function, Partial)) and name in layer.stores and (found := definition(value))
        if (sharing := sharer.of(value)) and sharing.effect == WEIGHTS.effect and _is_used(layer, name)
    ]


def _is_used(layer: Instance, name: str) -> bool:
    uses = references(layer.where, f"self.{name}", classes_of(layer))
    return name == "forward" or any(use.piece.name != "__init__" and not is_assigned(use) for use in uses)
