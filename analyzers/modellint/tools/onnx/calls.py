"""Both ONNX exporters."""

import ast

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Dict,
    External,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    constant,
    instantiate,
    join,
    options,
    present,
)  # fmt: skip
from modellint.interpreter.described import alias, describe_class, each, handles
from modellint.interpreter.objects import python_or
from modellint.models.events import EVIDENCE, convert, example
from modellint.models.layers import is_layer, method
from modellint.tools.export.calls import rejects_model
from modellint.tools.export.specs import Reader
from modellint.tools.onnx.files import OnnxModel, write
from modellint.tools.onnx.twins import reused_twins
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import by_input_name
from modellint.tools.tracing.wrappers import COMPILED, PARALLEL, unwrapped

ONNX_PROGRAM = "torch.onnx.ONNXProgram"
DYNAMO_BY_DEFAULT = (2, 9)
alias(r"torch\.onnx\.(?:utils\.export|_export)", "torch.onnx.export")
describe_class(ONNX_PROGRAM)
EVIDENCE.update(each("torch.onnx", "export dynamo_export"))


def uses_dynamo(vm: Machine, flag: Value | None) -> bool | None:
    if flag is not None:
        values = {constant(one) for one, _ in options(flag)}
        return bool(values.pop()) if len(values) == 1 and None not in values else None
    version = vm.world.project.version("torch")
    return version is None or version >= DYNAMO_BY_DEFAULT


def export_onnx(vm: Machine, model: Value, call: Call, tool: str, given: Call, dynamo: bool | None) -> OnnxModel:
    """Fire the exporter's target, and describe the file that it writes."""
    result = OnnxModel(vm.where(call.node))
    target = "export" if dynamo else "trace"
    model = unwrapped(vm, model, call, target, tool, rejects=() if dynamo is not False else (PARALLEL[0], COMPILED))
    axes, shapes = call.get(None, "dynamic_axes"), call.get(None, "dynamic_shapes")
    if dynamo and rejects_model(vm, model, call, tool):
        return result
    if dynamo is not None and not (isinstance(model, Instance) and not is_layer(model)):
        if shapes in (None, NONE):
            dynamic = by_input_name(given, call.get(None, "input_names"), axes)
        else:
            dynamic = Reader(vm, result.where, names=True).read(model, given, shapes, complete=False)
        convert(
            vm,
            target,
            model,
            call,
            tool,
            [given],
            options=CaptureOptions(onnx=True, strict=None, dynamic=dynamic, dynamic_shapes=shapes),
        )
    by_default = dynamo and not {"dynamo", "dynamic_shapes"} & set(call.kwargs) and "dynamo" not in tool
    if is_layer(model):
        result.source = model
        if dynamo is False or (by_default and vm.world.project.version("torch") is None):
            result.twins = reused_twins(vm, model, call, given, older_torch=bool(dynamo))
    return result


def _symbolic_inputs(call: Call) -> dict[str, tuple[str, ...]] | None:
    """The names that `dynamic_axes` gives to the dimensions of each input. None when they are not known."""
    if call.more or len(call.args) > 3 or call.kwargs.get("dynamic_shapes", NONE) is not NONE:
        return None
    axes = python_or(call.kwargs.get("dynamic_axes", NONE), UNKNOWN)
    if not axes:
        return {}
    inputs = python_or(call.kwargs.get("input_names"))
    if not isinstance(axes, dict) or not isinstance(inputs, (list, tuple)):
        return None
    named = {name: axes[name] for name in inputs if isinstance(name, str) and name in axes}
    if not all(isinstance(spec, dict) for spec in named.values()):
        return None
    return {name: tuple(map(str, spec.values())) for name, spec in named.items()}


def _dynamo_flag(vm: Machine, call: Call) -> Value | None:
    """Scripts pass `dynamo=False` only to versions that know it, and on the others that is the default."""
    if "dynamo" in call.kwargs or not call.more:
        return present(call.kwargs["dynamo"]) if "dynamo" in call.kwargs else None
    unpacked = [k.value for k in getattr(call.node, "keywords", ()) if k.arg is None and isinstance(k.value, ast.Name)]
    tables = [one for node in unpacked for one, _ in options(vm.evaluate_or_unknown(node)) if isinstance(one, Dict)]
    flags = [present(table.table["dynamo"]) for table in tables if "dynamo" in table.table]
    return join(flags) if flags else Plain(bool) if uses_dynamo(vm, None) else None


@handles("torch.onnx.export")
def _onnx_export(vm: Machine, call: Call) -> Value:
    inputs, keywords = call.get(1, "args"), call.get(None, "kwargs")
    given = example(inputs, call, keywords)
    if isinstance(inputs, Seq) and inputs.kind == "list":
        given.args = [inputs]
    elif given.args and isinstance(last := given.args[-1], Dict) and isinstance(inputs, Seq):
        given = example(Seq(vm, "tuple", Items(tuple(given.args[:-1]))), call, last)
    dynamo = uses_dynamo(vm, _dynamo_flag(vm, call))
    model = export_onnx(vm, call.arg(0, "model"), call, "torch.onnx.export", given, dynamo)
    inputs_by_name = _symbolic_inputs(call)
    model.inputs = inputs_by_name if dynamo is False or not inputs_by_name else None  # Dynamo may rename or drop some.
    write(vm, call.get(2, "f"), model)
    program = instantiate(vm, External(ONNX_PROGRAM), Call([], {}, call.node))
    program.attrs["model_proto"] = model
    return program if dynamo is not False else NONE


@handles("torch.onnx.dynamo_export")
def _dynamo_export(vm: Machine, call: Call) -> Value:
    keywords = {name: value for name, value in call.kwargs.items() if name != "export_options"}
    export_onnx(vm, call.arg(0), call, "torch.onnx.dynamo_export", Call(call.args[1:], keywords, call.node), True)
    return UNKNOWN


@method(f"{ONNX_PROGRAM}.save")
def _save(vm: Machine, program: Instance, call: Call) -> Value:
    write(vm, call.get(0, "destination"), program.attrs.get("model_proto", UNKNOWN))
    return NONE
