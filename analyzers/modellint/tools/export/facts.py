"""What export refuses. A `Refusal` is about the script, and the rest are about the model's code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

from modellint.interpreter import Fact, Where
from modellint.models.tensors import Tensor
from modellint.shapes import Symbol, Test
from modellint.tools.tracing.dynamic import DynamicAxis
from modellint.tools.tracing.refusals import Refusal


class ExactTypeTest(Fact):
    """The class of a tensor is compared with `Tensor` or `Parameter`."""

    subject: Tensor


class BadExample(Refusal):
    """An example input does not fit the size that is declared for it."""


class BadShapes(Refusal):
    """`dynamic_shapes` does not fit the inputs, or a `Dim` cannot be made."""


class BadArguments(Refusal):
    """What is given is no module, or no call of its `forward`."""


class BadInput(Refusal):
    """An example input is no pytree."""


class RemovedFunction(Refusal):
    """The installed torch no longer has it."""


class ProgramMisused(Refusal):
    """An exported program is used as if it were the model."""


class OtherInputs(Refusal):
    """An exported module is called with inputs that its guards reject."""


class AxisIgnored(Refusal):
    """A declared axis stays static, and nothing says so."""


class Guard(Fact):
    """The code at `where` goes the example's way only while `test` holds."""

    test: Test
    why: str
    """`branch`, what needs a plain number (`len`, `range`...), or the qualified name of an operator."""
    subject: Tensor | None = None
    """What `len` was given."""


class SizeFixed(Fact):
    guard: Guard
    axes: list[DynamicAxis]


class SizeNarrowed(Fact):
    """Some sizes in the range of a named `Dim` would go another way than the example."""

    guard: Guard
    witness: dict[Symbol, int]
    """Such sizes."""
    tests: Sequence[Test] = field(default_factory=tuple)
    """Every guard of the run."""


class SizesTied(Fact):
    """Two named `Dim`s must be equal, or one follows from the other."""

    guard: Guard
    first: DynamicAxis
    second: DynamicAxis


class SymbolRejected(Fact):
    """Python or numpy raises on a size because it is a `SymInt`."""

    what: str
    advice: str
    cause: tuple[Where, str] | None


class DataSize(Fact):
    """A plain number is needed of a size or number that tensor values decide."""

    why: str
    cause: tuple[Where, str] | None


class BadOutput(Fact):
    what: str
    made: Where | None
    maybe_registered: bool


class StrictRefusal(Fact):
    what: str
    advice: str


class BadCond(Fact):
    what: str
    advice: str


class ConstantWritten(Fact):
    """A tensor that is a plain attribute is changed in place."""

    name: str
    made: Where | None
