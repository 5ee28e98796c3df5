"""`torch.export.export`, and what it checks before it runs the model."""

from dataclasses import dataclass
from functools import partial

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    Function,
    Instance,
    Machine,
    OneOf,
    Partial,
    Seq,
    Value,
    Where,
    constant,
)
from modellint.interpreter.described import each, handles
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.lint.queries import Rewrite
from modellint.models.events import EVIDENCE, convert, example
from modellint.models.inputs import parameters, unwrapped
from modellint.models.layers import hooks, is_layer
from modellint.models.tensors import Kind, Tensor
from modellint.tools.export.facts import BadArguments, BadInput, RemovedFunction
from modellint.tools.export.fixes import calls as fixes
from modellint.tools.export.program import Program, exported_module
from modellint.tools.export.pytrees import strangers
from modellint.tools.export.specs import Reader, named_inputs
from modellint.tools.tracing import wrappers
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.functions import rejects_method
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.script_functions import ScriptFunction

EXPORT, _FOR_TRAINING = each("torch.export", "export export_for_training")
_CAPTURE = "torch._export.capture_pre_autograd_graph"
_REMOVED_IN = {_FOR_TRAINING: (2, 11), _CAPTURE: (2, 6)}
_NON_STRICT_BY_DEFAULT = (2, 8)
EVIDENCE.update((EXPORT, _FOR_TRAINING, _CAPTURE))


@dataclass(frozen=True)
class ExportOptions(CaptureOptions):
    defers_guards: bool = False
    """`prefer_deferred_runtime_asserts_over_guards`."""


def _is_strict(vm: Machine, call: Call) -> bool | None:
    """Strict export has changed too much for anything to be claimed of it in a torch where it was the default."""
    version, flag = vm.world.project.version("torch"), call.get(None, "strict")
    is_old = version is not None and version < _NON_STRICT_BY_DEFAULT
    if flag is None:
        return None if is_old or call.more else False
    return None if not isinstance(flag, Const) or (is_old and flag.value) else bool(flag.value)


def _export(vm: Machine, model: Value, call: Call) -> Value:
    model = wrappers.unwrapped(vm, model, call, "export", EXPORT)
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: _export(vm, one, call))
    if rejects_method(vm, model, call, "export", EXPORT) or rejects_model(vm, model, call, EXPORT):
        return UNKNOWN
    where, inputs, keywords = vm.where(call.node), call.get(1, "args"), call.get(2, "kwargs")
    given, shapes = example(inputs, call, keywords), call.get(3, "dynamic_shapes")
    is_listed = isinstance(inputs, Seq) and inputs.content.exact and not call.more
    complete = is_listed and (keywords in (None, NONE) or (isinstance(keywords, Dict) and keywords.exact))
    if _rejects_container(vm, inputs, where.at(call.node_of(1, "args"))):
        complete = False
    elif complete and is_layer(model):
        complete = _check_signature(vm, model, given, where.at(call.node_of(1, "args")))
        _check_inputs(vm, model, given, where)
    reader = Reader(vm, where.at(call.node_of(3, "dynamic_shapes")))
    deferring = call.get(None, "prefer_deferred_runtime_asserts_over_guards")
    options = ExportOptions(
        strict=_is_strict(vm, call),
        dynamic=reader.read(model, given, shapes, complete),
        dynamic_shapes=shapes,
        complete=complete,
        defers_guards=deferring is not None and constant(deferring) is not False,
    )
    vm.facts += reader.refusals
    conversion = convert(vm, "export", model, call, EXPORT, [given], options=options)
    if isinstance(model, Converted):
        model.revert_swap(vm, conversion.where)
    return exported_module(vm, conversion, given)


