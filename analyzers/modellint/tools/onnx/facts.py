"""How an ONNX exporter is called, and what is seen while it runs."""

from dataclasses import dataclass

from modellint.interpreter import Fact, Where
from modellint.tools.export.facts import Guard
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import DynamicAxis
from modellint.tools.tracing.refusals import Refusal

TARGET, DEFAULT, LEGACY = "onnx", "export", "trace"
"""The target, and the capture of each exporter."""


@dataclass(frozen=True)
class OnnxOptions(CaptureOptions):
    """With no `via`, it is given a program that `torch.export` has already captured."""

    onnx: bool = True
    strict: bool | None = None
    opset: int | None = None
    stock_translations: bool = True
    """Whether it surely has no translations of the user's."""
    training: bool | None = False
    """The mode that the legacy exporter puts the model in while it runs. None leaves it as it is."""


class RejectedArgument(Refusal):
    """This version of the exporter does not take the call."""


class BadAxes(Refusal):
    """The exporter raises on `dynamic_axes`."""


class AxesMisread(Refusal):
    """`dynamic_axes` does not reach the input that it names."""


class Untranslated(Fact):
    what: str
    opset: int | None = None
    """The first that has a translation."""
    default_has_it: bool = False


class AxisLost(Fact):
    """The code fixes a declared size."""

    guard: Guard
    declared: DynamicAxis


class AxisRefused(AxisLost):
    """Both captures raise."""


class StaticFile(AxisLost):
    """The exporter goes on with the example's size."""


class SizeBranch(Fact):
    declared: DynamicAxis
    size: int
    """One for which the test would go the other way."""


class TrainingMode(Fact):
    layer: str
    called: Where
