"""The wrapper that `torch.compile` returns puts `_orig_mod.` before every key of the model's state."""

from modellint.interpreter import NONE, Call, Instance, Machine, Value, Where, constant
from modellint.interpreter.described import handles
from modellint.models.events import ScriptFact
from modellint.models.layers import descendants, method
from modellint.models.weights import Weights, on_load
from modellint.tools.tracing.wrappers import held_as


class PrefixMismatch(ScriptFact):
    """A state that was taken at `where` is loaded into a model that is wrapped otherwise."""

    loaded: Where
    compiled: Instance
    from_wrapper: bool
    is_strict: bool


def _wrappers(model: Instance) -> list[Instance]:
    return [layer for layer in descendants(model) if held_as(layer) == "_orig_mod"]


@method("torch.nn.Module.state_dict")
def _state_dict(vm: Machine, layer: Instance, call: Call) -> Value:
    return Weights(vm.where(call.node), _wrappers(layer))


@on_load
def _compare_prefixes(vm: Machine, layer: Instance, call: Call) -> None:
    weights = call.arg(0, "state_dict")
    if isinstance(weights, Weights) and not weights.is_edited and not vm.symbolic_run:
        theirs, mine = weights.wrappers, _wrappers(layer)
        if bool(theirs) != bool(mine):
            compiled, is_strict = (theirs or mine)[0], bool(constant(call.get(1, "strict"), True))
            vm.record(PrefixMismatch(weights.where, "compile", vm.where(call.node), compiled, bool(theirs), is_strict))


@handles("torch.nn.modules.utils.consume_prefix_in_state_dict_if_present")
def _consume_prefix(vm: Machine, call: Call) -> Value:
    call.arg(0, "state_dict").iterate(vm, call.node, "for")
    return NONE
