"""Class methods that build a model again from what was saved with its weights."""

from modellint.interpreter import FALSE, UNKNOWN, Call, Class, Dict, Machine, Value, source_method
from modellint.interpreter.described import CLASS_METHODS, handles
from modellint.interpreter.python.documents import load
from modellint.libraries.transformers.bases import saved_config
from modellint.models.layers import is_layer, set_training

FROM_CHECKPOINT = "lightning.LightningModule.load_from_checkpoint"
FROM_HUB = "huggingface_hub.PyTorchModelHubMixin.from_pretrained"
CLASS_METHODS.update((FROM_CHECKPOINT, FROM_HUB))


def _rebuild(vm: Machine, call: Call, saved: Value | None) -> Value:
    """With the saved arguments that the constructor takes. Where they are not in sight, each is open."""
    if not isinstance(cls := call.arg(0), Class):
        return UNKNOWN
    constructor = source_method(vm, cls, "__init__")
    given = {str(key): value for key, value in saved.table.items()} if isinstance(saved, Dict) else {}
    own = constructor.node.args if constructor else None
    taken = {one.arg for one in (*own.args, *own.kwonlyargs)} if own else set()
    keywords = {name: value for name, value in (given | call.kwargs).items() if name in taken}
    return cls.call(vm, Call([], keywords, call.node, more=not isinstance(saved, Dict)))


@handles(FROM_CHECKPOINT)
def _from_checkpoint(vm: Machine, call: Call) -> Value:
    file = call.get(3, "hparams_file")
    return _rebuild(vm, call, file and load(vm, file, "yaml", call.node, lambda one: one.value(vm)))


@handles(FROM_HUB)
def _from_hub(vm: Machine, call: Call) -> Value:
    model = _rebuild(vm, call, saved_config(vm, call.arg(1, "pretrained_model_name_or_path"), call.node))
    if is_layer(model):
        set_training(vm, model, FALSE)
    return model
