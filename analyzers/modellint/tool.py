"""The record of one downstream tool. It imports nothing, so that a cached run can read it."""

from typing import NamedTuple


class Tool(NamedTuple):
    name: str
    """The target, as users write it."""
    rank: int
    """Its place in every output."""
    operation: str
    """The calls that it stands for."""
    title: str
    """What a message calls it."""
    verb: str
    """What it does to a model, as in "traced at train.py:40"."""
    frameworks: tuple[str, ...] = ("torch",)
    """Whose models it can be tried on when no call of it is in sight."""
    calls: tuple[str, ...] = ()
    """The qualified names that ship a model with it. A call of one that no evaluation comes to is a gap."""
    runner: str = ""
    """`module:function`. It takes the machine and a `Conversion`, and records facts."""
    resorts: str = ""
    """`module:function`. It tries a rule's own fix, and ways to hide the faulty code from the tool."""
    repairer: str = ""
    """`module:function`. It makes a fix in the user's code for a fault that lies in an installed package."""
    headline: bool = False
    """Whether it runs on every model, for the families that are always checked."""
    toolchain: str = ""
    """For a third-party toolchain, a sentence that says what it is. It gets a verdict only where it is used."""
    distribution: str = ""
    """What installs a toolchain, if that is not its name, which is what imports it."""
    verdict: bool = True
    """Whether it is judged for readiness and coverage even when it is not asked for by name."""
    assumed: bool = True
    """Whether that is so for a model that reaches no call of it."""
    ships: bool = True
    """Whether it is a way to deploy a model, which `report` may offer."""
    deprecated: bool = False
    """Whether the newest tested version of its framework says so."""
