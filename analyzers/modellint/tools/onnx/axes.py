"""Read `dynamic_axes`. The legacy exporter matches its keys with names; the default one goes by their order."""

from functools import partial
from typing import Any

from modellint.interpreter import NONE, Call, Const, Machine, Value, Where
from modellint.interpreter.objects import python_or
from modellint.models.tensors import Kind, Tensor, meta_of
from modellint.tools.onnx import fixes
from modellint.tools.onnx.facts import DEFAULT, LEGACY, AxesMisread, BadAxes
from modellint.tools.tracing.dynamic import Dim, Dynamic, DynamicAxis, Freedom, by_input_name, leaves

_RAISES = "The ONNX exporter raises on `dynamic_axes`"


def read(vm: Machine, call: Call, given: Call, via: str, complete: bool) -> Dynamic:
    """`complete` says that `given` has all the inputs."""
    values = [call.get(None, name) or NONE for name in ("dynamic_axes", "input_names", "output_names")]
    axes, inputs, outputs = (python_or(value, ...) for value in values)
    inputs, outputs = inputs or [], outputs or []
    as_named = by_input_name(given, values[1], values[0])
    if call.more or not isinstance(axes, dict) or not (_holds(inputs, str) and _holds(outputs, str)):
        return as_named
    if not all(spec is None or isinstance(spec, dict) or _holds(spec, int) for spec in axes.values()):
        return as_named
    where = vm.where(call.node_of(None, "dynamic_axes"))
    examples = [leaf for value in given.values() for _, leaf in leaves(value)]
    complete &= all(isinstance(one, Const) or meta_of(one).ranked for one in examples)
    specs = {name: spec for name, spec in axes.items() if name not in outputs}
    if name := next((name for name in inputs if isinstance(specs.get(name), tuple) and specs[name]), None):
        vm.record(BadAxes(where, via, f"{_RAISES}: the axes of `{name}` are a tuple.", "use a list, or a dict"))
    elif via == LEGACY:
        _check_keys(vm, where, specs, inputs, bool(outputs), complete and len(inputs) == len(examples))
    elif complete and not (given.kwargs and len(given.values()) > 1):
        return _by_order(vm, where, specs | {name: None for name in inputs if name not in specs}, inputs, examples)
    return as_named


def _holds(given: object, kind: type) -> bool:
    return isinstance(given, (list, tuple)) and all(isinstance(item, kind) for item in given)


def _check_keys(
    vm: Machine, where: Where, specs: dict[Any, Any], inputs: list[Any], has_outputs: bool, all_named: bool
) -> None:
    """A key that names nothing may be meant for an output that has no name, which does no harm."""
    strays, static = [name for name in specs if name not in inputs], [name for name in inputs if name not in specs]
    if all_named and strays and static and (has_outputs or len(static) == len(inputs)):
        message = f"The ONNX file's input `{static[0]}` stays static: the key `{strays[0]}` names no input or output."
        rewrite = partial(fixes.rename_key, old=strays[0], new=static[0]) if len(strays) == len(static) == 1 else None
        vm.record(AxesMisread(where, LEGACY, message, "use the names in `input_names`", rewrite=rewrite))


def _by_order(vm: Machine, where: Where, specs: dict[Any, Any], inputs: list[Any], examples: list[Value]) -> Dynamic:
    if len(specs) != len(examples):
        strays = [name for name in specs if inputs and name not in inputs]
        why = f"with `input_names` it has {len(specs)} names, for {len(examples)} example inputs"
        advice = "name every input, constants and `None` too, or use `dynamic_shapes`"
        if strays and len(specs) > len(examples):
            why, advice = f"`{strays[0]}` names no input or output", "use the names in `input_names` and `output_names`"
        vm.record(BadAxes(where, DEFAULT, f"{_RAISES}: {why}.", advice))
        return Dynamic()
    for meant, taken in zip(inputs, specs) if specs.keys() == set(inputs) else ():
        if set(specs[taken] or ()) != set(specs[meant] or ()):
            message = f"The ONNX file's input `{meant}` gets the axes of `{taken}`: the exporter goes by the order of "
            advice = "list every input, in order, with `{}` for a static one"
            rewrite = partial(fixes.in_order, names=list(inputs))
            vm.record(AxesMisread(where, DEFAULT, f"{message}`dynamic_axes`.", advice, rewrite=rewrite))
            return Dynamic(exact=False)
    axes = []
    for (name, spec), example in zip(specs.items(), examples):
        labels = spec if isinstance(spec, dict) else dict.fromkeys(spec, "") if isinstance(spec, list) else {}
        if not isinstance(example, Tensor) or example.kind is not Kind.TENSOR:
            continue
        for axis, label in labels.items():
            if type(axis) is int and axis < 0:
                message = f"The ONNX file's input `{name}` stays static on axis {axis}: a negative axis is ignored."
                vm.record(AxesMisread(where, DEFAULT, message, f"write it as {axis + example.meta.ndim}"))
            elif type(axis) is int and axis < example.meta.ndim:
                axes.append(DynamicAxis(name, example, axis, Dim(Freedom.DYNAMIC, str(label))))
            elif label:
                why = f"`{name}` has the shape {example.meta}, and so no axis {axis!r}"
                vm.record(BadAxes(where, DEFAULT, f"{_RAISES}: {why}.", "count the axes from 0"))
    return Dynamic(tuple(axes))
