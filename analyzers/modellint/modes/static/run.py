"""Run `to-static`.

Options: `entry` is the function that is converted, by default `forward`; `unsaved` says that no `jit.save` is in
sight; `in_eval` that the mode in which the layer will be called is not known.
"""

from modellint.interpreter import FALSE, Dict, Machine, Seq, Value
from modellint.modes.inputs import parameters, root_call
from modellint.modes.runner import runs
from modellint.modes.static.mode import Static
from modellint.semantics.events import Conversion
from modellint.semantics.layers import is_layer, run_with_hooks, set_training
from modellint.semantics.paddle.forms import Form
from modellint.semantics.paddle.specs import example_for, input_form
from modellint.semantics.paddle.static_functions import eager_part, method_of, static_part
from modellint.semantics.tensors import Tensor, tensors_in


@runs("to-static")
def convert_to_static(vm: Machine, conversion: Conversion) -> None:
    model, node = conversion.model, conversion.where.node
    entry, examples = conversion.options.get("entry"), conversion.examples
    if entry is None:
        if not is_layer(model):
            return
        forward = method_of(vm, model, "forward", node)
        entry, static = eager_part(forward), static_part(forward)
        if static is not None and (example := example_for(vm, static.spec, node)):
            examples = [example]
    if conversion.options.get("in_eval") and is_layer(model):
        set_training(vm, model, FALSE)
    call = root_call(vm, entry, examples, conversion.where)
    dynamic = None
    if examples:
        for position, (argument, parameter) in enumerate(zip(call.args, parameters(vm, entry))):
            _copy_forms(examples[0].get(position, parameter.name), argument)
        dynamic = next((t.where for t in tensors_in(examples[0].args) if any(input_form(t).axes or ())), None)
    mode = vm.observer = Static(vm, model, dynamic)
    is_whole = is_layer(model) and "entry" not in conversion.options

    def run() -> Value:
        return run_with_hooks(vm, model, call) if is_whole and is_layer(model) else entry.call(vm, call)

    mode.returned(vm, mode.call_twice(vm, run), node)


def _copy_forms(example: Value | None, argument: Value) -> None:
    if isinstance(argument, Tensor):
        argument.extra = input_form(example) if isinstance(example, Tensor) else Form()
    elif isinstance(argument, Seq) and isinstance(example, Seq):
        for given, part in zip(example.content.values, argument.content.values):
            _copy_forms(given, part)
    elif isinstance(argument, Dict) and isinstance(example, Dict):
        for key, part in argument.table.items():
            _copy_forms(example.table.get(key), part)
