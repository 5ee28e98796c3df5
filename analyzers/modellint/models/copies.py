"""How a call hands the models in its arguments to `pickle` or `deepcopy`."""

from dataclasses import dataclass
from typing import Any

from modellint.interpreter import Bound, Call, Dict, Instance, Machine, OneOf, Partial, Seq, Value, options
from modellint.interpreter.objects import payload
from modellint.models.clone import clone
from modellint.models.events import Conversion, Options, convert
from modellint.models.layers import is_layer


@dataclass(frozen=True)
class CopyOptions(Options):
    protocol: Any = None
    by_value: bool = False
    """Whether the pickler writes functions and classes out, as dill does."""
    keeps_resources: bool = True
    """Whether such a pickler writes locks and the like out too. cloudpickle does so only for text files."""
    memo: bool = False
    """Whether `deepcopy` is told to share some objects."""
    starting: bool = False
    """Whether the value goes to a process that is being started."""
    between_processes: bool = False


def models_in(value: Value, known: dict[int, list[Value]] | None = None) -> list[Value]:
    """The outermost layers in a value. An object that holds one stands for it, since it may leave it out."""
    known = {} if known is None else known
    if id(value) not in known:
        known[id(value)] = []
        if all(is_layer(option) for option, _ in options(value)):
            known[id(value)] = [value]
        elif isinstance(value, Instance) and value.payload is None:
            known[id(value)] = [value] if any(models_in(part, known) for part in value.attrs.values()) else []
        else:
            found = (model for part in _parts(payload(value)) for model in models_in(part, known))
            known[id(value)] = list(dict.fromkeys(found))
    return known[id(value)]


def _parts(value: Value) -> list[Value]:
    if isinstance(value, Seq):
        return list(value.content.values)
    if isinstance(value, Dict):
        return list(value.table.values())
    if isinstance(value, OneOf):
        return [option for option, _ in value.options]
    if isinstance(value, Bound):
        return [value.receiver]
    return [value.function, *value.args, *value.kwargs.values()] if type(value) is Partial else []


def reach(
    vm: Machine, target: str, values: list[Value], call: Call, tool: str, options: CopyOptions | None = None
) -> list[Conversion]:
    """Every model among these values is handed to `pickle` or to `deepcopy`."""
    models = dict.fromkeys(model for value in values for model in models_in(value))
    return [convert(vm, target, model, call, tool, options=options) for model in models]


def deep_copy(vm: Machine, value: Value, call: Call, tool: str, options: CopyOptions | None = None) -> Value:
    reach(vm, "deepcopy", [value], call, tool, options)
    return clone(vm, value)
