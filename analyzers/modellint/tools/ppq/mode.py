"""PPQ runs the ONNX graph, and stops at a parameter that the exporter linked to its twin."""

from modellint.interpreter import Call, Fact, Machine
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.tools.onnx.twins import ReusedTwin, reused_twins
from modellint.tools.ppq.options import PpqOptions

LAST_UNAFFECTED = (0, 6, 4)


class TwinExecuted(Fact):
    """PPQ runs a graph in which the layer called again at `where` has a linked parameter."""

    twin: ReusedTwin


def run(vm: Machine, conversion: Conversion) -> None:
    project, model = vm.world.project, conversion.model
    version = None if project.version("esp-ppq") else project.version("ppq")
    if not is_layer(model) or (version is not None and version <= LAST_UNAFFECTED):
        return
    twins = conversion.given(PpqOptions).twins
    if twins is None:
        inputs = conversion.examples[0] if conversion.examples else None
        twins = reused_twins(vm, model, Call([], {}, conversion.where.node), inputs)
    vm.facts += [TwinExecuted(twin.second, twin) for twin in twins]
