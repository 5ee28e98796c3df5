"""Keep an entry's last steps for the calls that build and ship a model.

A script may download, train, validate and plot before it exports. Once a good part of the budget is gone, any other
call gets a share of what is left. One that needs more is undone and counts as not followed, and its caller goes on.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.limits import EXACT_ADVICE
from modellint.interpreter.values import UNKNOWN, Value
from modellint.interpreter.where import Frame, Where

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

TOOL_CALLS: set[str] = set()
"""How a call that ships a model is usually written, such as `jit.trace(`. A file with one is given all it needs."""
_SHARE = 32


class Overdue(Exception):
    """The running errand has used its share."""


@dataclass(eq=False)
class Skipped(Unfollowed):
    has_layer: bool = False
    """Whether the call was handed a layer, and so may have changed it."""


def is_layer(vm: Machine, value: Value | None) -> bool:
    cls = getattr(value, "cls", None)
    return cls is not None and vm.library.may_share(cls)


def _matters(vm: Machine, frame: Frame) -> bool:
    notes, source = frame.namespace.notes, frame.piece.source
    if "calls a tool" not in notes:
        notes["calls a tool"] = any(call in source.skeleton for call in TOOL_CALLS)
    return bool(notes["calls a tool"]) or (frame.name.endswith(".__init__") and is_layer(vm, frame.receiver))


def run(vm: Machine, body: Callable[[], Value]) -> Value:
    """Run the function of the current frame. Only the outermost errand is timed, until it calls what matters."""
    frame = vm.frame
    if _matters(vm, frame):
        vm.deadline = None
    if vm.deadline is not None or _matters(vm, frame) or frame.name.endswith(".__init__"):
        return body()
    mark, instances, facts = vm.heap.mark(), len(vm.instances), len(vm.facts)
    has_layer = any(is_layer(vm, value) for value in frame.vars.values())
    vm.deadline = vm.steps + max(vm.budget - vm.steps, 0) // _SHARE + 50
    vm.checkpoint = min(vm.checkpoint, vm.deadline)
    try:
        return body()
    except Overdue:
        assert frame.function is not None
        vm.heap.rewind(mark)
        del vm.instances[instances:], vm.facts[facts:]
        what = f"`{frame.name}`, which takes more steps than were left for it"
        vm.record(Skipped(frame.function.where.heading(), what, EXACT_ADVICE, frame.caller, has_layer))
        return UNKNOWN
    finally:
        vm.deadline = None


def is_passed_over(vm: Machine, frame: Frame, started: int, assumed: int) -> bool:
    """Whether the script goes on after this call has raised. Deep in a long one that is more often our imprecision.

    So it does after a long stage, such as training, and after a check whose result is not used.
    """
    if vm.steps < vm.limits.stage or frame.caller is None or frame.call is None or vm.is_in_model(frame):
        return False
    statement = Where(frame.caller, frame.call).statement()
    is_check = isinstance(statement, ast.Expr) and statement.value is frame.call and not assumed and not vm.guarded
    return is_check or vm.steps - started > vm.limits.stage
