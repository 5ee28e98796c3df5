"""Parameters that start out equal. The TorchScript ONNX exporter stores those once, and links the others to it."""

from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import NamedTuple

from modellint.interpreter import TRUE, Call, Const, Instance, Machine, Plain, Seq, Value, Where, constant
from modellint.interpreter.described import each, handles
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch.functions import tensor_method
from modellint.models.initialisers import need_weights
from modellint.models.layers import descendants, state
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import Tensor
from modellint.tools.tracing.rehearsal import LayerCall, usage_of

MERGES_SINCE, INPUTS_HELP_SINCE = (1, 13), (2,)
_SIZE = {
    "LayerNorm": "normalized_shape", "GroupNorm": "num_channels", "InstanceNorm": "num_features",
    "Linear": "out_features", "Conv": "out_channels", "ConvTranspose": "out_channels", "PReLU": "num_parameters",
}  # fmt: skip
_RANDOM = "normal_ uniform_ trunc_normal_ xavier_normal_ xavier_uniform_ kaiming_normal_ kaiming_uniform_ orthogonal_"
_OPTIMIZERS = each("torch.optim", "SGD Adam AdamW RMSprop Adagrad Adadelta RAdam NAdam")


class ReusedTwin(NamedTuple):
    """A layer that runs twice, with a parameter equal to one that was registered earlier."""

    name: str
    twin: str
    """Both are dotted names of parameters."""
    layer: Instance
    twin_layer: Instance
    first: Where
    second: Where
    exported: Where
    changed: bool
    """Whether the script trains the model or loads weights into it."""
    older_torch: bool
    """Whether this exporter runs only if the torch that is not known is an older one."""


def _fill(vm: Machine, tensor: Value, value: Value) -> None:
    if isinstance(tensor, Tensor) and (parameter := tensor.base or tensor).role == "parameter":
        vm.heap.write(vm.heap.origin, vm.heap.notes, (parameter, "fill"), value)


def _initialiser(names: list[str], value: Value | None) -> None:
    """None stands for the call's second argument."""
    for name in names:

        @handles(name)
        def initialise(vm: Machine, call: Call, name: str = name) -> Value:
            _fill(vm, call.arg(0, "tensor"), value or call.arg(1, "val", "value"))
            return tensor_method(vm, name.rpartition(".")[2], call) if ".Tensor." in name else call.arg(0, "tensor")


_initialiser(["torch.nn.init.zeros_", "torch.Tensor.zero_"], Const(0))
_initialiser(["torch.nn.init.ones_"], Const(1))
_initialiser(["torch.nn.init.constant_", "torch.Tensor.fill_"], None)
_initialiser([*each("torch.nn.init", _RANDOM), *each("torch.Tensor", "normal_ uniform_ copy_ add_ mul_")], Plain())


def _optimizer(name: str) -> None:
    @handles(name)
    def make(vm: Machine, call: Call) -> Value:
        vm.heap.write(vm.heap.origin, vm.heap.notes, "trains", TRUE)
        return Opaque(name, call, vm.where(call.node))


for _name in _OPTIMIZERS:
    _optimizer(_name)


def _contents(vm: Machine, layer: Instance, name: str, tensor: Tensor) -> Hashable:
    """A key that is equal for parameters whose values are."""
    kind = (stock_name(layer) or "").removeprefix("torch.nn.").removesuffix("d").rstrip("123")
    fill = vm.heap.notes.get((tensor, "fill"))
    original = layer.notes.get("copied_from")
    if fill is None and original is not None and isinstance(earlier := original.attrs.get(name), Tensor):
        return _contents(vm, original, name, earlier)
    if fill is None and "Norm" in kind:
        fill = Const(int(name == "weight"))
    elif fill is None and kind == "PReLU":
        fill = layer.attrs.get("init")
    is_vector = name == "bias" or "Norm" in kind or kind == "PReLU"
    return _sized(layer, kind, fill) if isinstance(fill, Const) and kind in _SIZE and is_vector else tensor


def _sized(layer: Instance, kind: str, fill: Const) -> Hashable:
    given = layer.attrs.get(_SIZE[kind])
    sizes = given.content.values if isinstance(given, Seq) and given.content.exact else (given,)
    shape = tuple(constant(size, size) for size in sizes)
    # The exporter reshapes the vectors of these two, so they match only their own kind.
    return fill.value, shape, kind if kind in ("GroupNorm", "PReLU") else ""


def _lineage(call: LayerCall | None) -> Iterator[LayerCall]:
    while call is not None:
        yield call
        call = call.parent


def _are_one_run(first: LayerCall, second: LayerCall) -> bool:
    """Whether both really happen, and to one layer: a shared object stands for several like layers."""
    owners = [next((step for step in _lineage(call) if step.layer.shared), None) for call in (first, second)]
    exclusive = any(
        (mine.subject is theirs.subject or mine.where.node is theirs.where.node) and mine.holds != theirs.holds
        for mine in first.where.conditions
        for theirs in second.where.conditions
    )
    return owners[0] is owners[1] and not exclusive


def reused_twins(
    vm: Machine, model: Instance, call: Call, inputs: Call | None, older_torch: bool = False
) -> tuple[ReusedTwin, ...]:
    version = vm.world.project.version("torch") or INPUTS_HELP_SINCE
    keeps = call.kwargs.get("keep_initializers_as_inputs")
    keeps_apart = keeps is not None and constant(keeps, True) and version >= INPUTS_HELP_SINCE
    if (
        version < MERGES_SINCE
        or keeps_apart
        or "training" in call.kwargs
        or not constant(call.get(3, "export_params"), True)
    ):
        return ()
    paths = descendants(model)
    calls = usage_of(vm, model, call.node, inputs).calls
    by_layer: dict[Instance, list[LayerCall]] = {}
    for one in calls:
        by_layer.setdefault(one.layer, []).append(one)
    repeats: dict[Instance, tuple[LayerCall, LayerCall]] = {}
    for layer, its in by_layer.items():
        if pair := next((pair for pair in combinations(its[:16], 2) if _are_one_run(*pair)), None):
            repeats[layer] = pair
    if not repeats:
        return ()
    need_weights(vm)
    changed = "trains" in vm.heap.notes or any("loaded" in layer.notes for layer in paths)
    found: list[ReusedTwin] = []
    earlier: dict[Hashable, tuple[str, Instance, Tensor]] = {}
    for layer, path in paths.items():
        if layer not in by_layer or "BatchNorm" in (stock_name(layer) or ""):
            continue
        lineage = list(_lineage(by_layer[layer][0]))
        pair = next((repeats[step.layer] for step in reversed(lineage) if step.layer in repeats), None)
        for name, tensor in state(layer, "parameter"):
            key, dotted = _contents(vm, layer, name, tensor), f"{path}.{name}".lstrip(".")
            twin, twin_layer, twin_tensor = earlier.setdefault(key, (dotted, layer, tensor))
            has_likes = isinstance(key, tuple) and any(step.layer.shared for step in lineage)
            if pair is not None and (twin_tensor is not tensor or has_likes):
                sites = pair[0].where, pair[1].where, vm.where(call.node)
                found.append(ReusedTwin(dotted, twin, layer, twin_layer, *sites, changed, older_torch))
                break
    return tuple(found)
