"""Both ONNX exporters."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from modellint.interpreter import (
    NONE,
    TRUE,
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
from modellint.lint.queries import Rewrite
from modellint.models.events import EVIDENCE, ScriptFact, convert, example
from modellint.models.layers import is_layer, method
from modellint.models.tensors import meta_of
from modellint.syntax.nodes import dotted
from modellint.tools.export.calls import rejects_model
from modellint.tools.export.fixes.calls import as_tuple
from modellint.tools.export.program import Program
from modellint.tools.export.specs import Reader
from modellint.tools.onnx import axes, fixes
from modellint.tools.onnx.facts import DEFAULT, LEGACY, TARGET, OnnxOptions, RejectedArgument
from modellint.tools.onnx.files import OnnxModel, write
from modellint.tools.onnx.mode import is_default
from modellint.tools.onnx.operators import table
from modellint.tools.onnx.twins import reused_twins
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.wrappers import COMPILED, PARALLEL, unwrapped

ONNX_PROGRAM = "torch.onnx.ONNXProgram"
EXPORT = "torch.onnx.export"
_CAPTURE = "torch.onnx.utils._trace"
_REGISTER = "torch.onnx.register_custom_op_symbolic"
_OWN_TRANSLATIONS = frozenset({"custom_translation_table", "operator_export_type", "custom_opsets"})
_PLAIN_SIGNATURE_SINCE = (2, 11)
"""Before, some versions took more by position, and some ignored unknown keywords."""
_REMOVED = frozenset(
    {"example_outputs", "enable_onnx_checker", "strip_doc_string", "use_external_data_format", "fallback"}
)
alias(r"torch\.onnx\.(?:utils\.export|_export)", "torch.onnx.export")
describe_class(ONNX_PROGRAM)
EVIDENCE.update(each("torch.onnx", "export dynamo_export"))


def uses_dynamo(vm: Machine, flag: Value | None) -> bool | None:
    if flag is not None:
        values = {constant(one) for one, _ in options(flag)}
        return bool(values.pop()) if len(values) == 1 and None not in values else None
    return is_default(vm)


def _training(mode: Value | None) -> bool | None:
    if mode is None:
        return False
    return {"EVAL": False, "TRAINING": True}.get(mode.name.rpartition(".")[2]) if isinstance(mode, External) else None


def export_onnx(
    vm: Machine, call: Call, given: Call, dynamo: bool | None, complete: bool = False, tool: str = EXPORT
) -> OnnxModel:
    """Fire the target, and describe the file that is written. `complete` says that `given` has all the inputs."""
    result, via = OnnxModel(vm.where(call.node)), DEFAULT if dynamo else LEGACY
    rejects = () if dynamo is not False else (PARALLEL[0], COMPILED)
    model = unwrapped(vm, call.arg(0, "model"), call, via, tool, rejects)
    opset = constant(call.get(None, "opset_version"))
    has_own = call.more or not _OWN_TRANSLATIONS.isdisjoint(call.kwargs) or _REGISTER in vm.heap.notes
    common = OnnxOptions(opset=opset if isinstance(opset, int) else None, stock_translations=not has_own)
    common = replace(common, training=_training(call.get(None, "training")))
    if isinstance(model, Program) and isinstance(module := model.notes["module"], Converted):
        convert(vm, TARGET, module.conversion.model, call, tool, module.conversion.examples[:1], common)
    elif dynamo and rejects_model(vm, model, call, tool):
        return result
    elif dynamo is None:
        vm.give_up("which exporter `dynamo` chooses", result.where, "Pass `dynamo=True` or `dynamo=False`.")
    elif not (isinstance(model, Instance) and not is_layer(model)):
        shapes = call.get(None, "dynamic_shapes")
        if shapes in (None, NONE) or not dynamo:
            dynamic = axes.read(vm, call, given, via, complete)
        else:
            reader = Reader(vm, vm.where(call.node_of(None, "dynamic_shapes")), names=True)
            dynamic = reader.read(model, given, shapes, complete)
            vm.facts += reader.refusals
        chosen = replace(common, via=via, dynamic=dynamic, dynamic_shapes=shapes, complete=complete)
        convert(vm, TARGET, model, call, tool, [given], chosen)
    by_default = dynamo and not {"dynamo", "dynamic_shapes"} & set(call.kwargs)
    if is_layer(model):
        result.source = model
        if dynamo is False or (by_default and vm.world.project.version("torch") is None):
            result.twins = reused_twins(vm, model, call, given, older_torch=bool(dynamo))
    return result


def _check_arguments(vm: Machine, call: Call, dynamo: bool | None) -> None:
    where, via, version = vm.where(call.node), DEFAULT if dynamo else LEGACY, vm.world.project.version("torch")
    inputs, shapes = call.get(1, "args"), call.get(None, "dynamic_shapes")
    callee = dotted(where.node.func) if isinstance(where.node, ast.Call) else ""
    is_internal = callee.endswith(("utils.export", "._export"))
    if is_internal or (version is not None and version < _PLAIN_SIGNATURE_SINCE):
        return

    def reject(why: str, advice: str, at: ast.AST = call.node, rewrite: Rewrite | None = None) -> None:
        message = f"torch.onnx.export raises: {why}."
        vm.record(RejectedArgument(where.at(at), via, message, advice, rewrite=rewrite))

    if strays := [name for name in call.kwargs if name not in table()["parameters"]]:
        rewrite = partial(fixes.without_keywords, names=strays) if _REMOVED.issuperset(strays) else None
        close = [] if rewrite else get_close_matches(strays[0], table()["parameters"], 1)
        advice = f"write `{close[0]}`" if close else "leave it out"
        reject(f"this version has no parameter `{strays[0]}`", advice, rewrite=rewrite)
    elif len(call.args) > 3:
        reject("it takes only the model, the inputs and the file by position", "pass the others by keyword")
    elif dynamo is False and shapes is not None and shapes.truth(vm, call.node):
        advice = "use `dynamic_axes`, or leave out `dynamo=False`"
        reject("`dynamo=False` takes no `dynamic_shapes`", advice, call.node_of(None, "dynamic_shapes"))
    elif dynamo and isinstance(inputs, Seq) and inputs.kind == "list" and "dynamic_axes" not in call.kwargs:
        rewrite = partial(as_tuple, is_list=True)
        reject(
            "the example inputs must be a tuple, and this is a list", "use a tuple", call.node_of(1, "args"), rewrite
        )


@contextmanager
def _serving(vm: Machine) -> Iterator[None]:
    """What the capture refuses in here breaks this target too."""
    known = len(vm.facts)
    yield
    for fact in vm.facts[known:]:
        if isinstance(fact, ScriptFact):
            fact.serves = TARGET


def _symbolic_inputs(call: Call) -> dict[str, tuple[str, ...]] | None:
    """The names that `dynamic_axes` gives to the dimensions of each input. None when they are not known."""
    if call.more or len(call.args) > 3 or call.kwargs.get("dynamic_shapes", NONE) is not NONE:
        return None
    declared = python_or(call.kwargs.get("dynamic_axes", NONE), UNKNOWN)
    if not declared:
        return {}
    inputs = python_or(call.kwargs.get("input_names"))
    if not isinstance(declared, dict) or not isinstance(inputs, (list, tuple)):
        return None
    named = {name: declared[name] for name in inputs if isinstance(name, str) and name in declared}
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


@handles(EXPORT)
def _onnx_export(vm: Machine, call: Call) -> Value:
    inputs, keywords = call.get(1, "args"), call.get(None, "kwargs")
    given = example(inputs, call, keywords)
    dynamo = uses_dynamo(vm, _dynamo_flag(vm, call))
    if isinstance(inputs, Seq) and inputs.kind == "list":
        given.args = given.args if dynamo else [inputs]
    elif given.args and isinstance(last := given.args[-1], Dict) and isinstance(inputs, Seq):
        given = example(Seq(vm, "tuple", Items(tuple(given.args[:-1]))), call, last)
    is_listed = meta_of(inputs).ranked or (isinstance(inputs, Seq) and inputs.kind == "tuple" and inputs.content.exact)
    complete = is_listed and (keywords in (None, NONE) or (isinstance(keywords, Dict) and keywords.exact))
    with _serving(vm):
        _check_arguments(vm, call, dynamo)
        model = export_onnx(vm, call, given, dynamo, complete and not call.more)
    inputs_by_name = _symbolic_inputs(call)
    model.inputs = inputs_by_name if dynamo is False or not inputs_by_name else None  # Dynamo may rename or drop some.
    write(vm, call.get(2, "f"), model)
    program = instantiate(vm, External(ONNX_PROGRAM), Call([], {}, call.node))
    program.attrs["model_proto"] = model
    return program if dynamo is not False else NONE


@handles("torch.onnx.dynamo_export")
def _dynamo_export(vm: Machine, call: Call) -> Value:
    keywords = {name: value for name, value in call.kwargs.items() if name != "export_options"}
    with _serving(vm):
        if is_default(vm):
            message = "This raises: `torch.onnx.dynamo_export` is gone from torch 2.9 on."
            vm.record(RejectedArgument(vm.where(call.node), DEFAULT, message, "call `torch.onnx.export`"))
        plain = Call(call.args[:1], {"dynamo": TRUE}, call.node)
        export_onnx(vm, plain, Call(call.args[1:], keywords, call.node), True, tool="torch.onnx.dynamo_export")
    return UNKNOWN


@handles(_CAPTURE)
def _capture(vm: Machine, call: Call) -> Value:
    """Nothing is translated, so only the capture can fail."""
    model = unwrapped(vm, call.arg(0, "func"), call, LEGACY, _CAPTURE, (COMPILED,))
    given = example(call.get(1, "args"), call, call.get(None, "kwargs"))
    convert(vm, LEGACY, model, call, _CAPTURE, [given], CaptureOptions(onnx=True))
    return UNKNOWN


@handles(_REGISTER)
def _register(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _REGISTER, TRUE)
    return NONE


@method(f"{ONNX_PROGRAM}.save")
def _save(vm: Machine, program: Instance, call: Call) -> Value:
    write(vm, call.get(0, "destination"), program.attrs.get("model_proto", UNKNOWN))
    return NONE
