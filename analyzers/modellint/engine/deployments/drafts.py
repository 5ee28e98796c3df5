"""What the code is seen to ship, in the form of a deployment, for `modellint init`."""

import ast
import json
from collections.abc import Callable, Iterator
from typing import Any

from modellint.engine.roots import roots
from modellint.findings import Draft
from modellint.interpreter import Call, Class, Frame, Function, Instance, Machine, Value, Where, constant, source_method
from modellint.interpreter.objects import python_or
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.settings import DTYPES, Settings
from modellint.tools import TOOLS
from modellint.tools.eager.mode import Script
from modellint.tools.tracing.capture import CaptureOptions

Given = dict[str, Any]
"""A call's arguments by name. None stands for one that is not known, or that TOML cannot write."""


class Drafting(Script):
    """Keeps what factories and constructors are given, since they may go on to change it."""

    def __init__(self, run: Callable[[Machine, Conversion], None], settings: Settings) -> None:
        super().__init__(run, settings)
        self.given: dict[Instance | Frame, Given] = {}
        """For each layer, and for each run of a top-level function."""
        self._entered: dict[tuple[Function | None, Frame | None], Given] = {}

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        if "." not in function.qualname:
            self._entered[function, vm.frame] = _given(vm, function, call, 0)
        elif is_layer(layer := call.get(0)) and function is source_method(vm, layer, "__init__"):
            self.given[layer] = _given(vm, function, call, 1)
        return super().enter(vm, function, call)

    def leave(self, vm: Machine, frame: Frame) -> None:
        if (given := self._entered.pop((frame.function, frame.caller), None)) is not None:
            self.given[frame] = given
        super().leave(vm, frame)


def drafts(vm: Machine, eager: Drafting, result: Value) -> Iterator[Draft]:
    """One for each real call, and one without a target for each root."""
    real = [one for one in eager.conversions if one.real and one.target != "eager"]
    for model, conversion in [*((one.model, one) for one in real), *((root, None) for root in roots(vm, result))]:
        while is_layer(model) and "copied_from" in model.notes:
            model = model.notes["copied_from"]
        if not is_layer(model):
            continue
        ways = [(maker, _arguments(vm, maker, site, given)) for maker, site, given in _makers(vm, eager, model)]
        if not ways:
            continue
        maker, (arguments, missing) = min(ways, key=lambda way: bool(way[1][1]))
        examples = [*(conversion.examples if conversion else ()), *eager.calls.get(model, ())]
        inputs, axes = next(filter(None, (_inputs(example, conversion) for example in examples)), ([], {}))
        fields = {"arguments": arguments, "inputs": inputs, "axes": axes}
        place = (conversion.where if conversion else maker.where.heading()).location()
        targets = (conversion.target,) if conversion and TOOLS[conversion.target].frameworks else ()
        yield Draft(maker.where.path, maker.name, json.dumps(fields), tuple(missing), targets, place)


def _makers(vm: Machine, eager: Drafting, model: Instance) -> Iterator[tuple[Class | Function, Where, Given | None]]:
    """The top-level functions that return the model, outermost first, then its class. Each with its call."""
    sites = [model.where, *model.where.callers()]
    found: list[tuple[Class | Function, Where, Given | None]] = []
    if isinstance(model.cls, Class):
        found.append((model.cls, sites[0], eager.given.get(model)))
    for inner, outer in zip(sites, sites[1:]):  # noqa: RUF007
        if inner.frame.function and any(value is model for value, _ in inner.frame.returns):
            found.append((inner.frame.function, outer, eager.given.get(inner.frame)))
    for maker, site, given in reversed(found):
        if (
            "." not in maker.qualname
            and maker.where.path.endswith(".py")
            and vm.world.project.is_editable(maker.where.path)
        ):
            yield maker, site, given


def _arguments(vm: Machine, maker: Class | Function, site: Where, given: Given | None) -> tuple[Given, list[str]]:
    """Those that TOML can hold, by name, and the names of the others."""
    function = source_method(vm, maker, "__init__") if isinstance(maker, Class) else maker
    names = [one.arg for one in function.node.args.args][isinstance(maker, Class) :] if function else []
    required = [name for name in names if function and name not in function.defaults(vm)]
    if not isinstance(site.node, ast.Call):
        return {}, required
    if given is None:
        return {}, names or ["*"] * bool(site.node.args or site.node.keywords)
    missing = [name for name in dict.fromkeys([*given, *required]) if given.get(name) is None]
    return {name: value for name, value in given.items() if value is not None}, missing


def _given(vm: Machine, function: Function, call: Call, skipped: int) -> Given:
    names = [one.arg for one in function.node.args.args]
    named = [*zip(names[skipped:], call.args[skipped:]), *call.kwargs.items()]
    defaults = function.defaults(vm)
    data = {name: python_or(value) for name, value in named if not _is_none(value) or not _is_none(defaults.get(name))}
    unnamed = ["*"] * bool(call.rest or len(call.args) > len(names)) + ["**"] * call.more
    return {name: one if _is_writable(one) else None for name, one in data.items()} | dict.fromkeys(unnamed)


def _is_none(value: Value | None) -> bool:
    return constant(value, True) is None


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
