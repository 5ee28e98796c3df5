"""What an analysis returns. Plain immutable data, shared by the cache, the command line and the server."""

from enum import IntEnum
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
Applicability = Literal["safe", "unsafe"]
GapKind = Literal["name", "empty", "import", "call", "code"]


class Position(NamedTuple):
    """Both count from 1. Columns are code points; lines end at LF, CRLF or CR only."""

    row: int
    column: int


class Location(NamedTuple):
    filename: str
    start: Position
    end: Position


class Related(NamedTuple):
    location: Location
    message: str


class Edit(NamedTuple):
    """Replace a range of a file. `content` already uses that file's line ends."""

    content: str
    start: Position
    end: Position


class FileChange(NamedTuple):
    filename: str
    edits: tuple[Edit, ...]
    is_new: bool = False
    """The file does not exist, and its one edit is its whole text."""
    only_if_checked: bool = False
    """The fix is left out of a run that was not asked to check this file."""


class Stage(IntEnum):
    """A fix waits for those of an earlier stage."""

    FIRST = 0
    """It takes code out of the tool's way, which then needs no fix."""
    USUAL = 1
    LAST = 2
    """A last resort, which the others may make needless."""


class Fix(NamedTuple):
    applicability: Applicability
    message: str
    """What it does, and its effect on outputs, checkpoint keys and API."""
    edits: tuple[Edit, ...]
    claims: tuple[str, ...] = ()
    """Fresh names that it introduces. Two different fixes with a claim in common need separate passes."""
    stage: Stage = Stage.USUAL
    elsewhere: tuple[FileChange, ...] = ()
    """What it does to other files than the finding's."""
    definitions: tuple[Edit, ...] = ()
    """Those of its edits that only add a function. Several fixes can each add one at the same place."""


class Finding(NamedTuple):
    code: str
    name: str
    severity: Severity
    message: str
    """The consequence first, then any "Only if ..." condition."""
    targets: tuple[str, ...]
    silent: bool
    location: Location
    related: tuple[Related, ...] = ()
    """The cause first, then the call chain."""
    fix: Fix | None = None
    advice: str = ""
    """What to do by hand. Shown where there is no fix."""
    trail: str = ""
    """How the line is reached: `traced at train.py:40 (prepare_qat_fx) > Net.forward > Block.forward`."""
    symbol: str = ""
    """The enclosing definition, such as `Block.forward`. Empty at module level."""
    breaks: tuple[Location, ...] = ()
    """Where the graph of a plain `torch.compile` call breaks because of it."""
    site: str = ""
    """Tells apart the findings of one rule that share a place, because their causes are in an installed package."""
    cause: Location | None = None
    """Findings of one file that share it are shown as one."""
    dormant: bool = False
    """Nothing asks for its targets, and it is of a kind that is `info` unless the project shows a sign of them."""


class Verdict(NamedTuple):
    """How one model fares under one target. It is clear when nothing is counted and nothing is unknown."""

    target: str
    blockers: int = 0
    silent: int = 0
    fixable: int = 0
    """How many of the blockers and silent faults have a fix."""
    unknown: tuple[str, ...] = ()
    """What could not be followed."""
    breaks: int = 0
    """On how many lines a plain `torch.compile` call breaks the graph. The model still runs."""
    places: tuple[Location, ...] = ()
    """Of the blockers and silent faults."""


class Model(NamedTuple):
    """A model class, a function that builds a model, or an installed class that a script builds, judged as the root."""

    name: str
    kind: Literal["class", "factory", "script", "deployment"]
    location: Location
    """The name in its definition."""
    is_child: bool
    """Whether the project only ever uses it inside another model."""
    verdicts: tuple[Verdict, ...]
    builds: Location | None = None
    """For a factory, where the class of its model is defined, if that is in the project."""


class Failure(NamedTuple):
    """An internal error. It costs the findings of one file."""

    filename: str
    message: str


class Gap(NamedTuple):
    """A reason why findings may be missing."""

    kind: GapKind
    """A `--model` that matches nothing, no model at all, a missing import, a call whose model is not known, or code."""
    message: str
    advice: str
    location: Location | None
    """A line that the user can edit. None for what concerns the whole run."""
    models: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()


class Coverage(NamedTuple):
    """How much of the models was followed. Only without gaps does "no findings" mean that there are none."""

    followed: tuple[str, ...] = ()
    """The names of the root models that every checked target followed fully."""
    unfollowed: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    unmatched: tuple[str, ...] = ()
    """Globs of `models` that the engine met no model for. The checker, which sees all files, makes gaps of them."""


class TensorShape(NamedTuple):
    sizes: tuple[str, ...]
    """Each is a number, an expression such as `(height + 1) // 2`, or `?`. With an unknown rank, the last ones."""
    ranked: bool
    dtype: str | None

    @property
    def text(self) -> str:
        return f"[{', '.join(self.sizes if self.ranked else ('...', *self.sizes))}]"


class NamedShape(NamedTuple):
    """One of the shapes that a name has where it is assigned, or where it is a function's parameter."""

    location: Location
    name: str
    tensor: TensorShape
    is_parameter: bool


class LayerRow(NamedTuple):
    path: str
    """Its dotted name within the model. Empty for the model itself, and for a layer that is not registered in it."""
    kind: str
    depth: int
    outputs: tuple[TensorShape, ...]
    parameters: int | None
    """How many it has, those of its children included."""


class LayerTable(NamedTuple):
    """One call of a model: the model, then its layers in the order in which they are called."""

    location: Location
    inputs: tuple[TensorShape, ...]
    rows: tuple[LayerRow, ...]


class Shapes(NamedTuple):
    names: tuple[NamedShape, ...] = ()
    """Sorted by place."""
    tables: tuple[LayerTable, ...] = ()
    """Complete only in an exact run: any other leaves out the inside of a repeated call."""


class Draft(NamedTuple):
    """A model that the code builds, and perhaps ships, as a deployment would declare it."""

    path: str
    name: str
    """Of the class or factory that `path` defines."""
    fields: str
    """`arguments`, `inputs` and `axes`, as JSON."""
    missing: tuple[str, ...]
    """The arguments that cannot be written down."""
    targets: tuple[str, ...]
    location: Location


class Analysis(NamedTuple):
    findings: tuple[Finding, ...] = ()
    models: tuple[Model, ...] = ()
    inferred_targets: tuple[str, ...] = ()
    """Targets whose real calls a model reaches."""
    failures: tuple[Failure, ...] = ()
    coverage: Coverage = Coverage()
    shapes: Shapes = Shapes()
    """Only if the settings ask for them."""
    drafts: tuple[Draft, ...] = ()
    """The same."""
