"""A fact of FX about captured builtins, which the dispatch rules report."""

from dataclasses import dataclass

from modellint.interpreter import Fact, Where


@dataclass(eq=False)
class DescriptorOnProxy(Fact):
    """A method of Tensor that was looked up on the class, at `taken`, is applied to a Proxy."""

    name: str
    taken: Where
