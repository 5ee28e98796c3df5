"""The rule API: a rule turns one kind of fact into a report, and perhaps a fix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from modellint.findings import Fix
    from modellint.interpreter import Conditions, Fact, Where
    from modellint.lint.editor import Editor
    from modellint.models.events import Conversion, Given
    from modellint.project import Project

F = TypeVar("F", bound="Fact")
DEFINED: list[type[Rule[Any]]] = []


class Run(NamedTuple):
    """What a fact is judged for."""

    target: str
    conversion: Conversion | None
    """None for a fact of the script itself."""
    project: Project

    @property
    def real(self) -> bool:
        return self.conversion is None or self.conversion.real

    def given(self, kind: type[Given]) -> Given:
        return self.conversion.given(kind) if self.conversion else kind()


@dataclass
class Report:
    message: str
    """The consequence first, true of the run's target. Messages of several targets are joined sentence by sentence."""
    where: Where | None = None
    """The line to edit; by default the fact's. In an installed package it moves to the user's line that leads there."""
    causes: Sequence[tuple[Where, str] | None] = ()
    """The first related locations."""
    advice: str = ""
    silent: bool = False
    info: bool = False
    possible: bool = False
    """It may break, for a reason that the message states. Never an error."""
    root_only: bool = False
    """It would not arise if the model were a child."""
    dormant: bool = False
    """It is `info` unless the model reaches a real call, or the user asks for the target."""
    origin: Where | None = None
    """Reports of any rule that share it have one cause, and are shown as one finding."""
    conditions: Conditions = ()
    """Assumptions beyond those of the fact, of `where` and of the causes."""
    trail: str = ""
    """Replaces the chain of calls, as in `Net.blocks[0].act`."""
    code: str = ""
    """The rule under whose code and name it is shown, if that is another."""
    is_break: bool = False
    """It counts as a graph break."""
    apart: bool = False
    """Each cause in an installed package gets a finding of its own."""


class Rule(Generic[F]):
    """The docstring of a rule is its page: a summary line, then Why, Example, Use instead and Fix."""

    code: ClassVar[str]
    name: ClassVar[str]
    targets: ClassVar[tuple[str, ...]] = ()
    fact: ClassVar[type[Fact] | tuple[type[Fact], ...]] = ()
    is_local: ClassVar[bool] = False
    """Whether the fault goes away once the tool no longer looks inside the layer that has it."""

    def __init_subclass__(cls) -> None:
        if "code" in vars(cls):
            DEFINED.append(cls)

    def check(self, fact: F, run: Run) -> Report | None:
        """Called for each fact of that type, under each of the rule's targets."""
        return None

    def fix(self, fact: F, run: Run, editor: Editor) -> Fix | None:
        """Called once for each place that is reported. It may also give up by raising `NoFix`."""
        return None
