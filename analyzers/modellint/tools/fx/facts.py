"""What FX's mode and its calls record, for the rules to report."""

from modellint.interpreter import Call, Class, Fact, Function, Where
from modellint.tools.tracing.refusals import Refusal


class InputsMissing(Refusal):
    """Quantization is prepared without example inputs."""


class DescriptorOnProxy(Fact):
    """A method of Tensor that was looked up on the class, at `taken`, is applied to a Proxy."""

    name: str
    taken: Where


class KernelLayerCalled(Fact):
    """A function that its decorator made a layer of is called. That layer is no submodule."""

    function: Function
    call: Call


class FrozenTraining(Fact):
    """`self.training` steers a branch, or goes into the traced `call` of `function`."""

    training: bool
    call: Where | None
    function: str


class StockLayerTraced(Fact):
    """FX goes into torch's own `forward`, which branches on its input."""

    cls: Class | None
    """The subclass. None when the `forward` of torch's own class is called directly."""
    base: str
    is_root: bool = False


class HookResultUsed(Fact):
    """`forward` uses what the hook registered at `where` keeps of a leaf's output."""
