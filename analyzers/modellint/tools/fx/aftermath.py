"""What FX left on a model that is now pickled or copied."""

from modellint.interpreter import (
    Bound,
    Fact,
    Machine,
    Where,
)
from modellint.models.copies import CopyOptions
from modellint.models.events import Conversion
from modellint.models.layers import descendants, is_layer
from modellint.models.runner import inspects
from modellint.tools.tracing.results import Converted, SwapReverted


class MethodCycle(Fact):
    """An attribute of a GraphModule, set at `where`, is a method bound to that GraphModule."""

    name: str


class PreparedPickled(Fact):
    prepared: Where
    tool: str
    is_float: bool


@inspects("deepcopy", "pickle")
def inspect_results(vm: Machine, conversion: Conversion) -> None:
    if not conversion.real or not is_layer(conversion.model):
        return
    for layer in descendants(conversion.model):
        if conversion.target == "pickle" and "prepared" in layer.notes and not conversion.given(CopyOptions).by_value:
            prepared, tool = layer.notes["prepared"]
            vm.record(PreparedPickled(conversion.where, prepared, tool, not isinstance(layer, Converted)))
        if not isinstance(layer, Converted) or layer.path or layer.conversion.target != "fx":
            continue
        cycles = [name for name, value in layer.attrs.items() if isinstance(value, Bound) and value.receiver is layer]
        if conversion.target == "deepcopy":
            vm.facts += [MethodCycle(layer.stores[name], name) for name in cycles if name in layer.stores]
        if "forward" in layer.attrs and "forward" in layer.stores:
            vm.record(SwapReverted(layer.stores["forward"], conversion.target, layer, conversion.where))
