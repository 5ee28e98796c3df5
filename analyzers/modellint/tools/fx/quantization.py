"""FX graph mode quantization, in torch and in MQBench."""

from __future__ import annotations

import re
from typing import NamedTuple

from modellint.interpreter import (
    ABSENT,
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    Seq,
    Value,
    Where,
    constant,
    instantiate,
    options,
)  # fmt: skip
from modellint.interpreter.described import PACKAGES, alias, describe_class, each, handles
from modellint.interpreter.objects import Opaque
from modellint.models.copies import deep_copy
from modellint.models.events import EVIDENCE, ScriptFact, example
from modellint.models.layers import descendants, hooks, is_layer, method
from modellint.tools.fx.calls import Leaves, concrete_arguments, leaves_by_class, listed, trace, trace_with
from modellint.tools.fx.facts import InputsMissing
from modellint.tools.fx.mode import Fx
from modellint.tools.fx.options import FxOptions
from modellint.tools.tracing.rehearsal import definition, hook_effect, only_forwards, usage_of
from modellint.tools.tracing.results import Converted

AO, MQBENCH = "torch.ao.quantization", "mqbench"
CONFIG, MAPPING = f"{AO}.CustomConfig", f"{AO}.QConfigMapping"
_SWAPPED_FOR_QAT = re.compile(r"Linear|Conv\dd")
_SWAPPED_ON_CONVERT = re.compile(
    r"Linear|Conv(Transpose)?\dd|(Batch|Instance)Norm2d|LayerNorm|Dropout|Hardswish|LeakyReLU|ELU|PReLU|Softmax"
)
_SWAPPED_BY_MQBENCH = re.compile(r"Linear|Conv2d")
_STEPS = "prepare_fx|prepare_qat_fx|convert_fx|convert_to_reference_fx|fuse_fx"
PACKAGES.add(MQBENCH)
alias(rf"torch\.ao\.quantization\.quantize_fx\.({_STEPS})", rf"{AO}.\1")
alias(r"torch\.ao\.quantization\.fx\.(?:custom_config\.)?(?:Prepare|Convert|Fuse)CustomConfig(.*)", rf"{CONFIG}\1")
alias(r"torch\.ao\.quantization\.qconfig_mapping\.(\w+)", rf"{AO}.\1")
alias(r"mqbench\.(?:\w+\.)+(prepare_by_platform|deepcopy_graphmodule|ptq_reconstruction)", r"mqbench.\1")
describe_class(CONFIG)
describe_class(MAPPING)
EVIDENCE.update((*each(AO, _STEPS.replace("|", " ")), "mqbench.prepare_by_platform"))


class Entry(NamedTuple):
    """A name in a list of attributes to preserve."""

    name: str
    where: Where


class MethodPreserved(ScriptFact):
    """The entry at `where` keeps a method that runs layers outside the graph."""

    name: str
    method: Function
    result: Converted
    rebound: bool
    """Whether the tool binds it to the result, rather than leaving it on the float model."""


class LeafReplaced(ScriptFact):
    """A torch layer that was changed at `where` is swapped for a new quantized one."""

    layer: str
    is_hook: bool
    step: Where
    tool: str


def _setter(key: str) -> None:
    method(f"{CONFIG}.set_{key}")(lambda vm, config, call: config.store(vm, key, call.arg(0), call.node))


for _key in ("non_traceable_module_names", "non_traceable_module_classes", "preserved_attributes"):
    _setter(_key)
method(*each(CONFIG, "set_input_quantized_indexes set_output_quantized_indexes"))(lambda vm, config, call: None)
method(f"{CONFIG}.set_float_to_observed_mapping", f"{CONFIG}.set_standalone_module_class")(
    lambda vm, config, call: config.note(vm, "leaves", (*config.notes.get("leaves", ()), call.arg(0)))
)
handles(f"{CONFIG}.from_dict")(lambda vm, call: call.arg(0))


@handles(*each(AO, "get_default_qconfig_mapping get_default_qat_qconfig_mapping"))
def _default_mapping(vm: Machine, call: Call) -> Value:
    mapping = instantiate(vm, External(MAPPING), Call([], {}, call.node))
    mapping.notes["reach"], mapping.notes["static"] = "all", True
    return mapping


