"""The layers that a framework ships. Each is one table row: its parameters, and whether it has weights."""

import ast
from typing import NamedTuple

from modellint.interpreter import (
    NONE,
    Call,
    Class,
    Const,
    Instance,
    Items,
    Machine,
    Plain,
    Raised,
    Seq,
    Value,
    constant,
    may_be_absent,
)
from modellint.interpreter.described import INVENTORIES, describe_class
from modellint.interpreter.objects import text_key
from modellint.models.layers import as_buffer, method, parameter
from modellint.models.operations import fill
from modellint.models.stock_shapes import BUILT, Built, build, run_layer, unlisted
from modellint.models.tensors import Kind, Origin, Tensor, mode_of, result_of_call
from modellint.shapes import Meta

STOCK = "modellint.StockLayer"
HAS_RUN = "has run"
"""The note on a lazy layer that has been called, and on a model that the script has called."""


class Stock(NamedTuple):
    signature: dict[str, Value | None]
    """The leading parameters of `__init__`, with their defaults. Each becomes an attribute."""
    weights: bool
    returns_tuple: bool


STOCK_LAYERS: dict[str, Stock] = {}
describe_class(STOCK, closed=True)


def describe_layers(
    names: list[str], signature: str, *bases: str, weights: bool = False, returns_tuple: bool = False
) -> None:
    """`signature` is like `"size eps=1e-5 affine=True"`. The last base is the framework's own base class."""
    pairs = [word.partition("=") for word in signature.split()]
    parameters = {name: Const(ast.literal_eval(default)) if default else None for name, _, default in pairs}
    for name in names:
        describe_class(name, *bases[:-1], STOCK, bases[-1], closed=True)
        STOCK_LAYERS[name] = Stock(dict(parameters.items()), weights, returns_tuple)


def stock_name(layer: Instance) -> str | None:
    """The framework's layer that this is, or derives from."""
    cls = layer.cls
    if not isinstance(cls, Class):
        return cls.name if cls.name in STOCK_LAYERS else None
    if STOCK not in cls.described:
        return None
    return next((base.name for base in cls.mro if not isinstance(base, Class) and base.name in STOCK_LAYERS), None)


def is_unbuilt(layer: Instance) -> bool:
    """Whether it is a lazy layer that has not been seen to run, so that its parameters have no shape yet."""
    return layer.class_name.startswith("Lazy") and HAS_RUN not in layer.notes and stock_name(layer) is not None


_PAIRED = ("kernel_size", "stride", "dilation", "padding")
_ONE_INPUT = ("Linear", "Embedding", "LayerNorm", "GroupNorm", "Identity", "ReLU", "GELU", "SiLU", "Flatten")
_ONE_INPUT_FAMILIES = ("Conv", "BatchNorm", "InstanceNorm", "Dropout", "MaxPool", "AvgPool", "AdaptiveAvgPool")
_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
_WITHOUT_BIAS = ("Embedding", "EmbeddingBag", "PReLU", "RMSNorm")


