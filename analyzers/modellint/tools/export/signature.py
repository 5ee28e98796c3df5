"""`dynamic_shapes` must match the signature of `forward`."""

from modellint.interpreter import (
    Dict,
    Fact,
    Function,
    Machine,
    Seq,
    Where,
)
from modellint.models.events import Conversion
from modellint.models.inputs import unwrapped
from modellint.models.runner import inspects
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.rehearsal import definition
from modellint.tools.tracing.swaps import root_of


class VariadicForward(Fact):
    """The function at `where` gathers the inputs in `*args`, which `dynamic_shapes` does not allow for."""

    function: Function
    swap: Where | None


@inspects("export")
def inspect_signature(vm: Machine, conversion: Conversion) -> None:
    root, shapes = root_of(conversion), conversion.given(CaptureOptions).dynamic_shapes
    if root is None or not conversion.examples or not isinstance(shapes, (Dict, Seq)):
        return
    forward = vm.attribute(root, "forward", conversion.where.node)
    found = definition(forward)
    if found is None or found[0].node.args.vararg is None or unwrapped(found[0]) is not found[0]:
        return
    function, named = found[0], len(found[1])
    if len(conversion.examples[0].args) <= named:
        return
    if isinstance(shapes, Dict):
        mismatched = shapes.exact and bool(shapes.table) and found[0].node.args.vararg.arg not in shapes.table
    else:
        mismatched = shapes.content.exact and any(isinstance(spec, Dict) for spec in shapes.content.values[named:])
    if mismatched:
        vm.record(VariadicForward(function.where, function, root.stores.get("forward")))
