"""`DataLoader`, which sends its dataset, `collate_fn` and `worker_init_fn` to each worker that it spawns."""

import ast
from collections.abc import Iterable
from typing import ClassVar

from modellint.interpreter import (
    NONE,
    Call,
    Class,
    Function,
    Instance,
    Items,
    Machine,
    OutOfBudget,
    Raised,
    Seq,
    Value,
    constant,
    options,
    source_method,
    tuple_of,
)
from modellint.interpreter.described import alias, describe_class, each, handles
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch.loaders import Loader
from modellint.models.copies import CopyOptions, reach
from modellint.models.events import EVIDENCE, Conversion, Eager, ScriptFact, at_end
from modellint.models.layers import is_layer
from modellint.models.mode import Mode
from modellint.models.reach import members, reachable
from modellint.syntax.nodes import uses
from modellint.tools.copying import starting
from modellint.tools.copying.catalog import LOADER, Sort
from modellint.tools.copying.facts import Obstacle, Step
from modellint.tools.copying.walk import Walk

_SENT = {"dataset": 0, "collate_fn": 6, "worker_init_fn": 10}
_STARTING = CopyOptions(starting=True)
alias(r"torch\.utils\.data\.(?:dataloader|dataset)\.(\w+)", r"torch.utils.data.\1")
for _name in each("torch.utils.data", "Dataset IterableDataset"):
    describe_class(_name)
EVIDENCE.add(LOADER)


class Unsent(ScriptFact):
    """The loader made at `where` cannot send one of its arguments to a spawned worker."""

    concerns_model: ClassVar[bool] = False
    argument: str
    obstacle: Obstacle
    context: Value | None
    may_have_no_workers: bool
    spawns: str = ""
    """When workers are sure to be spawned. Both this and `forks` are known only when the script has ended."""
    forks: bool = False


class _Sending(Walk):
    def visit(self, value: Value, step: Step) -> None:
        """A spawned worker imports the main module, which leaves out what its guard defines."""
        super().visit(value, step)
        if isinstance(value, (Function, Class)) and _is_under_main_guard(value):
            error = f"AttributeError: Can't get attribute '{value.name}'"
            noun = f'`{value.name}`, which is defined under `if __name__ == "__main__":`'
            self.report(value.where, Sort.CLASS, value, step, noun, error)


def _is_under_main_guard(value: Function | Class) -> bool:
    where = value.where
    if where.frame.function is not None or isinstance(where.node, ast.Lambda) or "." in value.qualname:
        return False
    is_only_one = len(where.piece.source.bindings.get(value.name) or ()) < 2
    tests = [node.test for node in where.enclosing() if isinstance(node, ast.If) and not node.orelse]
    return is_only_one and any(uses(test, "__name__") for test in tests)


def _obstacles(vm: Machine, value: Value, name: str, call: Call) -> list[Obstacle]:
    """Those in a layer are left to the rules about models."""
    conversion = Conversion("pickle", value, vm.where(call.node), "DataLoader", options=_STARTING)
    with vm.sandbox(Mode(), vm.limits.tool_steps) as facts:
        try:
            _Sending(vm, conversion, name).run()
        except (Raised, OutOfBudget):
            return []
    found = [fact for fact in facts if isinstance(fact, Obstacle) and fact.error]
    return [one for one in found if not any(is_layer(link.owner) for link in one.step.chain())]


@handles(LOADER)
def _loader(vm: Machine, call: Call) -> Value:
    loader, workers = Loader(LOADER, call, vm.where(call.node)), call.get(5, "num_workers")
    counts = [constant(one) for one, _ in options(workers)] if workers else [None if call.more else 0]
    if vm.symbolic_run or all(count == 0 for count in counts):
        return loader
    context, is_open = call.get(11, "multiprocessing_context"), not all(counts)
    sent = {name: call.get(position, name) or NONE for name, position in _SENT.items()}
    for name, value in sent.items():
        for obstacle in _obstacles(vm, value, name, call):
            vm.record(Unsent(loader.where, "pickle", name, obstacle, context, is_open))
    if not is_open and starting.spawns(vm, starting.chosen_method(vm, context)):
        held = reachable(tuple_of(vm, *sent.values()), lambda value: _parts(vm, value))
        reach(vm, "pickle", [part for part in held if is_layer(part)], call, "a spawned loader worker", _STARTING)
    return loader


def _parts(vm: Machine, value: Value) -> Iterable[Value]:
    """Up to the outermost layers. An object with its own `__getstate__` may leave them out."""
    if isinstance(value, Instance):
        is_open = not is_layer(value) and not source_method(vm, value, "__getstate__")
        return value.attrs.values() if is_open else ()
    return members(value)


@at_end
def _settle(vm: Machine) -> None:
    """Workers start when the loader is iterated, which may be after a later `set_start_method`."""
    for fact in vm.facts if isinstance(vm.observer, Eager) else ():
        if isinstance(fact, Unsent):
            method = starting.chosen_method(vm, fact.context)
            fact.spawns, fact.forks = starting.spawns(vm, method), starting.forks(vm, method)


@handles("torch.utils.data.random_split")
def _split(vm: Machine, call: Call) -> Value:
    lengths = call.arg(1, "lengths").iterate(vm, call.node, "list")
    subset = Opaque("torch.utils.data.Subset", Call([call.arg(0, "dataset")], {}, call.node), vm.where(call.node))
    return Seq(vm, "list", Items((subset,) * len(lengths.values), lengths.exact))