@method(f"{MAPPING}.set_global")
def _set_global(vm: Machine, mapping: Instance, call: Call) -> None:
    mapping.note(vm, "reach", "some" if call.arg(0) is NONE or "reach" in mapping.notes else "all")
    mapping.note(vm, "static", _is_static(call.arg(0)))


method(*each(MAPPING, "set_object_type set_module_name set_module_name_regex set_module_name_object_type_order"))(
    lambda vm, mapping, call: mapping.note(vm, "reach", "some")
)


def _reach(mapping: Value) -> str:
    """Whether a qconfig mapping quantizes `all` layers, `some`, or `none`."""
    if isinstance(mapping, Dict):
        return "all" if list(mapping.table) == [""] and mapping.table[""] is not NONE else "some"
    return str(mapping.notes.get("reach", "none")) if isinstance(mapping, Instance) else "some"


def _is_static(setting: Value) -> bool:
    """Whether a qconfig, or a mapping's global one, is torch's default, which observes activations."""
    if isinstance(setting, Dict):
        return _is_static(setting.table.get("", NONE))
    if isinstance(setting, Instance):
        return setting.notes.get("static") is True
    return isinstance(setting, Opaque) and setting.name.endswith((".get_default_qconfig", ".get_default_qat_qconfig"))


def _field(config: Value | None, *names: str) -> Value | None:
    """A field of a config object or of its older dict form. Unknown when the config is."""
    if config is None or config is NONE:
        return None
    if not isinstance(config, (Instance, Dict)):
        return UNKNOWN
    table: dict[object, Value] = dict((config.attrs if isinstance(config, Instance) else config.table).items())
    return next((table[name] for name in names if name in table), None)


def _entries(vm: Machine, names: Value | None, config: Value | None, call: Call) -> list[Entry] | None:
    values = listed(vm, names, call)
    if values is None or not all(isinstance(constant(value), str) for value in values):
        return None
    where = (
        (isinstance(names, Seq) and names.where) or (isinstance(config, Dict) and config.where) or vm.where(call.node)
    )
    written = getattr(where.node, "elts", [])
    nodes = written if len(written) == len(values) else [where.node] * len(values)
    return [Entry(constant(value), where.at(node)) for value, node in zip(values, nodes)]


def _preserve(vm: Machine, holder: Value, entries: list[Entry] | None, rebind: bool, call: Call) -> None:
    if not isinstance(holder, Converted) or not is_layer(source := holder.source):
        return
    if entries is None:
        holder.methods, holder.exact = None, False
    for name, where in entries or ():
        value = source.attribute(vm, name, call.node) or UNKNOWN
        if isinstance(value, Bound) and isinstance(function := value.function, Function):
            if usage_of(vm, value, call.node).calls and not (rebind and _only_calls_root(vm, value, call)):
                vm.record(MethodPreserved(where, "fx", name, function, holder, rebind))
            value = Bound(_Preserved(), holder) if rebind else Bound(_Preserved(), source)
        holder.attrs[name], holder.stores[name] = value, where
    holder.notes["preserved"] = [entry.name for entry in entries or ()]


class _Preserved(Value):
    """A preserved method. It was judged where it was listed, so its calls are not followed."""

    __slots__ = ()


def _only_calls_root(vm: Machine, bound: Bound, call: Call) -> bool:
    """Bound to the result, `self(x)` runs the graph."""
    calls = usage_of(vm, bound, call.node, is_leaf=lambda vm, layer: layer is bound.receiver).calls
    return all(each_call.layer is bound.receiver for each_call in calls)


