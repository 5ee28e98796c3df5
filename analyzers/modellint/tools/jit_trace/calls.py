"""`torch.jit.trace`, and what optimises its result."""

from functools import partial

from modellint.interpreter import TRUE, UNKNOWN, Bound, Call, Const, Dict, Function, Machine, OneOf, Value, constant
from modellint.interpreter.described import alias, each, handles
from modellint.models.events import EVIDENCE, convert, example
from modellint.models.layers import is_layer, training_flag
from modellint.tools.jit_trace.facts import BadFreeze
from modellint.tools.jit_trace.mode import SCRIPTED_IF_TRACING
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.functions import note_called_layers, rejects_method
from modellint.tools.tracing.rehearsal import usage_of
from modellint.tools.tracing.results import SCRIPT, Converted, is_plain_module, with_all_state
from modellint.tools.tracing.wrappers import COMPILED, unwrapped

_TRACING = frozenset({"torch.jit.is_tracing", "torch._C._get_tracing_state"})
EVIDENCE.update(each("torch.jit", "trace trace_module"))
alias(r"torch\.jit\._trace\.(trace|trace_module)", r"torch.jit.\1")


@handles(*each("torch.jit", "script_if_tracing _script_if_tracing"))
def _script_if_tracing(vm: Machine, call: Call) -> Value:
    if isinstance(function := call.arg(0), Function):
        function.set_attribute(vm, SCRIPTED_IF_TRACING, TRUE, call.node)
    return function


def _trace(vm: Machine, model: Value, call: Call, tool: str, inputs: dict[str, Call], strict: Value | None) -> Value:
    """`inputs` has an example for each method to trace."""
    model = unwrapped(vm, model, call, "trace", tool, rejects=(COMPILED,))
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: _trace(vm, one, call, tool, inputs, strict))
    if isinstance(model, Bound) and is_layer(model.receiver) and model.function == model.receiver.lookup(vm, "forward"):
        model = model.receiver
    if rejects_method(vm, model, call, "trace", tool) or not inputs:
        return UNKNOWN
    is_strict = constant(strict or Const(True), False)
    conversions = [
        convert(vm, "trace", model, call, tool, [given], options=CaptureOptions(strict=is_strict, method=name))
        for name, given in inputs.items()
    ]
    name, given = next(iter(inputs.items()))
    callee = vm.attribute(model, name, call.node) if is_layer(model) and name != "forward" else model
    usage = usage_of(vm, callee, call.node, given, guards=_TRACING)
    if not is_layer(model):
        note_called_layers(vm, conversions[0], usage)
    result = with_all_state(vm, conversions[0], usage)
    if result.methods is not None:
        result.methods = tuple(inputs)
    return result


@handles("torch.jit.trace")
def _jit_trace(vm: Machine, call: Call) -> Value:
    given = example(call.get(1, "example_inputs"), call, call.get(None, "example_kwarg_inputs"))
    return _trace(vm, call.arg(0, "func"), call, "torch.jit.trace", {"forward": given}, call.get(6, "strict"))


@handles("torch.jit.trace_module")
def _trace_module(vm: Machine, call: Call) -> Value:
    inputs = call.arg(1, "inputs")
    table = inputs.table if isinstance(inputs, Dict) and inputs.exact else {}
    examples = {str(name): example(value, call) for name, value in table.items()}
    return _trace(vm, call.arg(0, "mod"), call, "torch.jit.trace_module", examples, call.get(6, "strict"))


def _optimise(vm: Machine, call: Call, name: str) -> Value:
    """What these keep depends on their options, so nothing is claimed to be missing."""
    where, module = vm.where(call.node), call.arg(0, "mod", "script_module")
    if is_plain_module(vm, module):
        message = f"`{name}` raises: it needs a scripted or traced module, and this is a plain one."
        vm.facts += [BadFreeze(where, target, message, "trace or script it first") for target in ("script", "trace")]
    if not isinstance(module, Converted):
        return UNKNOWN
    if name == "freeze" and module.is_a(vm, SCRIPT) and constant(training_flag(module)) is True:
        message = "`freeze` raises: the module is in training mode."
        advice = "call `.eval()` on the model before converting it"
        vm.record(BadFreeze(where, module.conversion.target, message, advice, [(module.where, "converted here")]))
    result = module.successor(vm)
    result.methods, result.exact = None, False
    return result


for _name in (*each("torch.jit", "freeze optimize_for_inference"), "torch.utils.mobile_optimizer.optimize_for_mobile"):
    handles(_name)(partial(_optimise, name=_name.rpartition(".")[2]))
