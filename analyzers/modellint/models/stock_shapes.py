"""The shape rules of stock layers, applied to the layers as the user's code has left them."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from modellint.interpreter import TRUE, Call, Const, Instance, Machine, Plain, Unknown, Value, constant
from modellint.interpreter.objects import from_python
from modellint.models.layers import descendants, is_exact, method, parameter, state
from modellint.models.measures import DEVICE
from modellint.models.open_sizes import open_number
from modellint.models.operations import DEFAULT_DTYPE, UNFIT, argument, run_rule
from modellint.models.tensors import Tensor, mode_of
from modellint.shapes import OPAQUE, UNKNOWN, DType, Layer, Meta, Mismatch, Source, Symbol
from modellint.shapes.dtypes import FLOATS, dtype_named
from modellint.shapes.operators import LAYERS

BUILT = "built"
"""A key of a stock layer's notes."""
_SWITCHES = ("bias", "inplace", "affine", "elementwise_affine")
"""When one of these is open, its default stands in: none changes the shape of a result."""


class Built(NamedTuple):
    rule: Layer | None
    attributes: dict[str, Value]
    """As the constructor set them. The rule has these already, in the framework's own form."""


def build(vm: Machine, layer: Instance, name: str, call: Call) -> Layer | None:
    cls = LAYERS.get(name)
    if cls is None or call.rest is not None or call.more:
        return None
    keywords = {key: _setting(vm, value) for key, value in call.kwargs.items()}
    for key in _SWITCHES:
        if key in keywords and not isinstance(call.kwargs[key], Const):
            del keywords[key]
    try:
        built = cls(*[_setting(vm, value) for value in call.args], **keywords)
    except Mismatch as mismatch:
        mode_of(vm).mismatch(vm, mismatch, call.node, [], name, layer)
        return None
    except UNFIT:
        return None
    is_open = any(type(value) is not Const for value in call.values())
    for size in (size for meta in _weights(built) for size in meta.sizes) if is_open else ():
        if isinstance(size, Symbol) and size.source is Source.GUESS:
            size.low = 1  # It is a width, and no padding or count of extras.
    return cast(built, None) if DEFAULT_DTYPE in vm.heap.notes else built


def _setting(vm: Machine, value: Value) -> Any:
    """An open argument of a constructor is nearly always a size. Where it is not, the rule gives up."""
    if type(value) is Const:  # Most are.
        return value.value
    if isinstance(value, Instance) and BUILT in value.notes:
        return current(vm, value) or OPAQUE
    open_number(value, is_size=True)
    found = argument(vm, value)
    if type(found) in (tuple, list):
        return type(found)(UNKNOWN if item is OPAQUE else item for item in found)
    return UNKNOWN if found is OPAQUE and type(value) is Plain and value.type is None else found


def current(vm: Machine, layer: Instance) -> Layer | None:
    built: Built | None = layer.notes.get(BUILT)
    if built is None or built.rule is None:
        return None
    rule = _copy(built.rule)
    known = vars(rule)
    for name, value in layer.attrs.items():
        if name in known and (value is not built.attributes.get(name) or isinstance(known[name], Meta)):
            known[name] = _setting(vm, value)
    known["training"] = constant(layer.notes.get("training") or TRUE, OPAQUE)
    return rule


def _copy(rule: Layer) -> Layer:
    """`copy.copy` would take longer than most rules."""
    twin = object.__new__(type(rule))
    vars(twin).update(vars(rule))
    return twin


def run_layer(vm: Machine, layer: Instance, name: str, called: str, call: Call) -> object:
    if call.args and isinstance(call.args[0], (Unknown, Plain)):  # Whatever it is, the layer takes only a tensor.
        call = call.with_args([Tensor(vm.where(call.node)), *call.args[1:]])
    forward = getattr(current(vm, layer), called, None)
    return OPAQUE if forward is None else run_rule(vm, name, forward, call, layer)


