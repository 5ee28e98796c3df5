"""Keep an entry's last steps for the calls that build and ship a model.

A script may download, train, validate and plot before it exports. Once a good part of the budget is gone, any other
call gets a limited number. One that needs more is undone and counts as not followed, and its caller goes on.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.limits import EXACT_ADVICE
from modellint.interpreter.values import UNKNOWN, OutOfBudget, Plain, Value, constant
from modellint.interpreter.where import Frame
from modellint.syntax.nodes import dotted, walk

if TYPE_CHECKING:
    from modellint.interpreter.classes import Instance
    from modellint.interpreter.machine import Machine

TOOL_CALLS: set[str] = set()
"""How a call that ships a model is usually written, such as `jit.trace`. A file with one is given all it needs."""
_SMALLEST_SHARE = 300
_REFUNDS = 3
FEW_MODELS = 3
_FEW_LAYERS = 5
SHORT_COUNT = 32
"""In a model, a loop over this many numbers may be one over its layers, and always runs in full."""


@dataclass
class Errand:
    deadline: int
    """The step at which it is left."""
    share: int
    outer: Errand | None
    refunds: int = 0


class Overdue(Exception):
    """The running errand has used its share."""


class Skipped(Unfollowed):
    has_layer: bool = False
    """Whether the call was handed a layer, and so may have changed it."""


def is_layer(vm: Machine, value: Value | None) -> bool:
    cls = getattr(value, "cls", None)
    return cls is not None and vm.library.may_share(cls)


def _calls_tool(frame: Frame) -> bool:
    notes, source = frame.namespace.notes, frame.piece.source
    if "calls a tool" not in notes:
        notes["calls a tool"] = any(
            is_called and f".{chain}".endswith(f".{name}")
            for name in TOOL_CALLS
            if name.partition(".")[0] in source.skeleton  # It only saves parsing.
            for piece in source.index.callers(name.rpartition(".")[2])
            for chain, is_called in piece.references.globals.items()
        )
    return bool(notes["calls a tool"])


def _shipped(vm: Machine) -> int:
    return len(getattr(vm.observer, "conversions", ()))


def _models(vm: Machine, since: int = 0) -> int:
    """How many layers of source classes were built outside any other."""
    built = (one for one in vm.instances[since:] if is_layer(vm, one) and hasattr(one.cls, "mro"))
    return sum(not vm.is_in_model(one.where.frame) for one in built)


def _is_one_more(vm: Machine, frame: Frame) -> bool:
    """Whether this is yet another model of code that ships none, as a test or a benchmark builds."""
    if vm.steps <= vm.limits.errands_after or vm.is_in_model(frame.caller) or _shipped(vm):
        return False
    return _models(vm) > FEW_MODELS and not _calls_tool([*vm.running().callers()][-1].frame)


def _is_aimless(vm: Machine) -> bool:
    """Whether this is code such as a data pipeline, which at most uses a layer or two along the way."""
    if _shipped(vm) or sum(is_layer(vm, one) for one in vm.instances) > _FEW_LAYERS:
        return False
    return not any(_calls_tool(site.frame) for site in (vm.running(), *vm.running().callers()))


def _is_built_here(vm: Machine, one: Instance) -> bool:
    """Whether it is a layer, and not one that another made for itself."""
    sites = takewhile(lambda site: site.frame is not vm.frame, (one.where, *one.where.callers()))
    return is_layer(vm, one) and not any(is_layer(vm, site.frame.receiver) for site in sites)


class Tedious(Exception):
    """The rest of a loop is to run as one of unknown length, over this item."""

    def __init__(self, item: Value) -> None:
        self.item = item


class Rounds:
    """Watches a loop of known length for rounds that lead nowhere: epochs, timing runs, a survey of a model zoo."""

    def __init__(self, vm: Machine, head: ast.expr, values: tuple[Value, ...]) -> None:
        self._vm, self._head, self._values = vm, head, values
        self._steps, self._instances, self._shipped = vm.steps, len(vm.instances), _shipped(vm)

    def check(self) -> None:
        """Before each round. Raises Tedious."""
        vm = self._vm
        spent = vm.steps - self._steps
        if spent <= vm.limits.counting or _shipped(vm) > self._shipped:
            return
        is_inside, made = vm.is_in_model(vm.frame), vm.instances[self._instances :]
        if all(type(constant(value)) is int for value in self._values):
            is_long = len(self._values) > SHORT_COUNT
            if (is_long and not made) if is_inside else not any(_is_built_here(vm, one) for one in made):
                raise Tedious(Plain(int))
        if not is_inside and spent > vm.limits.errands_after and _models(vm, self._instances) > FEW_MODELS:
            what = "the later rounds of this loop, which builds model after model and ships none"
            vm.give_up(what, vm.where(self._head), EXACT_ADVICE)
            raise Tedious(Plain())


def run(vm: Machine, body: Callable[[], Value]) -> Value:
    """Run the function of the current frame. An errand is timed until it calls what matters.

    It may be only one of its own calls that wanders off. So each gets half as much, and one that is left costs nothing.
    """
    frame, steps = vm.frame, vm.steps
    if vm.handover is not None and steps > vm.handover:
        raise _HandedOver
    if steps > vm.aimless:
        if _is_aimless(vm):
            raise OutOfBudget(vm.running())
        vm.aimless = sys.maxsize
    builds_layer = frame.name.endswith(".__init__") and is_layer(vm, frame.receiver)
    if builds_layer and _is_one_more(vm, frame):
        raise OutOfBudget(vm.running())
    if builds_layer or _calls_tool(frame):
        vm.errand = None
        return body()
    outer = vm.errand
    share = outer.share // 2 if outer else vm.limits.errand_steps
    if share < _SMALLEST_SHARE or frame.name.endswith(".__init__") or (outer and outer.deadline <= steps + share):
        return body()
    vm.errand = Errand(steps + share, share, outer)
    vm.checkpoint = min(vm.checkpoint, steps + share)
    mark, instances, facts = vm.heap.mark(), len(vm.instances), len(vm.facts)
    layers = {name: value for name, value in frame.vars.items() if is_layer(vm, value)}
    try:
        return body()
    except Overdue:
        vm.heap.rewind(mark)
        del vm.instances[instances:], vm.facts[facts:]
        above = outer
        while above is not None:
            above.deadline += share * (above.refunds < _REFUNDS)
            above.refunds, above = above.refunds + 1, above.outer
        return _skip(vm, frame, layers)
    finally:
        vm.errand = vm.errand and outer


def _skip(vm: Machine, frame: Frame, layers: dict[str, Value]) -> Value:
    assert frame.function is not None
    what = f"`{frame.name}`, which takes more steps than a call that builds no model gets"
    has_layer = bool(layers) and not vm.is_in_model(frame)
    vm.record(Skipped(frame.function.where.heading(), what, EXACT_ADVICE, frame.caller, has_layer))
    # One that changes a model and hands it back, as `fuse` does, still gives that model.
    returned = {dotted(node.value) for node in walk([frame.function.node]) if isinstance(node, ast.Return)}
    return layers.get(returned.pop(), UNKNOWN) if len(returned) == 1 and has_layer else UNKNOWN


class _HandedOver(Exception):
    pass


def has_own_entry(vm: Machine) -> bool:
    """Whether the function that starts gets nothing that its own entry will not assume, from one that ships nothing."""
    frame, function = vm.frame, vm.frame.function
    if function is None or function.owner or function.closure or vm.symbolic_run or vm.heap.home or not frame.vars:
        return False
    if not all(type(value) is Plain or value is UNKNOWN for value in frame.vars.values()):
        return False
    entry = [*vm.running().callers()][-1].frame
    is_other = entry.namespace is not frame.namespace and vm.world.project.is_editable(function.where.path)
    return entry.piece.kind == "def" and is_other and not _calls_tool(entry)


def hand_over(vm: Machine, body: Callable[[], Value]) -> Value:
    """A long call of such a function is undone, or each of its callers would do all of its work again."""
    frame, errand, called = vm.frame, vm.errand, vm.called - {vm.frame.function}
    mark, instances, facts, shipped = vm.heap.mark(), len(vm.instances), len(vm.facts), _shipped(vm)
    vm.handover = vm.steps + vm.limits.errands_after
    try:
        return body()
    except _HandedOver:
        vm.heap.rewind(mark)
        del vm.instances[instances:], vm.facts[facts:], getattr(vm.observer, "conversions", [])[shipped:]
        vm.called, vm.errand = called, errand
        vm.give_up(f"what `{frame.name}` returns, as it is long and is checked by itself", vm.running(), EXACT_ADVICE)
        return UNKNOWN
    finally:
        vm.handover = None


def is_passed_over(vm: Machine, frame: Frame, started: int, assumed: int) -> bool:
    """Whether the script goes on after this call has raised. Deep in a long one that is more often our imprecision.

    So it does after a long stage, such as training, and after a call that no test led to and no `try` guards.
    """
    if vm.steps < vm.limits.stage or frame.caller is None or frame.call is None or vm.is_in_model(frame):
        return False
    return not (assumed or vm.guarded) or vm.steps - started > vm.limits.stage
