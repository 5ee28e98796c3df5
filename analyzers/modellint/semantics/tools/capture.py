"""`torch.jit.trace`, `torch.export` and both ONNX exporters."""

import ast
from typing import Any

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Const,
    Dict,
    External,
    Instance,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    constant,
    instantiate,
    join,
    options,
    present,
)  # fmt: skip
from modellint.semantics.events import EVIDENCE, convert
from modellint.semantics.layers import is_layer, method
from modellint.semantics.objects import python_or
from modellint.semantics.registry import alias, describe_class, each, handles
from modellint.semantics.tools.functions import note_called_layers, rejects_method
from modellint.semantics.tools.onnx_models import OnnxModel, write
from modellint.semantics.tools.rehearsal import usage_of
from modellint.semantics.tools.results import Converted, with_all_state
from modellint.semantics.tools.twins import reused_twins
from modellint.semantics.tools.wrappers import COMPILED, PARALLEL, unwrapped

PROGRAM, ONNX_PROGRAM = "torch.export.ExportedProgram", "torch.onnx.ONNXProgram"
DYNAMO_BY_DEFAULT = (2, 9)
_TRACING = frozenset({"torch.jit.is_tracing", "torch._C._get_tracing_state"})
_EXPORTS = (*each("torch.export", "export export_for_training"), "torch._export.capture_pre_autograd_graph")
alias(r"torch\.jit\._trace\.(trace|trace_module)", r"torch.jit.\1")
alias(r"torch\.onnx\.(?:utils\.export|_export)", "torch.onnx.export")
describe_class(PROGRAM)
describe_class(ONNX_PROGRAM)
EVIDENCE.update((*each("torch.jit", "trace trace_module"), *_EXPORTS, *each("torch.onnx", "export dynamo_export")))


def example(inputs: Value | None, call: Call, keywords: Value | None = None) -> Call:
    """The call that a tool makes of its example inputs."""
    if isinstance(inputs, Seq) and inputs.content.exact:
        arguments = list(inputs.content.values)
    else:
        arguments = [] if inputs is None or inputs is NONE else [inputs]
    table = keywords.table if isinstance(keywords, Dict) else {}
    return Call(arguments, {str(name): value for name, value in table.items()}, call.node)


def _trace(vm: Machine, model: Value, call: Call, tool: str, inputs: dict[str, Call], strict: Value | None) -> Value:
    """`inputs` has an example for each method to trace."""
    model = unwrapped(vm, model, call, "trace", tool, rejects=(COMPILED,))
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: _trace(vm, one, call, tool, inputs, strict))
    if isinstance(model, Bound) and is_layer(model.receiver) and model.function == model.receiver.lookup(vm, "forward"):
        model = model.receiver
    if rejects_method(vm, model, call, "trace", tool) or not inputs:
        return UNKNOWN
    is_strict = constant(strict or Const(True), False)
    conversions = [
        convert(vm, "trace", model, call, tool, [given], strict=is_strict, method=name)
        for name, given in inputs.items()
    ]
    name, given = next(iter(inputs.items()))
    callee = vm.attribute(model, name, call.node) if is_layer(model) and name != "forward" else model
    usage = usage_of(vm, callee, call.node, given, guards=_TRACING)
    if not is_layer(model):
        note_called_layers(vm, conversions[0], usage)
    result = with_all_state(vm, conversions[0], usage)
    if result.methods is not None:
        result.methods = tuple(inputs)
    return result


@handles("torch.jit.trace")
def _jit_trace(vm: Machine, call: Call) -> Value:
    given = example(call.get(1, "example_inputs"), call, call.get(None, "example_kwarg_inputs"))
    return _trace(vm, call.arg(0, "func"), call, "torch.jit.trace", {"forward": given}, call.get(6, "strict"))


@handles("torch.jit.trace_module")
def _trace_module(vm: Machine, call: Call) -> Value:
    inputs = call.arg(1, "inputs")
    table = inputs.table if isinstance(inputs, Dict) and inputs.exact else {}
    examples = {str(name): example(value, call) for name, value in table.items()}
    return _trace(vm, call.arg(0, "mod"), call, "torch.jit.trace_module", examples, call.get(6, "strict"))


@handles(*each("torch.jit", "freeze optimize_for_inference"), "torch.utils.mobile_optimizer.optimize_for_mobile")
def _optimise(vm: Machine, call: Call) -> Value:
    """What these keep depends on their options, so nothing is claimed to be missing."""
    if not isinstance(module := call.arg(0, "mod", "script_module"), Converted):
        return UNKNOWN
    result = module.successor(vm)
    result.methods, result.exact = None, False
    return result


def _dynamic(shapes: Value | None) -> Any:
    """The axes that a specification of dynamic shapes names: a set, True when not known, or None for none."""
    if shapes is None or shapes is NONE:
        return None
    specs = (
        shapes.table.values() if isinstance(shapes, Dict) else shapes.content.values if isinstance(shapes, Seq) else ()
    )
    axes: set[Any] = set()
    for spec in specs:
        if isinstance(spec, Dict):
            axes.update(spec.table)
        elif isinstance(spec, Seq):
            known = python_or(spec)
            axes.update(
                known
                if known and None not in known
                else [i for i, v in enumerate(spec.content.values) if v is not NONE]
            )
        elif spec is not NONE:
            return True
    return axes if isinstance(shapes, (Dict, Seq)) and all(isinstance(axis, int) for axis in axes) else True


def _export(vm: Machine, model: Value, call: Call) -> Value:
    tool = "torch.export.export"
    model = unwrapped(vm, model, call, "export", tool)
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: _export(vm, one, call))
    if rejects_method(vm, model, call, "export", tool):
        return UNKNOWN
    given, shapes = example(call.get(1, "args"), call, call.get(2, "kwargs")), call.get(3, "dynamic_shapes")
    conversion = convert(vm, "export", model, call, tool, [given], dynamic=_dynamic(shapes), dynamic_shapes=shapes)
    if isinstance(model, Converted):
        model.revert_swap(vm, conversion.where)
    return with_all_state(vm, conversion, usage_of(vm, model, call.node, given))


@handles(*_EXPORTS[:-1])
def _export_program(vm: Machine, call: Call) -> Value:
    program = instantiate(vm, External(PROGRAM), Call([], {}, call.node))
    program.notes["module"] = _export(vm, call.arg(0, "mod"), call)
    return program


handles(_EXPORTS[-1])(lambda vm, call: _export(vm, call.arg(0, "f"), call))
method(f"{PROGRAM}.module")(lambda vm, program, call: program.notes.get("module", UNKNOWN))
method(f"{PROGRAM}.run_decompositions")(lambda vm, program, call: None)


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
    if dynamo is not None and not (isinstance(model, Instance) and not is_layer(model)):
        dynamic = _dynamic(axes) or _dynamic(shapes)
        convert(vm, target, model, call, tool, [given], onnx=True, strict=False, dynamic=dynamic, dynamic_shapes=shapes)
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
