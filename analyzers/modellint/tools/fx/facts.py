"""A fact of FX about captured builtins, which the dispatch rules report."""

from dataclasses import dataclass

from modellint.interpreter import Fact, Where
from modellint.tools.tracing.refusals import Refusal


class InputsMissing(Refusal):
    """Quantization is prepared without example inputs."""


@dataclass(eq=False)
class DescriptorOnProxy(Fact):
    """A method of Tensor that was looked up on the class, at `taken`, is applied to a Proxy."""

    name: str
    taken: Where