def _non_traceable(vm: Machine, model: Value, config: Value | None, call: Call) -> Leaves:
    names = listed(vm, _field(config, "non_traceable_module_names", "non_traceable_module_name"), call)
    classes = listed(vm, _field(config, "non_traceable_module_classes", "non_traceable_module_class"), call)
    if _field(config, "float_to_observed_custom_module_class", "standalone_module_class", "standalone_module_name"):
        classes = None
    if classes is not None and isinstance(config, Instance):
        classes += config.notes.get("leaves", ())
    by_class, paths = leaves_by_class(vm, classes, call, exact=True), descendants(model) if is_layer(model) else {}
    wanted = None if names is None else [constant(name) for name in names]
    return lambda layer: wanted is None or None in wanted or paths.get(layer) in wanted or by_class(layer)


def _note_replaced(vm: Machine, result: Converted, kinds: re.Pattern[str], call: Call, tool: str) -> None:
    step = vm.where(call.node)
    for layer in dict.fromkeys(one.layer for one in result.usage.calls) if result.usage else ():
        if isinstance(layer.cls, Class) or not (kinds.fullmatch(layer.class_name) or _is_fused(result, layer, kinds)):
            continue
        places = [layer.stores["forward"]] if _is_patched(vm, layer, call) else []
        if isinstance(patch := vm.heap.notes.get((layer.cls, "forward")), Where):
            places.append(patch)
        vm.facts += [LeafReplaced(where, "fx", layer.class_name, False, step, tool) for where in places]
        if kinds is _SWAPPED_ON_CONVERT:
            changing = [hook for hook in hooks(layer) if hook_effect(vm, layer, hook) == "changes"]
            vm.facts += [LeafReplaced(hook.where, "fx", layer.class_name, True, step, tool) for hook in changing]


def _is_fused(result: Converted, layer: Instance, kinds: re.Pattern[str]) -> bool:
    """Whether torch makes it one layer with the convolution or linear layer before it."""
    earlier = result.usage.fed_by.get(layer) if result.usage and kinds is not _SWAPPED_BY_MQBENCH else None
    if earlier is None or isinstance(earlier.cls, Class):
        return False
    if layer.class_name == "ReLU":
        return bool(_SWAPPED_FOR_QAT.fullmatch(earlier.class_name)) or (
            earlier.class_name.startswith("BatchNorm") and _is_fused(result, earlier, kinds)
        )
    return layer.class_name.startswith("BatchNorm") and earlier.class_name == f"Conv{layer.class_name[-2:]}"


def _is_patched(vm: Machine, layer: Instance, call: Call) -> bool:
    swap, own = layer.attrs.get("forward"), layer.lookup(vm, "forward")
    if swap is None or own is None or "forward" not in layer.stores:
        return False
    original = own.bind(vm, layer, layer.cls, call.node)
    return any(definition(one) and only_forwards(vm, one, original, call.node) is False for one, _ in options(swap))


def _mark_prepared(vm: Machine, result: Converted, call: Call, tool: str) -> None:
    """Both the float model and the result now hold qconfigs with local functions in them."""
    for model in (result, result.source):
        if is_layer(model):
            model.note(vm, "prepared", (vm.where(call.node), tool))


def _prepare(tool: str) -> None:
    @handles(f"{AO}.{tool}")
    def prepare(vm: Machine, call: Call) -> Value:
        version = vm.world.project.version("torch")
        has_inputs = tool != "fuse_fx" and not (version and version < (1, 13)) and not isinstance(call.get(2), Dict)
        position = 1 if tool == "fuse_fx" else 2 + has_inputs
        config = call.get(position, "prepare_custom_config", "prepare_custom_config_dict", "fuse_custom_config")
        model, inputs = call.arg(0, "model"), call.get(2, "example_inputs") if has_inputs else None
        if has_inputs and inputs is None and not call.more and call.rest is None:
            message = f"{tool} raises: since torch 1.13 it needs `example_inputs`."
            advice = "pass a tuple of inputs as the third argument"
            vm.record(InputsMissing(vm.where(call.node), "fx", message, advice, possible=version is None))
        examples = [example(inputs, call)] if inputs else []
        mapping = call.arg(1, "qconfig_mapping", "qconfig_dict")
        reach = "none" if tool == "fuse_fx" else _reach(mapping)
        is_stock = reach == "all" and call.get(5 if tool == "prepare_fx" else 4, "backend_config") is None
        results = trace(vm, model, call, tool, FxOptions(is_leaf=_non_traceable(vm, model, config, call)), examples)
        for result, _ in options(results):
            if not isinstance(result, Converted):
                continue
            _preserve(vm, result, _entries(vm, _field(config, "preserved_attributes"), config, call), False, call)
            result.notes["reach"], result.notes["static"] = reach, is_stock and _is_static(mapping)
            if result.notes["static"] and isinstance(mode := result.conversion.mode, Fx):
                mode.observers.prepared(vm, vm.where(call.node), tool)
            if reach != "none":
                _mark_prepared(vm, result, call, tool)
            if reach == "all" and tool == "prepare_qat_fx":
                _note_replaced(vm, result, _SWAPPED_FOR_QAT, call, tool)
        return results


