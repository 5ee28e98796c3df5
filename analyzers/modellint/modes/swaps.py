"""Ways in which calling a model differs from its class's `forward`, and what earlier tools left on it."""

from dataclasses import dataclass

from modellint.interpreter import (
    NONE,
    Bound,
    Class,
    Dict,
    External,
    Fact,
    Function,
    Instance,
    Machine,
    Seq,
    Value,
    Where,
    options,
)  # fmt: skip
from modellint.interpreter.where import Conditions
from modellint.modes.inputs import unwrapped
from modellint.modes.runner import inspects
from modellint.semantics.events import Conversion
from modellint.semantics.layers import LAYER, Hook, descendants, hooks, is_layer
from modellint.semantics.tools.rehearsal import definition, hook_effect, only_forwards, usage_of
from modellint.semantics.tools.results import Converted, SwapReverted
from modellint.semantics.tools.wrappers import held_as


@dataclass(eq=False)
class RootSwap(Fact):
    """The assignment at `where` gives the root a `forward` of its own."""

    root: Instance
    swap: Value
    original: Value | None
    """The `forward` of its class, if it has one."""
    conditions: Conditions


@dataclass(eq=False)
class RootHook(Fact):
    root: Instance
    hook: Hook
    effect: str
    forward: Value | None


@dataclass(eq=False)
class CallOverridden(Fact):
    """A `__call__` that does more than run `forward`."""

    layer: Instance
    function: Function
    forward: Value | None
    is_root: bool


@dataclass(eq=False)
class VariadicForward(Fact):
    """The function at `where` gathers the inputs in `*args`, which `dynamic_shapes` does not allow for."""

    function: Function
    swap: Where | None


@dataclass(eq=False)
class MethodCycle(Fact):
    """An attribute of a GraphModule, set at `where`, is a method bound to that GraphModule."""

    name: str


@dataclass(eq=False)
class PreparedPickled(Fact):
    prepared: Where
    tool: str
    is_float: bool


def _root(conversion: Conversion) -> Instance | None:
    model = conversion.model
    while isinstance(model, Instance) and (name := held_as(model)):
        model = model.attrs.get(name, NONE)
    return model if is_layer(model) and not isinstance(model, Converted) else None


def _class_forward(vm: Machine, layer: Instance) -> Value | None:
    found = layer.lookup(vm, "forward")
    bound = found and found.bind(vm, layer, layer.cls, layer.where.node)
    return None if isinstance(bound, Bound) and bound.function == External(f"{LAYER}.forward") else bound


@inspects("fx")
def inspect_root(vm: Machine, conversion: Conversion) -> None:
    root, node = _root(conversion), conversion.where.node
    if root is None or conversion.options.get("method") not in (None, "forward"):
        return
    original = _class_forward(vm, root)
    if "forward" in root.attrs and "forward" in root.stores:
        for swap, conditions in options(root.attrs["forward"]):
            differs = definition(swap) and only_forwards(vm, swap, original, node) is False
            if differs and not (original and only_forwards(vm, original, swap, node)):
                vm.record(RootSwap(root.stores["forward"], root, swap, original, conditions))
    for hook in hooks(root):
        if hook.kind != "other" and (definition(hook.function) or isinstance(hook.function, Instance)):
            vm.record(
                RootHook(hook.where, root, hook, hook_effect(vm, root, hook), root.attrs.get("forward", original))
            )
    _inspect_call(vm, root, True)


@inspects("script")
def inspect_calls(vm: Machine, conversion: Conversion) -> None:
    root = _root(conversion)
    parts = descendants(root) if root else {}
    overriding = [layer for layer in parts if isinstance(layer.cls, Class) and _own_call(vm, layer)]
    if root is None or not overriding:
        return
    called = {call.layer for call in usage_of(vm, root, conversion.where.node).calls}
    for layer in overriding:
        if layer is root or layer in called:
            _inspect_call(vm, layer, layer is root)


def _own_call(vm: Machine, layer: Instance) -> Function | None:
    found = layer.lookup(vm, "__call__")
    return found if isinstance(found, Function) and found is not layer.lookup(vm, "forward") else None


def _inspect_call(vm: Machine, layer: Instance, is_root: bool) -> None:
    function = _own_call(vm, layer)
    if function is None or "forward" in layer.attrs:
        return
    forward, call = _class_forward(vm, layer), Bound(function, layer)
    layer.note(vm, "hooks", ())
    if forward is None or only_forwards(vm, call, forward, function.node) is False:
        vm.record(CallOverridden(function.where, layer, function, forward, is_root))


@inspects("export")
def inspect_signature(vm: Machine, conversion: Conversion) -> None:
    root, shapes = _root(conversion), conversion.options.get("dynamic_shapes")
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


@inspects("deepcopy", "pickle")
def inspect_results(vm: Machine, conversion: Conversion) -> None:
    if not conversion.real or not is_layer(conversion.model):
        return
    for layer in descendants(conversion.model):
        if conversion.target == "pickle" and "prepared" in layer.notes and not conversion.options.get("by_value"):
            prepared, tool = layer.notes["prepared"]
            vm.record(PreparedPickled(conversion.where, prepared, tool, not isinstance(layer, Converted)))
        if not isinstance(layer, Converted) or layer.path or layer.conversion.target != "fx":
            continue
        cycles = [name for name, value in layer.attrs.items() if isinstance(value, Bound) and value.receiver is layer]
        if conversion.target == "deepcopy":
            vm.facts += [MethodCycle(layer.stores[name], name) for name in cycles if name in layer.stores]
        if "forward" in layer.attrs and "forward" in layer.stores:
            vm.record(SwapReverted(layer.stores["forward"], conversion.target, conversion.where))
