"""Which of the gaps that an entry has met so far can affect one model."""

from collections.abc import Hashable, Iterator

from modellint.interpreter import UNRESOLVED, Class, Frame, Instance, Machine, Unfollowed, Value
from modellint.interpreter.errands import Skipped
from modellint.interpreter.facts import Unfinished
from modellint.models.layers import is_layer, layers_of


class Construction:
    """Serves one entry, which may have thousands of gaps and dozens of models."""

    def __init__(self) -> None:
        self._running: dict[Frame | None, frozenset[Instance]] = {None: frozenset()}

    def gaps_of(self, vm: Machine, model: Value) -> list[Unfollowed]:
        """A gap in the code of another model does not count, unless that code goes on to build this one."""
        parts = dict.fromkeys(_with_originals(model))
        makers = self._layers_running(model.where.frame if isinstance(model, Instance) else None)
        distinct: dict[Hashable, Unfollowed] = {}
        for gap in vm.facts:
            if isinstance(gap, Unfollowed):
                where = gap.where
                owners = self._layers_running(where.frame) | self._layers_running(gap.reader)
                if (
                    not owners
                    or not parts.keys().isdisjoint(owners)
                    or (owners <= makers and not isinstance(gap, Unfinished))
                ):
                    distinct[gap if isinstance(gap, Skipped) else (where.node, where.frame.receiver, gap.what)] = gap
        gaps = list(distinct.values())
        for cls in dict.fromkeys(layer.cls for layer in parts):
            if isinstance(cls, Class):
                gaps += cls.gaps
                if UNRESOLVED in cls.mro:
                    gaps.append(Unfollowed(cls.where, f"a base class of `{cls.name}`"))
        return gaps

    def _layers_running(self, frame: Frame | None) -> frozenset[Instance]:
        """The layers whose methods lead to this frame."""
        if frame is not None and frame not in self._running:
            outer = self._layers_running(frame.caller)
            self._running[frame] = outer | {frame.receiver} if is_layer(frame.receiver) else outer
        return self._running[frame]


def _with_originals(model: Value) -> Iterator[Instance]:
    for layer in layers_of(model) if is_layer(model) else [model]:
        part: Value | None = layer
        while isinstance(part, Instance):
            yield part
            part = part.notes.get("copied_from")
