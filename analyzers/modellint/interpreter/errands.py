"""Calls that have nothing to do with a model, and would use up an entry's steps: downloads, logs, data sets.

Such a call is given no layer, builds none, and keeps meeting tests that nothing decides. It is left, with a gap.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter.choice import options
from modellint.interpreter.values import Value
from modellint.interpreter.where import Frame

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


class Abandoned(Exception):
    def __init__(self, frame: Frame) -> None:
        self.frame = frame


class OpenCall(NamedTuple):
    frame: Frame
    forks: int
    instances: int
    """How many of each the evaluation had seen when it began."""


def check(vm: Machine) -> None:
    """Raises for the innermost call that is such an errand. Half an object is of no use, so no constructor is."""
    for frame, forks, instances in reversed(vm.open_calls[1:]):
        if vm.forks - forks > vm.limits.errand_forks and not frame.name.endswith("__init__"):
            held = [*frame.vars.values(), *getattr(frame.receiver, "attrs", {}).values(), *vm.instances[instances:]]
            if any(is_layer(vm, one) for value in held for one, _ in options(value)):
                return
            raise Abandoned(frame)


def is_layer(vm: Machine, value: Value | None) -> bool:
    cls = getattr(value, "cls", None)
    return cls is not None and vm.library.may_share(cls)
