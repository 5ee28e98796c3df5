"""`Accelerator.prepare` gives back what it is given, and compiles the models if it has a Dynamo backend."""

from modellint.interpreter import NONE, Call, Instance, Machine, Value, constant, tuple_of
from modellint.interpreter.described import alias, handles
from modellint.libraries.entry_points.rows import keeps_arguments, stand_in
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer, method

ACCELERATOR, PLUGIN = "accelerate.Accelerator", "accelerate.utils.TorchDynamoPlugin"
alias(r"accelerate\.accelerator\.Accelerator", ACCELERATOR)
alias(r"accelerate\.utils\.dataclasses\.TorchDynamoPlugin", PLUGIN)
keeps_arguments(ACCELERATOR, "*, dynamo_backend=None, dynamo_plugin=None")
keeps_arguments(PLUGIN, "backend=None, mode=None, fullgraph=False, dynamic=None, *, use_regional_compilation=False")
EVIDENCE.add(PLUGIN)


def _prepared(vm: Machine, accelerator: Instance, value: Value, call: Call) -> Value:
    plugin = accelerator.attrs.get("dynamo_plugin")
    given = plugin.attrs if isinstance(plugin, Instance) else {"backend": accelerator.attrs.get("dynamo_backend", NONE)}
    backend = constant(given.get("backend"), "no") or "no"
    if not is_layer(value) or str(backend).lower() == "no" or constant(given.get("use_regional_compilation")):
        return value
    keywords: dict[str, Value] = {name: given[name] for name in ("fullgraph", "dynamic") if name in given}
    return vm.library.named(vm, "torch.compile", None).call(vm, Call([value], keywords, stand_in(call.node)))


@method(f"{ACCELERATOR}.prepare")
def _prepare(vm: Machine, accelerator: Instance, call: Call) -> Value:
    results = [_prepared(vm, accelerator, value, call) for value in call.args]
    return call.rest or (results[0] if len(results) == 1 else tuple_of(vm, *results))


method(f"{ACCELERATOR}.prepare_model")(lambda vm, one, call: _prepared(vm, one, call.arg(0, "model"), call))
handles(f"{ACCELERATOR}.unwrap_model")(lambda vm, call: call.arg(1, "model"))
