"""torch's ways of computing a layer's weight from other tensors: by a hook, or by a parametrization."""

from collections.abc import Callable

from modellint.interpreter import (
    NONE,
    Call,
    Const,
    External,
    Instance,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    Value,
    boolean,
    constant,
)  # fmt: skip
from modellint.interpreter.described import HANDLERS, alias, each, handles
from modellint.models.layers import Hook, as_buffer, hooks, is_layer, parameter
from modellint.models.marks import Reparametrization, mark_uncopyable, reparametrizations
from modellint.models.tensors import Origin, Tensor, meta_of
from modellint.tools.copying.catalog import local

UTILS = "torch.nn.utils"
WEIGHT_NORM, SPECTRAL_NORM = f"{UTILS}.weight_norm", f"{UTILS}.spectral_norm"
RECOMPUTE = External("modellint.recompute_weight")
PRUNERS = each(
    f"{UTILS}.prune", "identity random_unstructured l1_unstructured random_structured ln_structured custom_from_mask"
)
alias(r"torch\.nn\.utils\.(?:weight|spectral)_norm\.((?:remove_)?(?:weight|spectral)_norm)", rf"{UTILS}.\1")


def _on_layer(action: Callable[[Machine, Instance, str, Call], None], *names: str) -> None:
    """Register a function that takes a layer and the name of a tensor, and returns the layer."""

    def handler(vm: Machine, call: Call) -> Value:
        def act(layer: Value) -> Value:
            if is_layer(layer):
                action(vm, layer, str(constant(call.get(1, "name", "tensor_name"), "weight")), call)
            return layer

        layer = call.arg(0, "module")
        return layer.each(vm, act) if isinstance(layer, OneOf) else act(layer)

    HANDLERS.update(dict.fromkeys(names, handler))


def _record(vm: Machine, layer: Instance, name: str, entry: Reparametrization) -> None:
    layer.note(vm, "reparametrized", reparametrizations(layer) | {name: entry})


def _compute(vm: Machine, layer: Instance, name: str, *, with_graph: bool) -> None:
    entry = reparametrizations(layer)[name]
    source = layer.attrs.get(f"{name}_v" if entry.function == WEIGHT_NORM else f"{name}_orig")
    weight = Tensor(entry.where, Origin.PARAMETER)
    weight.meta = meta_of(source)
    weight.grad = with_graph and "no_grad" not in vm.scopes and isinstance(source, Tensor) and source.grad
    vm.heap.write(layer.epoch, layer.attrs, name, weight)


def _hooked(function: str) -> None:
    def apply(vm: Machine, layer: Instance, name: str, call: Call) -> None:
        where = vm.where(call.node)
        if function == WEIGHT_NORM:
            layer.store(vm, f"{name}_g", parameter(where), call.node)
            layer.store(vm, f"{name}_v", parameter(where, meta_of(layer.attrs.get(name))), call.node)
        else:
            old = layer.attrs.get(f"{name}_orig") or layer.attrs.get(name)
            layer.store(vm, f"{name}_orig", old if isinstance(old, Tensor) else parameter(where), call.node)
            for suffix in ("u", "v") if function == SPECTRAL_NORM else ("mask",):
                layer.store(vm, f"{name}_{suffix}", as_buffer(vm, NONE, call.node), call.node)
        _record(vm, layer, name, Reparametrization(where, function, hooked=True))
        _compute(vm, layer, name, with_graph=function != SPECTRAL_NORM)
        hook = Hook("pre", Partial(RECOMPUTE, Call([Const(name)], {}, call.node), where), where)
        layer.note(vm, "hooks", (*hooks(layer), hook))

    _on_layer(apply, function)


@handles(f"{UTILS}.prune.global_unstructured")
def _prune_together(vm: Machine, call: Call) -> Value:
    for pair in call.arg(0, "parameters").iterate(vm, call.node, "for").values:
        if isinstance(pair, Seq) and pair.content.exact and len(pair.content.values) == 2:
            HANDLERS[f"{UTILS}.prune.custom_from_mask"](vm, Call(list(pair.content.values), {}, call.node))
    return NONE


@handles(RECOMPUTE.name)
def _recompute(vm: Machine, call: Call) -> Value:
    name, layer = constant(call.get(0)), call.arg(1)
    if not vm.symbolic_run and is_layer(layer) and name in reparametrizations(layer):
        _compute(vm, layer, name, with_graph=True)
    return NONE


def _parametrized(function: str) -> None:
    def apply(vm: Machine, layer: Instance, name: str, call: Call) -> None:
        _record(vm, layer, name, Reparametrization(vm.where(call.node), function, hooked=False))
        layer.store(vm, "parametrizations", Plain(), call.node)

    _on_layer(apply, function)


for _function in (WEIGHT_NORM, SPECTRAL_NORM, *PRUNERS):
    _hooked(_function)
for _function in each(UTILS, "parametrize.register_parametrization"):
    _parametrized(_function)
for _function in each(f"{UTILS}.parametrizations", "weight_norm spectral_norm orthogonal"):
    _parametrized(_function)


def _remove(vm: Machine, layer: Instance, name: str, call: Call) -> None:
    entry = reparametrizations(layer).get(name)
    if _sweeps(vm, call):
        vm.heap.write(vm.heap.origin, vm.heap.notes, SWEPT, NONE)
    if entry is None:
        return
    layer.note(vm, "reparametrized", {key: other for key, other in reparametrizations(layer).items() if key != name})
    layer.note(vm, "hooks", tuple(hook for hook in hooks(layer) if hook.where is not entry.where))
    for suffix in ("g", "v", "u", "orig", "mask"):
        layer.delete_attribute(vm, f"{name}_{suffix}", call.node)
    layer.store(vm, name, parameter(vm.where(call.node), meta_of(layer.attrs.get(name))), call.node)
    if entry.function.endswith("parametrizations.weight_norm"):
        mark_uncopyable(
            vm,
            layer,
            call.node,
            key="weight_norm",
            what="a layer that still has the loading hook of `parametrizations.weight_norm`",
            pickle=local("weight_norm.<locals>._weight_norm_compat_hook"),
            advice="save `state_dict()` instead of the model",
        )


SWEPT = "reparametrizations were removed in a loop over all layers"
"""A key of the heap's notes. Such a loop is followed for a sample of a large model's layers only."""


def _sweeps(vm: Machine, call: Call) -> bool:
    where = vm.where(call.node)
    sweeps = {"modules", "named_modules", "apply"}
    return any(not sweeps.isdisjoint(step.piece.references.callees) for step in (where, *where.callers()))


_on_layer(
    _remove, *each(UTILS, "remove_weight_norm remove_spectral_norm prune.remove parametrize.remove_parametrizations")
)


@handles(f"{UTILS}.parametrize.is_parametrized")
def _is_parametrized(vm: Machine, call: Call) -> Value:
    layer, name = call.arg(0, "module"), constant(call.get(1, "tensor_name"))
    if not is_layer(layer):
        return Plain(bool)
    return boolean(any(not entry.hooked and name in (None, key) for key, entry in reparametrizations(layer).items()))
