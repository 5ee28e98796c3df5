"""Paddle's functions. Most just make a tensor from their arguments; the tables list the rest."""

from modellint.interpreter import NONE, Call, External, Machine, Plain, Value, boolean, constant
from modellint.interpreter.described import FAMILIES, SCOPES, alias, each, handles, passes_through
from modellint.models.tensors import Kind, Origin, mode_of, result_of_call
from modellint.shapes.dtypes import DTYPES


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CONVERTING = "paddle.jit.to_static"
"""The guard of the mode in which a layer is being converted."""
GRAPH_VALUE = "paddle.pir.Value"
VARIABLE = "paddle.static.Variable"
"""The class of a graph value before Paddle 3. An eager tensor counts as one."""

_TENSOR_NAMESPACES = words(
    "paddle paddle.Tensor paddle.nn.functional paddle.linalg paddle.fft paddle.signal paddle.vision.ops paddle._C_ops"
)
_NOT_TENSORS = frozenset(DTYPES) | words(
    """seed load save summary flops finfo iinfo dtype no_grad enable_grad enable_static disable_static batch grad
    broadcast_shape"""
)
_PARTS = words("split chunk unbind unstack topk meshgrid broadcast_tensors svd qr eigh kthvalue mode")
_RANDOM = words("rand randn randint randperm uniform normal bernoulli multinomial poisson standard_normal randint_like")

alias(r"paddle\.tensor\.(?:[a-z_]+\.)?([a-z]\w*)", r"paddle.\1")
alias(r"paddle\.nn\.functional\.(?:activation|common|conv|loss|norm|pooling|vision)\.(\w+)", r"paddle.nn.functional.\1")
alias(r"paddle\.(?:base\.|fluid\.)?(?:framework\.)?in_(?:dynamic|dygraph)_mode", "paddle.in_dynamic_mode")
alias(r"paddle\.(?:base|fluid|framework)\.core\.eager\.Tensor", "paddle.Tensor")
alias(r"paddle\.base\.libpaddle\.pir\.Value", GRAPH_VALUE)
alias(r"paddle\.(?:base|fluid)\.(?:framework\.)?Variable", VARIABLE)
alias(r"paddle\._legacy_C_ops\.(\w+)", r"paddle._C_ops.\1")
SCOPES["paddle.no_grad"] = "no_grad"
passes_through(*each("paddle.nn.utils", "weight_norm spectral_norm remove_weight_norm"))
handles("paddle.in_dynamic_mode")(lambda vm, call: boolean(CONVERTING not in mode_of(vm).guards))


@handles("paddle.is_tensor")
def _is_tensor(vm: Machine, call: Call) -> Value:
    return call.arg(0, "x").is_instance(vm, [External("paddle.Tensor"), External(GRAPH_VALUE)], call.node)


@handles("paddle.distributed.fleet.utils.recompute", "paddle.distributed.fleet.recompute.recompute")
def _recompute(vm: Machine, call: Call) -> Value:
    keywords = {
        name: value for name, value in call.kwargs.items() if name not in ("use_reentrant", "preserve_rng_state")
    }
    return call.arg(0).call(vm, Call(call.args[1:], keywords, call.node, call.rest))


def _paddle(vm: Machine, name: str, call: Call) -> Value | None:
    namespace, _, last = name.rpartition(".")
    if namespace not in _TENSOR_NAMESPACES or last in _NOT_TENSORS or last[0].isupper():
        return None
    if last.startswith(("get_", "set_", "is_")) and last != "is_empty":
        return Plain()
    return operation(vm, last, call)


FAMILIES["paddle"] = _paddle


def operation(vm: Machine, name: str, call: Call) -> Value:
    """A function or tensor method, by its last name, that makes a tensor."""
    several = name in _PARTS or (name == "where" and len(call.values()) == 1) or constant(call.get(None, "as_tuple"))
    several = several or any(key.startswith("return_") and value is not NONE for key, value in call.kwargs.items())
    result = result_of_call(vm, call, Kind.PARTS if several else Kind.TENSOR)
    if name == "shape":
        result.source = (result.where, "`paddle.shape` gives a tensor, even for fixed sizes")
    if name == "shape" or name.endswith("_like"):
        result.origin = min(result.origin, Origin.SHAPE)
    if name in _RANDOM:
        result.origin = max(result.origin, Origin.RANDOM)
    return result
