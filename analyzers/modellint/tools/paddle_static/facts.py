"""What stops Paddle's conversion, or makes it go wrong."""

from typing import Literal, NamedTuple

from modellint.interpreter import Fact, Instance, Value, Where
from modellint.models.tensors import Tensor

Exit = Literal["break", "return"]
Need = Literal["test", "len", "number", "numpy", "range", "size", "shape"]


class GraphUse(Fact):
    """Python is given a graph value where it needs a real one."""

    tensor: Tensor
    how: str
    """The function or construct concerned."""


class NumpyUse(GraphUse):
    """numpy, SciPy or OpenCV computes with it."""


class NumberUse(GraphUse):
    """`math`, `round` or a format needs its number."""


class TruthUse(GraphUse):
    """It is tested by something that the conversion does not rewrite."""


class EagerOnlyUse(GraphUse):
    """It is asked for a member that only a real tensor or array has."""


class EagerOnlyDtype(EagerOnlyUse):
    """It is given to a function that takes its dtype only when run eagerly."""


class TypeTest(GraphUse):
    """It is tested against `paddle.Tensor`, which it is not."""


class ContextAttribute(GraphUse):
    """It is kept as an attribute of a PyLayer's context."""


class KeyUse(GraphUse):
    container: Value


class EndlessIteration(Fact):
    """Python iterates over something whose length is known only at run time."""

    how: str
    cause: tuple[Where, str] | None


class Side(NamedTuple):
    where: Where | None
    value: Value
    noun: str


class BranchMismatch(Fact):
    """The sides of the tensor test at `where` give results that one graph value cannot stand for."""

    name: str
    """The variable, or nothing for a returned value or a conditional expression."""
    first: Side
    second: Side
    used: Where | None = None
    """For a variable that only one side sets, where it is needed afterwards."""


class RaiseUnderTest(Fact):
    test: Where


class LoopExit(Fact):
    """A Python loop is left under the tensor test at `where`."""

    keyword: Exit
    loop: Where


class Unregistered(Fact):
    """A parameter or tensor that is not in the model's state is used."""

    thing: Instance | Tensor
    holder: Where | None
    """The assignment of the plain container or object that holds it."""
    container: Value | None
    name: str


class NewParameter(Fact):
    """A parameter is made while the graph is built. `where` is the call that makes it, or the layer that owns it."""

    noun: str


class HiddenLocal(Fact):
    """`eval` names a local that the function made from this branch or loop does not capture."""

    name: str
    block: Where


class DroppedUpdate(Fact):
    """The in-place call at `where` changes nothing, and its tensor is used afterwards."""

    used: Where


class ViewUpdated(Fact):
    """The in-place call at `where` is given a view, or a tensor that has one."""

    function: str
    view: Where


class Unconverted(NamedTuple):
    """A function that Paddle calls as it is."""

    noun: str
    call: Where
    definition: Where


class NeedsConversion(Fact):
    """Code that works only when rewritten runs inside a function that is not."""

    need: Need
    function: Unconverted
