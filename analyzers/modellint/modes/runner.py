"""Run one tool on one model, and leave the evaluation as it was."""

from collections.abc import Callable

from modellint.interpreter import Machine, OutOfBudget, Raised, Unfollowed
from modellint.semantics.events import Conversion
from modellint.semantics.mode import Mode

Runner = Callable[[Machine, Conversion], None]
RUNNERS: dict[str, Runner] = {}
INSPECTORS: dict[str, list[Runner]] = {}
BUDGET = 30_000


def runs(*targets: str) -> Callable[[Runner], Runner]:
    """A runner sets `vm.observer` to its mode, if it has one, and records facts with `vm.record`."""

    def register(runner: Runner) -> Runner:
        RUNNERS.update(dict.fromkeys(targets, runner))
        return runner

    return register


def inspects(*targets: str) -> Callable[[Runner], Runner]:
    """An inspector adds facts to a run. It is called after the runner, on the model as the tool received it."""

    def register(inspector: Runner) -> Runner:
        for target in targets:
            INSPECTORS.setdefault(target, []).append(inspector)
        return inspector

    return register


def run(vm: Machine, conversion: Conversion) -> None:
    if conversion.target in RUNNERS:
        conversion.mode = _isolated(vm, conversion, RUNNERS[conversion.target])
    for inspector in INSPECTORS.get(conversion.target, ()):
        _isolated(vm, conversion, inspector)


def _isolated(vm: Machine, conversion: Conversion, runner: Runner) -> Mode | None:
    saved = vm.facts, vm.observer, vm.frame, vm.conditions, vm.scopes, vm.summaries.results, vm.guarded, vm.depth
    steps_left, instances, mark = vm.budget - vm.steps, len(vm.instances), vm.heap.mark()
    vm.facts, vm.observer, vm.frame, vm.summaries.results = conversion.facts, Mode(), conversion.where.frame, {}
    vm.symbolic_run, vm.guarded, detours, vm.detours = True, 0, vm.detours, 0
    vm.allow(BUDGET)
    try:
        runner(vm, conversion)
    except Raised as error:
        vm.record(Unfollowed(error.where or conversion.where, f"the code after a {error.name} that seems certain"))
    except OutOfBudget:
        vm.record(Unfollowed(conversion.where, f"the rest of the model, after {BUDGET:,} steps"))
    finally:
        mode = vm.observer
        vm.facts, vm.observer, vm.frame, vm.conditions, vm.scopes, vm.summaries.results, vm.guarded, vm.depth = saved
        vm.symbolic_run, vm.detours = False, detours
        vm.heap.rewind(mark)
        del vm.instances[instances:]
        vm.allow(steps_left)
    return mode if isinstance(mode, Mode) else None