@method(f"{STOCK}.__init__")
def _initialise(vm: Machine, layer: Instance, call: Call) -> Value:
    name = stock_name(layer)
    if name is None:
        return NONE
    known = INVENTORIES.get(name.partition(".")[0]) if vm.guarded else None
    if known and not all(may_be_absent(value) or known.takes(vm, name, key) for key, value in call.kwargs.items()):
        vm.fails("TypeError", call.node)
    stock = STOCK_LAYERS[name]
    given = dict(zip(stock.signature, call.args)) | call.kwargs
    values = {key: given.get(key) or (not call.more and default) or Plain() for key, default in stock.signature.items()}
    values |= given
    if "Conv" in name and name[-2].isdigit():
        for key in _PAIRED:
            if isinstance(size := values.get(key), Const) and isinstance(size.value, int):
                values[key] = Seq(vm, "tuple", Items((size,) * int(name[-2])))
    if name.startswith("torch.") and type(constant(width := values.get("normalized_shape"))) is int and width:
        values["normalized_shape"] = Seq(vm, "tuple", Items((width,)))
    where = vm.where(call.node)
    layer.notes["arguments"] = given
    if stock.weights:
        switches = [values.get(key) for key in ("affine", "elementwise_affine")]
        has_weight = not any(isinstance(switch, Const) and not switch.value for switch in switches)
        bias = values.get("bias") or values.get("bias_attr")
        has_bias = has_weight and not (isinstance(bias, Const) and bias.value is False)
        values["weight"] = parameter(where) if has_weight else NONE
        if not name.endswith(_WITHOUT_BIAS):
            values["bias"] = parameter(where) if has_bias else NONE
    if "BatchNorm" in name and name.startswith("paddle."):  # Its statistics are parameters.
        values |= {key: parameter(where) for key in ("_mean", "_variance")}
    elif constant(values.get("track_running_stats")) is False:
        values |= dict.fromkeys(_STATISTICS, NONE)
    elif "BatchNorm" in name:
        values |= {key: as_buffer(vm, NONE, call.node) for key in _STATISTICS}
    built = build(vm, layer, name, call)
    for key, value in values.items():
        if type(value) is Tensor and value.where.node is call.node:
            value.framework = "paddle" if name.startswith("paddle.") else ""
            value.meta = meta if isinstance(meta := getattr(built, key, None), Meta) else value.meta
    layer.notes[BUILT] = Built(built, values)
    values.pop("device", None)
    values.pop("dtype", None)
    if layer.epoch is vm.heap.epoch:
        layer.attrs.update(values)
        layer.stores.update(dict.fromkeys(values, where))
    else:
        for key, value in values.items():
            layer.store(vm, key, value, call.node)
    return NONE


@method(f"{STOCK}.__getattr__")
def _other_attribute(vm: Machine, layer: Instance, call: Call) -> Value:
    name = text_key(call.arg(0))
    found = layer.attrs.get(name) or unlisted(vm, layer, name)
    stock = stock_name(layer) or ""
    is_lacking = (name == "bias" and stock.endswith(_WITHOUT_BIAS)) or vm.library.lacks(vm, stock, name)
    if found is None and is_lacking:
        raise Raised("AttributeError", vm.where(call.node))
    if found is None and vm.guarded and name.startswith("weight_") and "weight" in layer.attrs:
        raise Raised("AttributeError", vm.where(call.node))  # Code that adds such parameters first looks for them.
    return found or Plain()


def stock_result(vm: Machine, layer: Instance, call: Call, name: str = "forward") -> Tensor:
    stock = STOCK_LAYERS.get(stock_name(layer) or "")
    weight = layer.attrs.get("weight")
    result = result_of_call(vm, call, Kind.PARTS if stock and stock.returns_tuple else Kind.TENSOR)
    if isinstance(weight, Tensor):
        result.origin = max(result.origin, Origin.PARAMETER)
        result.grad = (result.grad or weight.grad) and "no_grad" not in vm.scopes
        result.framework, result.operands = weight.framework, (*result.operands, weight)
    fill(vm, result, run_layer(vm, layer, stock_name(layer) or "", name, call))
    return result


def _has_too_many(layer: Instance, call: Call) -> bool:
    """Whether one of torch's usual layers gets more than its one input."""
    name = (stock_name(layer) or "").removeprefix("torch.nn.")
    return len(call.values()) > 1 and (
        name in _ONE_INPUT or (name.startswith(_ONE_INPUT_FAMILIES) and "Transpose" not in name)
    )


def _forward(vm: Machine, layer: Instance, call: Call, name: str = "forward") -> Value:
    if vm.guarded and name == "forward" and _has_too_many(layer, call):
        vm.fails("TypeError", call.node)
    mode_of(vm).stock_forward(vm, layer, call)
    if is_unbuilt(layer):
        layer.note(vm, HAS_RUN, True)
    if layer.class_name == "Identity" and not isinstance(layer.cls, Class):
        return call.arg(0)
    return stock_result(vm, layer, call, name)


method(f"{STOCK}.forward")(_forward)
method(f"{STOCK}._conv_forward")(lambda vm, layer, call: _forward(vm, layer, call, "_conv_forward"))
method(f"{STOCK}.reset_parameters", f"{STOCK}.flatten_parameters")(lambda vm, layer, call: NONE)
