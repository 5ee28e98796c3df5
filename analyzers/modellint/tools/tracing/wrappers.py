"""Wrappers that run a model as it is: `DataParallel`, `DistributedDataParallel` and `torch.compile`."""

from __future__ import annotations

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Instance,
    Machine,
    OneOf,
    Value,
)  # fmt: skip
from modellint.interpreter.described import alias, describe_class
from modellint.models.events import ScriptFact
from modellint.models.layers import method

PARALLEL = ("torch.nn.DataParallel", "torch.nn.parallel.DistributedDataParallel")
COMPILED = "torch._dynamo.OptimizedModule"
WRAPPERS = (*PARALLEL, COMPILED)
alias(r"torch\.nn\.parallel\.distributed\.(DistributedDataParallel)", r"torch.nn.parallel.\1")
alias(r"torch\._dynamo\.eval_frame\.OptimizedModule", COMPILED)
describe_class(COMPILED, "torch.nn.Module")
for _name in PARALLEL:
    describe_class(_name, "torch.nn.Module", closed=_name == PARALLEL[0])


class WrapperConverted(ScriptFact):
    """A tool that rejects a wrapper is given one."""

    wrapper: Instance
    attribute: str
    tool: str


@method(*[f"{name}.__init__" for name in PARALLEL])
def _wrap(vm: Machine, wrapper: Instance, call: Call) -> Value:
    wrapper.store(vm, "module", call.arg(0, "module"), call.node)
    return NONE


@method(*[f"{name}.forward" for name in PARALLEL])
def _run_wrapped(vm: Machine, wrapper: Instance, call: Call) -> Value:
    return vm.attribute(wrapper, "module", call.node).call(vm, call)


def held_as(value: Value) -> str:
    """The attribute under which this holds its model, if it is one of torch's own wrappers."""
    name = value.cls.name if isinstance(value, Instance) else ""
    return "_orig_mod" if name == COMPILED else "module" if name in PARALLEL else ""


def unwrapped(vm: Machine, model: Value, call: Call, target: str, tool: str, rejects: tuple[str, ...] = ()) -> Value:
    """The model inside any wrappers. `rejects` names those that make this tool fail, by class or as `held_as` does."""
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: unwrapped(vm, one, call, target, tool, rejects))
    while isinstance(model, Instance) and (name := held_as(model)):
        if name in rejects or model.cls.name in rejects:
            vm.record(WrapperConverted(vm.where(call.node_of(0, "model", "root")), target, model, name, tool))
            rejects = ()
        model = model.attrs.get(name, UNKNOWN)
    return model
