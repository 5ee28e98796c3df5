"""Which of the gaps that an entry has met so far can affect one model."""

from collections.abc import Iterator

from modellint.interpreter import UNRESOLVED, Class, Frame, Instance, Machine, Unfollowed, Value
from modellint.interpreter.facts import Unfinished
from modellint.models.layers import descendants, is_layer


def gaps_of(vm: Machine, model: Value) -> list[Unfollowed]:
    """A gap in the code of another model does not count, unless that code goes on to build this one."""
    parts = dict.fromkeys(_with_originals(model))
    makers = _layers_running(model.where.frame) if isinstance(model, Instance) else set()
    gaps = []
    for gap in vm.facts:
        if isinstance(gap, Unfollowed):
            owners = _layers_running(gap.where.frame) | _layers_running(gap.reader)
            if (
                not owners
                or not parts.keys().isdisjoint(owners)
                or (owners <= makers and not isinstance(gap, Unfinished))
            ):
                gaps.append(gap)
    for cls in dict.fromkeys(layer.cls for layer in parts):
        if isinstance(cls, Class):
            gaps += cls.gaps
            if UNRESOLVED in cls.mro:
                gaps.append(Unfollowed(cls.where, f"a base class of `{cls.name}`"))
    return gaps


def _with_originals(model: Value) -> Iterator[Instance]:
    for layer in descendants(model) if is_layer(model) else [model]:
        part: Value | None = layer
        while isinstance(part, Instance):
            yield part
            part = part.notes.get("copied_from")


def _layers_running(frame: Frame | None) -> set[Instance]:
    """The layers whose methods lead to this frame."""
    found = set()
    while frame is not None:
        if is_layer(frame.receiver):
            found.add(frame.receiver)
        frame = frame.caller
    return found
