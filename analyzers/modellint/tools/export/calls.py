"""`torch.export.export`, and the program that it returns."""

from typing import Any

from modellint.interpreter import NONE, UNKNOWN, Call, Dict, External, Machine, OneOf, Seq, Value, instantiate
from modellint.interpreter.described import describe_class, each, handles
from modellint.interpreter.objects import python_or
from modellint.models.events import EVIDENCE, convert, example
from modellint.models.layers import method
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.functions import rejects_method
from modellint.tools.tracing.rehearsal import usage_of
from modellint.tools.tracing.results import Converted, with_all_state
from modellint.tools.tracing.wrappers import unwrapped

PROGRAM = "torch.export.ExportedProgram"
_EXPORTS = (*each("torch.export", "export export_for_training"), "torch._export.capture_pre_autograd_graph")
describe_class(PROGRAM)
EVIDENCE.update(_EXPORTS)


def dynamic_axes(shapes: Value | None) -> Any:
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
    conversion = convert(
        vm,
        "export",
        model,
        call,
        tool,
        [given],
        options=CaptureOptions(dynamic=dynamic_axes(shapes), dynamic_shapes=shapes),
    )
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
