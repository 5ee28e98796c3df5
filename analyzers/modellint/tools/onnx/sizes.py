"""What the default exporter makes of a guard on a dynamic size.

It turns each guard into an assert, and then removes all asserts. So only a size that is fixed can stop it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from modellint.interpreter import Fact, Unfollowed
from modellint.shapes import Size
from modellint.shapes.predicates import holds_for
from modellint.tools.export import guards
from modellint.tools.export.facts import Guard, SizeFixed
from modellint.tools.onnx.facts import AxisRefused, SizeBranch, StaticFile
from modellint.tools.tracing.dynamic import Dynamic, DynamicAxis, Freedom
from modellint.tools.tracing.traced_values import is_check, only_reports, whole_test

_NEED_THE_SIZE = ("view", "reshape", "cat", "concat", "stack", "unbind")
"""Other operators ask whether a size is 1 only to take a short cut, and the exporter answers that it is not."""
RECURRENT = ("torch.nn.LSTM", "torch.nn.GRU")
"""The exporter gets these past the capture, and still writes the example's length into the file."""


def as_exported(dynamic: Dynamic) -> Dynamic:
    """A string stands for `Dim.DYNAMIC`."""
    axes = [
        replace(one, dim=replace(one.dim, freedom=Freedom.DYNAMIC)) if one.dim.name and _is_auto(one) else one
        for one in dynamic.axes
    ]
    return replace(dynamic, axes=tuple(axes), smallest=1)


def _is_auto(declared: DynamicAxis) -> bool:
    return declared.dim.freedom is Freedom.AUTO


def judge(every: Sequence[Guard], sizes: dict[DynamicAxis, Size]) -> Iterator[Fact]:
    lost: set[DynamicAxis] = set()
    for fact in guards.judge(every, sizes):
        if not isinstance(fact, SizeFixed):
            continue
        lost.update(fact.axes)
        guard = fact.guard
        binding = [one for one in fact.axes if one.dim.freedom is Freedom.DYNAMIC and one.size != 1]
        declared = (binding or fact.axes)[0]
        is_short_cut = declared.size == 1 and "." in guard.why and guard.why.rpartition(".")[2] not in _NEED_THE_SIZE
        if is_short_cut or (declared.size == 1 and is_check(guard.where)):
            yield Unfollowed(guard.where, "what becomes of the dynamic sizes from here on")
        else:
            yield (AxisRefused if binding and guard.why not in RECURRENT else StaticFile)(guard.where, guard, declared)
    for guard in every:
        if guard.why == "branch" and not is_check(guard.where) and not only_reports(guard.where):
            yield from _other_way(guard, lost)


def _other_way(guard: Guard, lost: set[DynamicAxis]) -> Iterator[SizeBranch]:
    for symbol in sorted(guard.test.symbols, key=lambda symbol: symbol.order):
        declared = guards.axis_of(symbol)
        others = [n for n in guards.candidates(symbol, [guard.test]) if holds_for(guard.test, {symbol: n}) is False]
        if declared is not None and declared not in lost and others:
            size = next((n for n in others if n != 1), 1) * declared.dim.scale + declared.dim.offset
            yield SizeBranch(whole_test(guard.where), declared, size)
            return
