"""Run `to-static`."""

from modellint.interpreter import FALSE, Dict, Instance, Machine, Seq, Value
from modellint.models.events import Conversion
from modellint.models.inputs import parameters, root_call
from modellint.models.layers import is_layer, run_with_hooks, set_training
from modellint.models.tensors import Tensor, meta_of, tensors_in
from modellint.tools.paddle_static.mode import Static
from modellint.tools.paddle_static.options import StaticOptions
from modellint.tools.paddle_static.sizes import opened
from modellint.tools.paddle_static.specs import example_for
from modellint.tools.paddle_static.static_functions import eager_part, method_of, static_part
from modellint.tools.paddle_static.values import KNOWN


def run(vm: Machine, conversion: Conversion) -> None:
    model, node = conversion.model, conversion.where.node
    entry, examples = conversion.given(StaticOptions).entry, conversion.examples
    if conversion.given(StaticOptions).is_off:
        vm.give_up("this conversion, which `enable_to_static(False)` switches off", conversion.where)
        return
    if entry is None:
        if not is_layer(model):
            if isinstance(model, Instance):
                vm.give_up(f"`{model.class_name}`, whose base class is not described", conversion.where)
            return
        forward = method_of(vm, model, "forward", node)
        entry, static = eager_part(forward), static_part(forward)
        if static is not None and (example := example_for(vm, static.spec, node)):
            examples = [example]
    if conversion.given(StaticOptions).in_eval and is_layer(model):
        set_training(vm, model, FALSE)
    call = root_call(vm, entry, examples, conversion.where)
    dynamic = None
    for tensor in tensors_in(call.values()):
        tensor.framework = "paddle"
    if examples:
        for position, (argument, parameter) in enumerate(zip(call.args, parameters(vm, entry))):
            _copy_shapes(examples[0].get(position, parameter.name), argument)
        dynamic = next((t.where for t in tensors_in(examples[0].args) if opened(t.meta.settled()).data_dependent), None)
    mode = vm.observer = Static(vm, model, dynamic, not conversion.given(StaticOptions).unsaved)
    is_whole = is_layer(model) and conversion.given(StaticOptions).entry is None

    def run() -> Value:
        return run_with_hooks(vm, model, call) if is_whole and is_layer(model) else entry.call(vm, call)

    mode.returned(vm, mode.call_twice(vm, run), node)


def _copy_shapes(example: Value | None, argument: Value) -> None:
    if isinstance(argument, Tensor):
        argument.extra, argument.meta = KNOWN, opened(meta_of(example).settled())
        argument.role = "spec" if isinstance(example, Tensor) and example.role == "spec" else argument.role
    elif isinstance(argument, Seq) and isinstance(example, Seq):
        for given, part in zip(example.content.values, argument.content.values):
            _copy_shapes(given, part)
    elif isinstance(argument, Dict) and isinstance(example, Dict):
        for key, part in argument.table.items():
            _copy_shapes(example.table.get(key), part)
