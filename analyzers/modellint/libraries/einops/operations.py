"""The functions and layers of einops."""

from modellint.interpreter import Call, Dict, Instance, Items, Machine, Plain, Seq, Value, tuple_of
from modellint.interpreter.described import FAMILIES, PACKAGES, alias, each, handles
from modellint.models.layers import method
from modellint.models.measures import measured
from modellint.models.operations import fill, run_rule
from modellint.models.stock_layers import describe_layers, stock_result
from modellint.models.tensors import Kind, Tensor, Use, mode_of, result_of_call, tensors_in
from modellint.shapes import OPAQUE
from modellint.shapes.operators import RULES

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
        return _packed(vm, call, result)
    if name == "einops.unpack":
        result.kind = Kind.PARTS
    return _parsed(vm, call, result) if name == "einops.parse_shape" else result


def _packed(vm: Machine, call: Call, result: Tensor) -> Value:
    outcome = run_rule(vm, "einops.pack", RULES["einops.pack"], call)
    if outcome is OPAQUE:
        return tuple_of(vm, result, Plain(list))
    shapes = [tuple_of(vm, *[measured(vm, result, Kind.SIZE, size, call.node) for size in one]) for one in outcome[1]]
    return tuple_of(vm, fill(vm, result, outcome[0]), Seq(vm, "list", Items(tuple(shapes))))


def _parsed(vm: Machine, call: Call, result: Tensor) -> Value:
    sizes = run_rule(vm, "einops.parse_shape", RULES["einops.parse_shape"], call)
    if sizes is OPAQUE:
        return Plain(dict)
    return Dict(vm, {name: measured(vm, result, Kind.SIZE, size, call.node) for name, size in sizes.items()})


FAMILIES.update(einops=_einops, einx=_einops)
handles("einops._torch_specific.allow_ops_in_compiled_graph")(lambda vm, call: Plain())


@method(*[f"{name}.forward" for name in EINOPS_LAYERS])
def _layer_forward(vm: Machine, layer: Instance, call: Call) -> Value:
    for tensor in tensors_in(call.args[:1]):
        mode_of(vm).use(vm, Use.EINOPS, tensor, call.node, layer.class_name, layer)
    return stock_result(vm, layer, call)
