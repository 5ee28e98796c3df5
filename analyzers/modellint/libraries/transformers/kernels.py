"""With the `kernels` package installed, transformers' kernel decorators make a layer of a plain function."""

from modellint.interpreter import Call, External, Function, Machine, Plain, Value
from modellint.interpreter.described import each, handles, returns

DECORATORS = each("transformers", "use_kernel_forward_from_hub use_kernel_func_from_hub")
_DECORATE = "modellint.kernel_layer"
_MARK = "kernel_layer_name"

returns(lambda: External(_DECORATE), *DECORATORS)


@handles(_DECORATE)
def _decorate(vm: Machine, call: Call) -> Value:
    """The layer has no state and only calls the function, so the function stands for it."""
    subject = call.arg(0)
    if isinstance(subject, Function) and vm.world.project.version("kernels"):
        subject.attrs[_MARK] = Plain(str)
    return subject


def is_kernel_layer(function: Function) -> bool:
    return _MARK in function.attrs
