"""What a run of Dynamo records, and how it was asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from modellint.interpreter import Fact, Instance, Value, Where
from modellint.models.events import Options


class Cause(Enum):
    BRANCH = "a test on tensor values"
    CHECK = "an assertion on tensor values"
    SCALAR = "a number taken out of a tensor"
    SIZE = "a size that tensor values decide"
    MESSAGE = "printing, logging or a warning"
    CALL = "code that Dynamo cannot trace"
    RECURRENT = "a recurrent layer"
    ASKED = "a break that the user asked for"
    COMPREHENSION = "a comprehension in a function that runs uncompiled"


CAPTURED_BY = {Cause.SCALAR: "capture_scalar_outputs", Cause.SIZE: "capture_dynamic_output_shape_ops"}
"""The switch that keeps it in the graph. `fullgraph=True` turns both on."""


class Reason(NamedTuple):
    cause: Cause
    why: str
    """A clause that follows "torch.compile stops here:"."""
    advice: str
    code: str = "ML423"
    """The rule that reports it where a break is an error."""
    resumes: bool = True
    """Dynamo can resume only after a call, a subscript, an assignment or a jump."""


ASKED = Reason(Cause.ASKED, "this call asks for a graph break", "remove it, or compile without `fullgraph=True`")


class Loss(NamedTuple):
    """A function that Dynamo gives up on, since it cannot resume."""

    where: Where
    obstacle: str
    """Such as `inside a loop`."""


class Break(Fact):
    reason: Reason
    splits: bool
    """Whether it breaks the graph of a plain call."""
    stops: bool
    """Whether it fails under `fullgraph=True`."""
    raises: bool = False
    """Whether `error_on_graph_break` is on."""
    subject: Value | None = None
    """The tensor or layer concerned."""
    losses: list[Loss] = field(default_factory=list)
    behind: Break | None = None
    """The earlier break for which this function already runs uncompiled."""
    aliases: tuple[bool, ...] = ()
    """For a branch that `torch.cond` can stand for, whether each side may share memory with a variable."""


class Watch(NamedTuple):
    """An attribute whose value is not the same for all calls of the compiled code."""

    layer: Instance
    name: str
    blocks: int = 0
    """How many blocks differ in it. Zero when it is the script that sets it anew."""


class CounterAdvanced(Fact):
    layer: Instance
    name: str
    start: Where | None
    """Its last assignment before the call."""


class WatchedRead(Fact):
    watch: Watch
    assigned: Where | None


@dataclass(frozen=True)
class CompileOptions(Options):
    fullgraph: bool = True
    """Also for a model that no call in sight compiles."""
    limit: int = 8
    """How often one function is compiled before Dynamo gives up."""
    watched: tuple[Watch, ...] = ()
    repeats: bool = False
    """Whether it may be called more often than that."""
