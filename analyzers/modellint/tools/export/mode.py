"""`torch.export`: the model runs once, on tensors that have shapes and no values."""

from modellint.interpreter import Machine
from modellint.models.events import Conversion
from modellint.tools.tracing.capture import COMPILING, FakeCapture


class Export(FakeCapture):
    guards = COMPILING | {"torch.compiler.is_exporting"}


def run(vm: Machine, conversion: Conversion) -> None:
    Export(vm, conversion).run(vm)
