"""`torch.jit.script`, as a call and as a decorator."""

from modellint.interpreter import Call, Function, Machine, Value, options
from modellint.interpreter.described import alias, handles
from modellint.models.events import EVIDENCE, convert
from modellint.models.layers import is_layer
from modellint.models.mode import Mode
from modellint.tools.tracing.results import scripted
from modellint.tools.tracing.script_functions import ScriptFunction
from modellint.tools.tracing.wrappers import unwrapped

alias(r"torch\.jit\._script\.script", "torch.jit.script")
EVIDENCE.add("torch.jit.script")


class Scripting(Mode):
    """What a run of the TorchScript compiler leaves for the handler."""

    methods: frozenset[str] | None = None
    """The methods of the root that were compiled."""


@handles("torch.jit.script")
def _script(vm: Machine, call: Call) -> Value:
    subject = unwrapped(vm, call.arg(0, "obj"), call, "script", "torch.jit.script", rejects=("module", "_orig_mod"))
    conversion = convert(vm, "script", subject, call, "torch.jit.script")
    is_module = all(is_layer(one) for one, _ in options(subject))
    if isinstance(subject, Function):
        return ScriptFunction(subject, conversion.where)
    return (
        scripted(vm, conversion, conversion.mode.methods if isinstance(conversion.mode, Scripting) else None)
        if is_module
        else subject
    )