for _tool in ("prepare_fx", "prepare_qat_fx", "fuse_fx"):
    _prepare(_tool)


@handles(f"{AO}.convert_fx")
def _quantize(vm: Machine, call: Call) -> Value:
    """A reference model keeps its weights as tensors, and this one packs them."""
    prepared = call.arg(0, "graph_module")
    if (
        isinstance(prepared, Converted)
        and prepared.notes.get("static")
        and isinstance(mode := prepared.conversion.mode, Fx)
    ):
        mode.observers.converted(vm, mode.leaves, vm.where(call.node))
    return _convert(vm, call)


@handles(f"{AO}.convert_to_reference_fx")
def _convert(vm: Machine, call: Call) -> Value:
    prepared = call.arg(0, "graph_module")
    if not isinstance(prepared, Converted):
        return UNKNOWN
    prepared.revert_swap(vm, vm.where(call.node))
    if prepared.notes.get("reach") == "all":
        _note_replaced(vm, prepared, _SWAPPED_ON_CONVERT, call, "convert_fx")
    result, config = prepared.successor(vm), call.get(1, "convert_custom_config", "convert_custom_config_dict")
    result.notes.pop("prepared", None)
    entries = _entries(vm, _field(config, "preserved_attributes"), config, call)
    for name in result.notes.pop("preserved", ()):
        if entries is not None and name not in [entry.name for entry in entries]:
            result.attrs.pop(name, None)
    result.notes["step"] = vm.where(call.node)
    return result


@handles(f"{AO}.quantize._remove_qconfig")
def _remove_qconfig(vm: Machine, call: Call) -> Value:
    if is_layer(model := call.arg(0)):
        model.note(vm, "prepared", ABSENT)
    return NONE


@handles("mqbench.prepare_by_platform")
def _prepare_by_platform(vm: Machine, call: Call) -> Value:
    tool, model, config = "prepare_by_platform", call.arg(0, "model"), call.get(2, "prepare_custom_config_dict")
    tracer, concrete = call.get(3, "custom_tracer") or NONE, _field(config, "concrete_args")
    if tracer is NONE:
        leaves = leaves_by_class(vm, listed(vm, _field(config, "leaf_module"), call), call)
        results = trace(vm, model, call, tool, FxOptions(concrete_args=concrete_arguments(concrete), is_leaf=leaves))
    else:
        results = trace_with(vm, tracer, model, call, tool, concrete)
    kept = _field(config, "preserve_attr")
    for result, _ in options(results):
        if not isinstance(result, Converted):
            continue
        _mark_prepared(vm, result, call, tool)
        _note_replaced(vm, result, _SWAPPED_BY_MQBENCH, call, tool)
        for path, names in kept.table.items() if isinstance(kept, Dict) else [("", kept)] if kept else ():
            holder = result.attrs.get(str(path), UNKNOWN) if path else result
            _preserve(vm, holder, _entries(vm, names, kept, call), True, call)
    return results


def _copier(name: str, keyword: str) -> None:
    handles(name)(lambda vm, call: deep_copy(vm, call.arg(0, keyword), call, name.rpartition(".")[2]))


_copier("mqbench.convert_deploy.convert_deploy", "model")
_copier("mqbench.deepcopy_graphmodule", "gm")
_copier("mqbench.ptq_reconstruction", "model")
