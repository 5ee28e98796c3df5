"""numpy, einops and Python's random numbers."""

from modellint.interpreter import Call, Instance, Machine, Plain, Value, tuple_of
from modellint.semantics.layers import method
from modellint.semantics.objects import Opaque
from modellint.semantics.registry import FAMILIES, PACKAGES, alias, each, handles
from modellint.semantics.stock_layers import describe_layers, stock_result
from modellint.semantics.tensors import Kind, Use, combine, mode_of, result_of_call, tensors_in

PACKAGES.update(("numpy", "einops", "einx"))
alias(r"einops\.(?:einops|packing)\.(\w+)", r"einops.\1")
EINOPS_LAYERS = each("einops.layers.torch", "Rearrange Reduce EinMix")
describe_layers(EINOPS_LAYERS, "pattern", "torch.nn.Module")
_NEED_INTS = each("random", "randint randrange sample")
_NOT_DRAWS = ("seed", "default_rng", "RandomState", "Random", "SystemRandom", "Generator", "getstate", "setstate")


def _random(vm: Machine, name: str, call: Call) -> Value | None:
    if name.endswith(_NOT_DRAWS):
        return None
    result = Opaque(name, call, vm.where(call.node))
    bound = next((one for one in tensors_in(call.args, 0) if one.traced), None) if name in _NEED_INTS else None
    if bound is not None and not mode_of(vm).to_number(vm, bound, name, call.node).symbolic():
        return result  # The tool stops before anything is drawn.
    mode_of(vm).drew_random(vm, name, result, result.where)
    return result


def _numpy(vm: Machine, name: str, call: Call) -> Value | None:
    traced = [tensor for tensor in tensors_in(call.values()) if tensor.traced]
    if not traced:
        return _random(vm, name, call) if name.startswith("numpy.random.") else None
    mode_of(vm).use(vm, Use.NUMPY_CALL, traced[0], call.node, name)
    return combine(vm, traced, call.node, Kind.ARRAY if any(tensor.holds_data for tensor in traced) else Kind.SIZE)


FAMILIES.update(random=_random, numpy=_numpy, scipy=_numpy, cv2=_numpy)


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
