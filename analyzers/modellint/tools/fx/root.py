"""What FX ignores on the root: a `forward` of its own, hooks and `__call__`."""

from modellint.interpreter import (
    Fact,
    Instance,
    Machine,
    Value,
    options,
)
from modellint.interpreter.where import Conditions
from modellint.models.events import Conversion
from modellint.models.layers import Hook, hooks
from modellint.models.runner import inspects
from modellint.tools.tracing.rehearsal import definition, hook_effect, only_forwards
from modellint.tools.tracing.swaps import class_forward, inspect_call, root_of


class RootSwap(Fact):
    """The assignment at `where` gives the root a `forward` of its own."""

    root: Instance
    swap: Value
    original: Value | None
    """The `forward` of its class, if it has one."""
    conditions: Conditions


class RootHook(Fact):
    root: Instance
    hook: Hook
    effect: str
    forward: Value | None


@inspects("fx")
def inspect_root(vm: Machine, conversion: Conversion) -> None:
    root, node = root_of(conversion), conversion.where.node
    if root is None or conversion.options.method != "forward":
        return
    original = class_forward(vm, root)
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
    inspect_call(vm, root, True)