def rejects_model(vm: Machine, model: Value, call: Call, tool: str) -> bool:
    """Whether it is TorchScript or, for `torch.export.export`, a function."""
    where = vm.where(call.node_of(0, "mod", "model"))
    if isinstance(model, ScriptFunction) or (isinstance(model, Instance) and model.is_a(vm, SCRIPT_BASE)):
        what, advice = "a scripted or traced one", "export the original module"
        causes = [(model.where, "it becomes TorchScript here")]
    elif tool == EXPORT and isinstance(model, (Function, Partial)):
        what, advice, causes = "a function", "call the function from the `forward` of a module", []
    else:
        return False
    vm.record(BadArguments(where, "export", f"{tool} raises: it needs an `nn.Module`, not {what}.", advice, causes))
    return True


def _rejects_container(vm: Machine, inputs: Value | None, where: Where) -> bool:
    is_tensor = isinstance(inputs, Tensor) and inputs.kind is Kind.TENSOR and inputs.meta.ranked
    is_list = isinstance(inputs, Seq) and inputs.kind == "list"
    if not (is_tensor or is_list or isinstance(inputs, Dict)):
        return False
    what = "a tensor" if is_tensor else "a list" if is_list else "a dict"
    advice = "write `(x,)`, with the comma" if is_tensor else "use a tuple" if is_list else "pass it as `kwargs`"
    rewrite: Rewrite | None = partial(fixes.as_tuple, is_list=is_list) if is_tensor or is_list else None
    message = f"torch.export raises: the example inputs must be a tuple, and this is {what}."
    vm.record(BadArguments(where, "export", message, advice, rewrite=rewrite))
    return True


def _check_signature(vm: Machine, model: Instance, given: Call, where: Where) -> bool:
    forward = model.attribute(vm, "forward", where.node) or UNKNOWN
    function, named = unwrapped(forward), parameters(vm, forward)
    if function is None or hooks(model) or isinstance(model, Converted):
        return True
    signature, positional = function.node.args, sum(one.position is not None for one in named)
    missing = [one.name for one in named if one.default is None and given.get(one.position, one.name) is None]
    extra = [name for name in given.kwargs if signature.kwarg is None and all(one.name != name for one in named)]
    if signature.vararg is None and len(given.args) > positional:
        why = f"there are {len(given.args)} example inputs, and `forward` takes {positional}"
    elif missing or extra:
        why = f"there is no example for `{missing[0]}`" if missing else f"`forward` has no parameter `{extra[0]}`"
    else:
        return True
    advice = "give the arguments of one call of the model"
    vm.record(BadArguments(where, "export", f"torch.export raises: {why}.", advice, [(function.where, "`forward`")]))
    return False


def _check_inputs(vm: Machine, model: Instance, given: Call, where: Where) -> None:
    inputs, _ = named_inputs(vm, model.attribute(vm, "forward", where.node) or UNKNOWN, given)
    for name, value in inputs.items():
        for what, made, maybe_registered in strangers(vm, value, where, is_input=True):
            message = f"torch.export raises: the input `{name}` holds {what}, which it cannot take apart."
            message += " Unless another file registers that class." * maybe_registered
            advice = "pass tensors and constants in tuples, lists and dicts, or keep this on the module"
            vm.record(
                BadInput(
                    where, "export", message, advice, [(made, "made here")] if made else [], None, maybe_registered
                )
            )


def _entry(name: str) -> None:
    @handles(name)
    def export(vm: Machine, call: Call) -> Value:
        version, removed = vm.world.project.version("torch"), _REMOVED_IN.get(name)
        if removed and (version is None or version >= removed):
            message = f"This raises: `{name}` is gone from torch {removed[0]}.{removed[1]} on."
            advice = "call `torch.export.export`" + " and take `.module()`" * (name == _CAPTURE)
            rewrite = partial(fixes.use_export, module=name == _CAPTURE)
            vm.record(RemovedFunction(vm.where(call.node), "export", message, advice, rewrite=rewrite))
        module = _export(vm, call.arg(0, "mod", "f"), call)
        return module if name == _CAPTURE else Program(vm, module, call.node)


for _name in (EXPORT, _FOR_TRAINING, _CAPTURE):
    _entry(_name)