def unlisted(vm: Machine, layer: Instance, name: str) -> Value | None:
    """A number or a tuple that the real constructor works out, such as `head_dim`."""
    built: Built | None = layer.notes.get(BUILT)
    found = getattr(built and built.rule, name, None) if not name.startswith("_") else None
    if isinstance(found, Layer) and not vm.symbolic_run:
        return _part(vm, layer, found)
    is_plain = all(type(item) is int for item in (found if type(found) is tuple else (found,)))
    return from_python(vm, found) if is_plain and found != () else None


def _part(vm: Machine, layer: Instance, rule: Layer) -> Value:
    """A child of a stock block, such as `linear1`. Only its parameters are known."""
    part = Plain()
    for name, meta in vars(rule).items():
        if isinstance(meta, Meta) and name in ("weight", "bias"):
            part.set_attribute(vm, name, parameter(layer.where, meta), layer.where.node)
    return part


def cast(rule: Layer, dtype: DType) -> Layer:
    """After `layer.to(dtype)`."""

    def changed(value: object) -> object:
        if isinstance(value, Meta):
            return value.to(dtype) if value.dtype is None or value.dtype in FLOATS else value
        return cast(value, dtype) if isinstance(value, Layer) else value

    result = _copy(rule)
    vars(result).update({name: changed(value) for name, value in vars(rule).items()})
    return result


def _cast_layer(vm: Machine, root: Instance, dtype: DType) -> None:
    for layer in descendants(root):
        built: Built | None = layer.notes.get(BUILT)
        if built is not None and built.rule is not None:
            layer.note(vm, BUILT, built._replace(rule=cast(built.rule, dtype)))
        for _, tensor in state(layer, "parameter", "buffer", "transient"):
            if tensor.meta.dtype in FLOATS:
                tensor.change(vm, tensor.meta.to(dtype))


@method("to", "type", "astype")
def _to(vm: Machine, layer: Instance, call: Call) -> None:
    given = [*call.args, *[value for key, value in call.kwargs.items() if key in ("dtype", "dst_type")]]
    for wanted in (argument(vm, value) for value in given):
        if wanted is OPAQUE or isinstance(wanted, Meta):
            _cast_layer(vm, layer, None if wanted is OPAQUE else wanted.dtype)
        elif isinstance(wanted, str) and wanted != DEVICE and dtype_named(wanted):
            _cast_layer(vm, layer, wanted)


def _casts_to(name: str) -> None:
    method(name)(lambda vm, layer, call: _cast_layer(vm, layer, dtype_named(name)))


for _name in ("float", "half", "double", "bfloat16"):
    _casts_to(_name)


def parameter_count(root: Instance) -> int | None:
    """As `sum(p.numel() for p in root.parameters())`, or None if some layer or size is not known."""
    metas: dict[object, Meta] = {}
    for layer in descendants(root):
        built: Built | None = layer.notes.get(BUILT)
        if (
            not is_exact(layer)
            or "inexact" in layer.notes
            or (built and built.rule is None and "weight" in layer.attrs)
        ):
            return None
        rule = built.rule if built else None
        for name, tensor in state(layer, "parameter"):
            # The stand-ins for weights that the real layer does not have are left out.
            if built is None or tensor is not built.attributes.get(name) or isinstance(getattr(rule, name, None), Meta):
                metas[tensor] = tensor.meta
        metas.update(((layer, number), meta) for number, meta in enumerate(_weights(rule, layer.attrs) if rule else ()))
    total = sum(meta.numel for meta in metas.values())
    return total if isinstance(total, int) else None


def _weights(rule: Layer, listed: Container[str] = ()) -> Iterator[Meta]:
    """Its parameters and those of the layers inside it, but for the attributes that are `listed`."""
    for name, value in vars(rule).items():
        for part in () if name in listed else value if type(value) in (tuple, list) else (value,):
            if isinstance(part, Layer):
                yield from _weights(part)
            elif isinstance(part, Meta) and name not in rule.buffers:
                yield part
