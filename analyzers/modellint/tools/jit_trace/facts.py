"""What jit.trace refuses before it runs the model, and what the steps after it refuse."""

from modellint.interpreter import Const, Fact, Instance, Machine, Seq, Value, Where
from modellint.models.events import Conversion
from modellint.models.inputs import parameters
from modellint.models.layers import descendants, is_layer, state
from modellint.models.runner import inspects
from modellint.models.tensors import Tensor
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import leaves
from modellint.tools.tracing.refusals import Refusal


class BadFreeze(Refusal):
    """`freeze` gets a module in training mode, or one that is not TorchScript."""


class OddInput(Fact):
    """An example input holds something other than tensors. `where` is the call, or else the parameter."""

    name: str
    what: str


class TensorShared(Fact):
    """One layer has the same tensor under two names. `where` gives it the second."""

    names: tuple[str, str]
    first: Where | None


@inspects("trace")
def inspect_call(vm: Machine, conversion: Conversion) -> None:
    options, root = conversion.given(CaptureOptions), conversion.model
    if options.onnx:
        return
    for layer in descendants(root) if is_layer(root) else ():
        _check_sharing(vm, layer)
    callee = root.attribute(vm, options.method, conversion.where.node) if is_layer(root) else root
    for parameter in parameters(vm, callee or root) if conversion.examples else ():
        value = conversion.examples[0].get(parameter.position, parameter.name)
        if value is not None and (what := _oddity(value)):
            vm.record(OddInput(conversion.where if conversion.real else parameter.where, parameter.name, what))


def _oddity(value: Value) -> str:
    if isinstance(value, Seq) and value.kind == "list" and value.content.exact and not value.content.values:
        return "an empty list"
    for _, leaf in leaves(value):
        if isinstance(leaf, Const):
            return "None" if leaf.value is None else f"a Python {type(leaf.value).__name__}"
    return ""


def _check_sharing(vm: Machine, layer: Instance) -> None:
    names: dict[Tensor, str] = {}
    for name, tensor in state(layer, "parameter", "buffer", "transient"):
        first = names.setdefault(tensor.operands[0] if tensor.role != "parameter" and tensor.operands else tensor, name)
        if first != name and layer.attrs.get(name) is tensor and name in layer.stores:
            vm.record(TensorShared(layer.stores[name], (first, name), layer.stores.get(first)))
