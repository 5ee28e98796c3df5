"""The functions and layers of einops."""

from modellint.interpreter import Call, Instance, Machine, Plain, Value, tuple_of
from modellint.interpreter.described import FAMILIES, PACKAGES, alias, each, handles
from modellint.models.layers import method
from modellint.models.stock_layers import describe_layers, stock_result
from modellint.models.tensors import Kind, Use, mode_of, result_of_call, tensors_in

PACKAGES.update(("einops", "einx"))
alias(r"einops\.(?:einops|packing)\.(\w+)", r"einops.\1")
EINOPS_LAYERS = each("einops.layers.torch", "Rearrange Reduce EinMix")
describe_layers(EINOPS_LAYERS, "pattern", "torch.nn.Module")


def _einops(vm: Machine, name: str, call: Call) -> Value:
    """einops picks a backend by the type of its first tensor. Sizes given by keyword do not matter."""
    first = next(tensors_in(call.args), None)
    result = result_of_call(vm, call)
    if first is not None or any(value.symbolic() for value in call.args):
        mode_of(vm).use(vm, Use.EINOPS, first or result, call.node, name)
    if name == "einops.pack":
        return tuple_of(vm, result, Plain(list))
    if name == "einops.unpack":
        result.kind = Kind.PARTS
    return Plain(dict) if name == "einops.parse_shape" else result


FAMILIES.update(einops=_einops, einx=_einops)
handles("einops._torch_specific.allow_ops_in_compiled_graph")(lambda vm, call: Plain())


@method(*[f"{name}.forward" for name in EINOPS_LAYERS])
def _layer_forward(vm: Machine, layer: Instance, call: Call) -> Value:
    for tensor in tensors_in(call.args[:1]):
        mode_of(vm).use(vm, Use.EINOPS, tensor, call.node, layer.class_name, layer)
    return stock_result(vm, layer, call)
