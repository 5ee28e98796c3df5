"""What compiling with TorchScript finds."""

from dataclasses import field
from typing import NamedTuple

from modellint.interpreter import Fact, Instance, Value, Where


class Flag(NamedTuple):
    """A bool attribute that switches a branch off, which TorchScript compiles all the same."""

    owner: Instance
    name: str
    test: Where


class Rejected(Fact):
    """Something that TorchScript refuses. The rule that lists its `reason` words it."""

    reason: str
    words: dict[str, str] = field(default_factory=dict)
    """The names and types that a message needs."""
    causes: dict[str, Where] = field(default_factory=dict)
    """Other places that matter, by their role, such as `stored` or `used`."""
    subject: Value | None = None
    owner: Instance | None = None
    """The module whose method was being compiled."""
    flag: Flag | None = None
