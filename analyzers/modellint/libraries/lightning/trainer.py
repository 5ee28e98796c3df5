"""What `Trainer` does to a model before the first step: it may spawn processes, and its callbacks may copy it."""

from collections.abc import Callable
from contextlib import suppress

from modellint.interpreter import (
    NONE,
    Call,
    Const,
    Instance,
    Machine,
    OneOf,
    OutOfBudget,
    Plain,
    Raised,
    Seq,
    Value,
    constant,
    source_method,
)
from modellint.interpreter.described import describe_class, each
from modellint.interpreter.objects import Opaque
from modellint.libraries.lightning.names import AVERAGING, DDP, TRAINER
from modellint.models.copies import CopyOptions, reach
from modellint.models.events import EVIDENCE, ScriptFact
from modellint.models.layers import method

describe_class(TRAINER)
EVIDENCE.add(TRAINER)


@method(f"{TRAINER}.__init__")
def _trainer(vm: Machine, trainer: Instance, call: Call) -> Value:
    trainer.note(vm, "arguments", call.kwargs)
    return NONE


def _each(vm: Machine, value: Value, work: Callable[[Value], Value]) -> Value:
    return value.each(vm, work) if isinstance(value, OneOf) else work(value)


def _spawns(strategy: Value) -> bool:
    if isinstance(strategy, Opaque) and strategy.name == DDP:
        return constant(strategy.made_by.get(None, "start_method")) in ("spawn", "forkserver")
    return str(constant(strategy)).startswith("ddp_spawn")


def _averages(vm: Machine, callback: Instance | Opaque) -> bool:
    if isinstance(callback, Instance):
        return any(callback.is_a(vm, name) for name in AVERAGING)
    return callback.name in AVERAGING


def _launch(vm: Machine, trainer: Instance, call: Call) -> Value:
    def start(strategy: Value) -> Value:
        if _spawns(strategy):
            reach(vm, "pickle", call.values(), call, "Lightning's spawn strategy", CopyOptions(starting=True))
        return NONE

    _each(vm, trainer.notes.get("arguments", {}).get("strategy", NONE), start)
    return Plain()


method(*each(TRAINER, "validate test predict"))(_launch)


def _make_loaders(vm: Machine, source: Instance, call: Call) -> None:
    """Only for what the loaders are given. Whatever else these hooks do is undone, and is no gap of the model."""
    with vm.sandbox(vm.observer, vm.limits.tool_steps, symbolic=False) as facts, suppress(Raised, OutOfBudget):
        for name, arguments in (("setup", [Const("fit")]), ("train_dataloader", []), ("val_dataloader", [])):
            if source_method(vm, source, name):
                source.invoke(vm, name, [*arguments], call.node)
    vm.facts += [fact for fact in facts if isinstance(fact, ScriptFact) and not fact.concerns_model]


@method(f"{TRAINER}.fit")
def _fit(vm: Machine, trainer: Instance, call: Call) -> Value:
    def set_up(callback: Value) -> Value:
        if isinstance(callback, Seq):
            for one in callback.content.values:
                _each(vm, one, set_up)
        elif isinstance(callback, (Instance, Opaque)) and _averages(vm, callback):
            conditions = vm.conditions
            vm.conditions += tuple(one for one in callback.where.conditions if one not in conditions)
            reach(vm, "deepcopy", [call.arg(0, "model")], call, "Lightning's weight averaging")
            vm.conditions = conditions
        return NONE

    _launch(vm, trainer, call)
    for source in dict.fromkeys(call.values()):
        if isinstance(source, Instance) and source_method(vm, source, "train_dataloader"):
            _make_loaders(vm, source, call)
    return _each(vm, trainer.notes.get("arguments", {}).get("callbacks", NONE), set_up)
