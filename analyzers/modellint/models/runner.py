"""Run one tool on one model, and leave the evaluation as it was."""

import pkgutil
from collections.abc import Callable

from modellint.interpreter import Instance, Machine, OutOfBudget, Raised, source_method
from modellint.models.events import Conversion
from modellint.models.mode import Mode
from modellint.tool import Tool

Runner = Callable[[Machine, Conversion], None]
"""It sets `vm.observer` to its mode, if it has one, and records facts with `vm.record`."""
INSPECTORS: dict[str, list[Runner]] = {}


def inspects(*targets: str) -> Callable[[Runner], Runner]:
    """An inspector adds facts to a run. It is called after the runner, on the model as the tool received it."""

    def register(inspector: Runner) -> Runner:
        for target in targets:
            INSPECTORS.setdefault(target, []).append(inspector)
        return inspector

    return register


def run(vm: Machine, conversion: Conversion, tool: Tool) -> None:
    if tool.runner:
        conversion.mode = _isolated(vm, conversion, pkgutil.resolve_name(tool.runner))
    for inspector in [one for target in conversion.targets for one in INSPECTORS.get(target, ())]:
        _isolated(vm, conversion, inspector)


def _isolated(vm: Machine, conversion: Conversion, runner: Runner) -> Mode | None:
    with vm.sandbox(Mode(), vm.limits.facade_steps if _is_facade(vm, conversion) else vm.limits.tool_steps):
        vm.facts, vm.frame = conversion.facts, conversion.where.frame
        try:
            runner(vm, conversion)
        except (Raised, OutOfBudget) as error:
            vm.stopped(error, conversion.where)
        return vm.observer if isinstance(vm.observer, Mode) else None


def _is_facade(vm: Machine, conversion: Conversion) -> bool:
    """A layer with a `__call__` and no `forward` mostly drives a whole pipeline, from reading files to plotting."""
    model = conversion.model
    if conversion.real or conversion.examples or not isinstance(model, Instance):
        return False
    return source_method(vm, model, "forward") is None and source_method(vm, model, "__call__") is not None
