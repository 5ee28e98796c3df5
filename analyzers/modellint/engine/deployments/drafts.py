"""What the code is seen to ship, in the form of a deployment, for `modellint init`."""

import ast
import json
from collections.abc import Iterator
from typing import Any

from modellint.engine.roots import roots
from modellint.findings import Draft
from modellint.interpreter import UNKNOWN, Call, Class, Function, Instance, Machine, Value, Where, source_method
from modellint.interpreter.objects import python_or
from modellint.models.events import Conversion, Eager
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.settings import DTYPES
from modellint.tools import TOOLS
from modellint.tools.tracing.capture import CaptureOptions


def drafts(vm: Machine, eager: Eager, result: Value) -> Iterator[Draft]:
    """One for each real call, and one without a target for each root."""
    real = [one for one in eager.conversions if one.real and one.target != "eager"]
    for model, conversion in [*((one.model, one) for one in real), *((root, None) for root in roots(vm, result))]:
        while is_layer(model) and "copied_from" in model.notes:
            model = model.notes["copied_from"]
        if not is_layer(model):
            continue
        ways = [(maker, _arguments(vm, maker, site)) for maker, site in _makers(vm, model)]
        if not ways:
            continue
        maker, (arguments, missing) = min(ways, key=lambda way: bool(way[1][1]))
        examples = [*(conversion.examples if conversion else ()), *eager.calls.get(model, ())]
        inputs, axes = next(filter(None, (_inputs(example, conversion) for example in examples)), ([], {}))
        fields = {"arguments": arguments, "inputs": inputs, "axes": axes}
        place = (conversion.where if conversion else maker.where.heading()).location()
        targets = (conversion.target,) if conversion and TOOLS[conversion.target].frameworks else ()
        yield Draft(maker.where.path, maker.name, json.dumps(fields), tuple(missing), targets, place)


def _makers(vm: Machine, model: Instance) -> Iterator[tuple[Class | Function, Where]]:
    """The top-level functions that return the model, outermost first, then its class. Each with its call."""
    sites = [model.where, *model.where.callers()]
    found: list[tuple[Class | Function, Where]] = [(model.cls, sites[0])] if isinstance(model.cls, Class) else []
    for inner, outer in zip(sites, sites[1:]):  # noqa: RUF007
        if inner.frame.function and any(value is model for value, _ in inner.frame.returns):
            found.append((inner.frame.function, outer))
    for maker, site in reversed(found):
        if (
            "." not in maker.qualname
            and maker.where.path.endswith(".py")
            and vm.world.project.is_editable(maker.where.path)
        ):
            yield maker, site


def _arguments(vm: Machine, maker: Class | Function, site: Where) -> tuple[dict[str, Any], list[str]]:
    """Those that TOML can hold, by name, and the names of the others."""
    function = source_method(vm, maker, "__init__") if isinstance(maker, Class) else maker
    names = [one.arg for one in function.node.args.args][isinstance(maker, Class) :] if function else []
    required = [name for name in names if function and name not in function.defaults(vm)]
    if not isinstance(site.node, ast.Call) or _value(vm, site, site.node.func) is not maker:
        return {}, names if isinstance(site.node, ast.Call) else required
    written = [*zip([*names, *["*"] * len(site.node.args)], site.node.args)]
    written += [(keyword.arg or "**", keyword.value) for keyword in site.node.keywords]
    known = {name: _data(vm, site, node) if name.isidentifier() else None for name, node in written}
    missing = [name for name in dict.fromkeys([*known, *required]) if known.get(name) is None]
    return {name: value for name, value in known.items() if value is not None}, missing


def _value(vm: Machine, site: Where, node: ast.expr) -> Value:
    if any(isinstance(part, (ast.Call, ast.Starred)) for part in ast.walk(node)):
        return UNKNOWN
    frame, vm.frame = vm.frame, site.frame
    try:
        return vm.evaluate_or_unknown(node)
    finally:
        vm.frame = frame


def _data(vm: Machine, site: Where, node: ast.expr) -> Any:
    """None unless it is known, and TOML has a way to write it."""
    data = python_or(_value(vm, site, node))
    return data if _is_writable(data) else None


def _is_writable(data: Any) -> bool:
    if isinstance(data, dict):
        return all(isinstance(key, str) and _is_writable(item) for key, item in data.items())
    if isinstance(data, (list, tuple)):
        return all(map(_is_writable, data))
    return isinstance(data, (int, str)) or (isinstance(data, float) and abs(data) < float("inf"))


def _inputs(example: Call, conversion: Conversion | None) -> tuple[list[dict[str, Any]], dict[str, Any]] | None:
    dynamic = conversion.given(CaptureOptions).dynamic if conversion else None
    inputs: list[dict[str, Any]] = []
    axes: dict[str, Any] = {}
    for name, tensor in [*(("", value) for value in example.args), *example.kwargs.items()]:
        if not isinstance(tensor, Tensor) or not tensor.meta.ranked:
            return None
        shape: list[Any] = list(tensor.meta.sizes)
        if not all(type(size) is int for size in shape):
            return None
        for one in [one for one in dynamic.axes if one.example is tensor] if dynamic else ():
            index = one.axis % len(shape)
            label = one.dim.name if one.dim.name.isidentifier() else f"axis{index}" if index else "batch"
            bounds = {key: at for key, at in (("min", one.dim.low), ("max", one.dim.high)) if type(at) is int and at}
            size, shape[index] = max(shape[index], 2) if type(shape[index]) is int else 2, label
            axes[label] = {"example": size, **bounds} if bounds else size
        has_dtype = tensor.meta.dtype in DTYPES and tensor.meta.dtype != "float32"
        inputs.append(
            {**({"name": name} if name else {}), "shape": shape, **({"dtype": tensor.meta.dtype} if has_dtype else {})}
        )
    return (inputs, axes) if inputs else None
