"""Eager-mode quantization, whose steps deep-copy the model unless told to work in place."""

from modellint.interpreter import Call, Machine, Value, constant
from modellint.interpreter.described import alias, handles
from modellint.models.copies import deep_copy
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer
from modellint.models.marks import mark_uncopyable, unmark
from modellint.tools.copying.catalog import local

PACKAGE = "torch.ao.quantization"
_INPLACE_POSITION = {
    "prepare": 1, "prepare_qat": 2, "convert": 2, "quantize_dynamic": 4, "quantize": 4, "quantize_qat": 3,
    "fuse_modules": 2, "fuse_modules_qat": 2,
}  # fmt: skip
alias(rf"torch\.ao\.quantization\.(?:quantize|fuse_modules)\.({'|'.join(_INPLACE_POSITION)})", rf"{PACKAGE}.\1")


def _step(name: str, position: int) -> None:
    @handles(f"{PACKAGE}.{name}")
    def step(vm: Machine, call: Call) -> Value:
        model, inplace = call.arg(0, "model", "module"), call.get(position, "inplace")
        if inplace is None or constant(inplace) is False:
            model = deep_copy(vm, model, call, name)
        if is_layer(model) and name.startswith("prepare") and "qconfig" in model.attrs:
            mark_uncopyable(
                vm,
                model,
                call.node,
                key="qconfig",
                what=f"a model that `{name}` has given observers",
                pickle=local("_add_module_to_qconfig_obs_ctr.<locals>.get_factory_kwargs_based_on_module_device"),
                advice="save `state_dict()` and load it into a freshly prepared model, or save after `convert`",
            )
        elif is_layer(model) and name == "convert":
            unmark(vm, model, "qconfig")
        return model

    EVIDENCE.add(f"{PACKAGE}.{name}")


for _name, _position in _INPLACE_POSITION.items():
    _step(_name, _position)
