"""What a real run showed, and how that compares with the static findings."""

from typing import Literal, NamedTuple

from modellint.findings import Finding

Line = tuple[str, int]
"""A real path and a row."""

CHECKS = ("converts", "outputs", "keys", "modes", "batch")
Status = Literal["ok", "skipped", "differs", "raises", "crashes", "hangs"]
Standing = Literal["confirmed", "not reproduced", "not reached"]


class Fault(NamedTuple):
    message: str
    lines: tuple[Line, ...] = ()
    """The model code behind it, innermost first."""


class Check(NamedTuple):
    name: str
    status: Status
    note: str = ""
    faults: tuple[Fault, ...] = ()
    breaks: tuple[Fault, ...] | None = None
    """For `converts` under `compile`, where a plain call breaks the graph. None if they were not counted."""


class Run(NamedTuple):
    """One model under each target."""

    framework: str
    version: str
    root: str
    """The name of the model's class."""
    root_file: str | None
    """None for a class of the framework, such as Sequential."""
    entry_file: str | None
    ran: dict[str, set[int]]
    """The rows that building and calling the unconverted model executed, by real path."""
    changed: str
    """How a fixed model differs from the original. If it does, no target was run."""
    targets: dict[str, tuple[Check, ...]]
    call: tuple[Line, ...] = ()
    """For a script, the lines that lead to its call of the tool, innermost first."""

    def works(self, target: str) -> bool:
        return not any(check.faults for check in self.targets[target])


class Prediction(NamedTuple):
    finding: Finding
    standing: Standing
    reason: str


class Surprise(NamedTuple):
    """A failure that no finding predicted."""

    check: str
    fault: Fault


class Breaks(NamedTuple):
    """The graph breaks of a plain `torch.compile` call, by line."""

    observed: tuple[Fault, ...]
    predicted: int
    unpredicted: tuple[Fault, ...]


class Judged(NamedTuple):
    target: str
    checks: tuple[Check, ...]
    predictions: tuple[Prediction, ...]
    surprises: tuple[Surprise, ...]
    breaks: Breaks | None = None

    @property
    def works(self) -> bool:
        return not any(check.faults for check in self.checks)


class Attempt(NamedTuple):
    """A fix that was tried."""

    finding: Finding
    objection: str
    """Empty when it was kept."""
