"""`torch.jit.script`, as a call and as a decorator."""

from modellint.interpreter import Call, Class, Function, Machine, Value, options
from modellint.interpreter.described import alias, handles
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.models.events import EVIDENCE, at_end, convert
from modellint.models.layers import is_layer
from modellint.models.mode import Mode
from modellint.tools.tracing.results import scripted
from modellint.tools.tracing.script_functions import ScriptFunction, is_script_method
from modellint.tools.tracing.wrappers import unwrapped

alias(r"torch\.jit\._script\.script", "torch.jit.script")
EVIDENCE.add("torch.jit.script")


class Scripting(Mode):
    """What a run of the TorchScript compiler leaves for the handler."""

    methods: frozenset[str] | None = None
    """The methods of the root that were compiled."""


@at_end
def _compile_script_modules(vm: Machine) -> None:
    """A `ScriptModule` compiles its `script_method`s as soon as it is built."""
    classes = {one.cls for one in vm.instances if isinstance(one.cls, Class) and is_layer(one)}
    compiled = {cls for cls in classes if SCRIPT_BASE in cls.described and is_script_method(cls.lookup(vm, "forward"))}
    for module in [one for one in vm.instances if one.cls in compiled] if compiled else ():
        frame, vm.frame = vm.frame, module.where.frame
        try:
            convert(vm, "script", module, Call([], {}, module.where.node), SCRIPT_BASE)
        finally:
            vm.frame = frame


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
