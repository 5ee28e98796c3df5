"""`save_hyperparameters`, which keeps the constructor's arguments in `hparams` and takes a deep copy of them."""

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Dict,
    External,
    Frame,
    Instance,
    Machine,
    Plain,
    Value,
    constant,
)
from modellint.interpreter.described import describe_class, each, handles, returns
from modellint.interpreter.objects import payload, python_or
from modellint.libraries.lightning.names import DATA_MODULE, MODULE
from modellint.models.copies import reach
from modellint.models.layers import method

ATTRIBUTES = "lightning.AttributeDict"
describe_class(ATTRIBUTES, "builtins.dict")
returns(lambda: NONE, *each(MODULE, "log log_dict"))


@method(f"{ATTRIBUTES}.__getattr__")
def _entry(vm: Machine, table: Instance, call: Call) -> Value:
    entries = table.payload.table if isinstance(table.payload, Dict) else {}
    return entries.get(constant(call.arg(0))) or Plain()


@handles(f"{MODULE}.hparams", f"{DATA_MODULE}.hparams", is_property=True)
def _hparams(vm: Machine, call: Call) -> Value:
    return owner.attrs.get("_hparams", UNKNOWN) if isinstance(owner := call.arg(0), Instance) else UNKNOWN


def _constructor_arguments(frame: Frame | None, owner: Instance) -> dict[object, Value]:
    """As they are now, in each `__init__` that is running. A subclass's value wins."""
    found: dict[object, Value] = {}
    while frame is not None and frame.receiver is owner and frame.function is not None:
        if frame.function.name == "__init__":
            signature = frame.function.node.args
            names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)]
            found |= {name: frame.vars[name] for name in names[1:] if name in frame.vars}
            rest = frame.vars.get(signature.kwarg.arg) if signature.kwarg else None
            found |= rest.table if isinstance(rest, Dict) else {}
        frame = frame.caller
    return found


@method(f"{MODULE}.save_hyperparameters", f"{DATA_MODULE}.save_hyperparameters")
def _save(vm: Machine, owner: Instance, call: Call) -> Value:
    ignored = python_or(call.get(None, "ignore") or NONE, UNKNOWN) or ()
    if ignored is UNKNOWN or call.rest or call.more:
        return NONE
    names = [constant(argument) for argument in call.args]
    found = _constructor_arguments(vm.frame, owner)
    if not all(isinstance(name, str) for name in names):
        whole = payload(call.args[0])
        if not isinstance(whole, Dict):
            owner.store(vm, "_hparams", whole, call.node)
            return NONE
        found, names = dict(whole.table), []
    earlier = payload(owner.attrs.get("_hparams", NONE))
    found = {name: value for name, value in found.items() if not names or name in names or name == ANY}
    found = {**(earlier.table if isinstance(earlier, Dict) else {}), **found}
    ignored = [ignored] if isinstance(ignored, str) else ignored
    table = Instance(vm, External(ATTRIBUTES), call.node)
    table.payload = Dict(vm, {name: value for name, value in found.items() if name not in ignored}, call.node)
    owner.store(vm, "_hparams", table, call.node)
    reach(vm, "deepcopy", [table], call, "save_hyperparameters")
    return NONE
