"""What the walk finds, and the way from the model to it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from modellint.interpreter import ANY, Class, Conditions, Fact, Instance, Value, Where
from modellint.tools.copying.catalog import Renewal, Sort


class Step(NamedTuple):
    """One link in the chain of references from the root."""

    parent: Step | None
    label: str
    """`.name`, `[0]`, or nothing for a link that code does not spell."""
    owner: Instance | None = None
    """The object whose attribute or hook this is."""
    store: Where | None = None
    conditions: Conditions = ()
    is_hook: bool = False
    restored: bool = False
    """Whether the user's own `__deepcopy__` or `__setstate__` decides what a copy gets here."""

    def chain(self) -> Iterator[Step]:
        """Innermost first."""
        step: Step | None = self
        while step is not None:
            yield step
            step = step.parent

    @property
    def attribute(self) -> str:
        return self.label.removeprefix(".") if self.owner is not None and not self.is_hook else ""

    def holder(self) -> Step | None:
        """The innermost attribute of a class written in source, or failing that of any object."""
        owned = [step for step in self.chain() if step.owner is not None]
        in_source = (step for step in owned if step.is_hook or (step.owner and isinstance(step.owner.cls, Class)))
        return next(in_source, owned[-1] if owned else None)

    def path(self) -> str:
        labels = reversed([step.label for step in self.chain()])
        return "".join(f"[{label[1:]}]" if label[1:].isdigit() else label for label in labels).replace(ANY, "*")


class Obstacle(Fact):
    """`where` is where the value was made."""

    sort: Sort
    value: Value
    step: Step
    noun: str
    error: str
    """The exception. Empty when there is none and the result is wrong."""
    both: bool = False
    """Whether it stops both pickling and deep copies."""
    on_load: bool = False
    """Whether writing the pickle works, and reading it back does not."""
    detail: str = ""
    cause: Where | None = None
    """The line that explains it, such as the one where a closure reads the model."""
    mild: bool = False
    """It does no harm as the code stands."""
    guessed: bool = False
    """It is known by its spelling only, since the value it comes from is not."""
    renewal: Renewal = Renewal.NEVER
