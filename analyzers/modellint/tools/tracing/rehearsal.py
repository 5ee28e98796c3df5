"""Dry runs that ask what a piece of model code touches. They leave no trace on the heap or among the facts."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import NamedTuple

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    Function,
    Instance,
    Items,
    Machine,
    OutOfBudget,
    Partial,
    Plain,
    Raised,
    Seq,
    Unfollowed,
    Value,
    Where,
    options,
    tuple_of,
)  # fmt: skip
from modellint.models.layers import Hook, hooks, run_with_hooks
from modellint.models.mode import Mode
from modellint.models.tensors import Origin, Tensor, result_of_call, tensors_in

LeafTest = Callable[[Machine, Instance], bool | None]


def stand_in(vm: Machine, node: ast.AST, mark: object = None) -> Tensor:
    """An input. Any operation on it drops the mark."""
    tensor = Tensor(vm.where(node), Origin.INPUT)
    tensor.traced, tensor.extra = True, mark
    return tensor


def definition(callee: Value) -> tuple[Function, list[str]] | None:
    """The source function behind a callable, and the positional parameters that are still to be given."""
    if isinstance(callee, Function):
        return callee, [parameter.arg for parameter in (*callee.node.args.posonlyargs, *callee.node.args.args)]
    inner = definition(callee.function) if isinstance(callee, (Bound, Partial)) else None
    if inner is None:
        return None
    if isinstance(callee, Partial):
        return inner[0], [name for name in inner[1][len(callee.args) :] if name not in callee.kwargs]
    return inner[0], inner[1][1:]


def any_arguments(vm: Machine, callee: Value, node: ast.AST) -> Call:
    """A call that takes every way: tensors for required parameters, and open values for the others."""
    found = definition(callee)
    if found is None or not found[1]:
        return Call([stand_in(vm, node, 0)], {}, node)
    defaults = found[0].defaults(vm)
    return Call([Plain(label=n) if n in defaults else stand_in(vm, node, i) for i, n in enumerate(found[1])], {}, node)


def rehearse(vm: Machine, mode: Mode, where: Where, run: Callable[[], Value]) -> tuple[Value, bool]:
    """The result of `run` under `mode`, and whether all of it could be followed."""
    steps, active, budget = vm.steps, vm.summaries.active, vm.budget
    try:
        with vm.sandbox(mode, vm.limits.rehearsal_steps) as facts:
            return run(), not any(isinstance(fact, Unfollowed) for fact in facts)
    except Raised:
        return UNKNOWN, False
    except OutOfBudget:
        vm.give_up("what the converted model keeps, as the model is too large", where)
        return UNKNOWN, False
    finally:
        vm.steps, vm.summaries.active = steps, active  # A dry run costs the evaluation nothing.
        vm.allow(budget - steps)


class LayerCall(NamedTuple):
    layer: Instance
    where: Where
    parent: LayerCall | None


class Usage(Mode):
    """What one run called and read."""

    def __init__(self, is_leaf: LeafTest | None = None) -> None:
        self.is_leaf = is_leaf
        self.complete = False
        self.calls: list[LayerCall] = []
        self.whole: set[Instance] = set()
        """Leaves, which the tool keeps as they are."""
        self.reads: dict[tuple[Instance, str], Where] = {}
        self.functions: list[tuple[Class, Where]] = []
        """Each `autograd.Function` that was applied."""
        self.recorders: dict[Hook, Instance] = {}
        """Hooks that ran and kept a tensor which the model itself never used."""
        self.fed_by: dict[Instance, Instance] = {}
        """For a leaf that gets another's output directly, that other."""
        self._made_by: dict[Value, Instance] = {}
        self._running: LayerCall | None = None
        self._in_hook = False

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        outer = self._running
        self.calls.append(LayerCall(layer, vm.where(call.node), outer))
        leaf = self.is_leaf(vm, layer) if self.is_leaf else False
        if leaf is not False:
            self.whole.add(layer)
            if leaf:
                if (earlier := self._made_by.get(call.arg(0))) is not None:
                    self.fed_by[layer] = earlier
                output = result_of_call(vm, call)
                self._made_by[output] = layer
                return output
        self._running = self.calls[-1]
        try:
            result = vm.summaries.call_once(layer, call, lambda: self._without_recorders(vm, layer, call))
        finally:
            self._running = outer
        return result

    def _without_recorders(self, vm: Machine, layer: Instance, call: Call) -> Value:
        """Recording hooks get a tensor of their own, so that a later use of it can be told."""
        registered = hooks(layer)
        recorders = [hook for hook in registered if hook_effect(vm, layer, hook) == "records"]
        if not recorders:
            return run_with_hooks(vm, layer, call)
        layer.note(vm, "hooks", tuple(hook for hook in registered if hook not in recorders))
        result = run_with_hooks(vm, layer, call)
        layer.note(vm, "hooks", registered)
        self._in_hook = True
        for hook in recorders:
            self.recorders[hook] = layer
            _fire(vm, layer, hook)
        self._in_hook = False
        return result

    def consume(self, tensors: list[Tensor]) -> None:
        sources = [tensor.source[0] for tensor in tensors if tensor.source]
        self.recorders = {hook: layer for hook, layer in self.recorders.items() if hook.where not in sources}

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        if self.recorders and not self._in_hook:
            self.consume(operands)

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        for name, value in layer.attrs.items():
            if isinstance(value, Tensor):
                self.reads.setdefault((layer, name), vm.where(call.node))

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        self.reads.setdefault((owner, name), vm.where(node))
        return tensor

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if name == "torch.autograd.Function.apply" and isinstance(cls := call.get(0), Class):
            self.functions.append((cls, vm.where(call.node)))
        return None


def usage_of(
    vm: Machine,
    callee: Value,
    node: ast.AST,
    call: Call | None = None,
    is_leaf: LeafTest | None = None,
    guards: frozenset[str] = frozenset(),
) -> Usage:
    """Run a layer, method or function, on the given arguments or else on any."""
    usage = Usage(is_leaf)
    usage.guards = guards
    entry = (callee.attribute(vm, "forward", node) or callee) if isinstance(callee, Instance) else callee
    given = call or any_arguments(vm, entry, node)
    arguments = [stand_in(vm, node) if isinstance(value, Tensor) else value for value in given.args]
    result, usage.complete = rehearse(
        vm, usage, vm.where(node), lambda: callee.call(vm, Call(arguments, given.kwargs, node, given.rest))
    )
    usage.consume(list(tensors_in([result])))
    return usage


def _fire(vm: Machine, layer: Instance, hook: Hook) -> Value:
    tensor = stand_in(vm, hook.where.node)
    tensor.source = (hook.where, "hook")
    output = [tensor] if hook.kind == "post" else []
    return vm.call(hook.function, hook.where.node, layer, tuple_of(vm, tensor), *output)


def hook_effect(vm: Machine, layer: Instance, hook: Hook) -> str:
    """`changes` the data, `records` it somewhere outside the layer's own tensors, or "" when neither is seen."""
    if hook.kind == "other" or not (definition(hook.function) or isinstance(hook.function, Instance)):
        return ""
    kept: list[bool] = []

    def run() -> Value:
        mark = vm.heap.mark()
        result = _fire(vm, layer, hook)
        for _, _, _, value in vm.heap.rewind(mark).values():
            stored = tensors_in(value.values if isinstance(value, Items) else [value])
            kept.extend(tensor.source is not None and tensor.source[0] is hook.where for tensor in stored)
        return result

    result, _ = rehearse(vm, Mode(), hook.where, run)
    if any(isinstance(one, (Tensor, Seq)) and not _is_given(one, hook) for one, _ in options(result)):
        return "changes"
    return "records" if any(kept) else ""


def _is_given(value: Value, hook: Hook) -> bool:
    """Whether a hook returned just what it was given."""
    return all(tensor.where.node is hook.where.node for tensor in tensors_in([value]))


class _Stub(Mode):
    """Stands in for one function, and notes whether it got the inputs untouched."""

    def __init__(self, function: Value, receiver: Instance) -> None:
        self.function = function
        self.receiver = receiver
        self.reached = self.altered = False

    def _stand_in(self, vm: Machine, call: Call) -> Value | None:
        if call.get(0) is not self.receiver:
            return None
        self.reached = True
        self.altered |= any(tensor.traced and tensor.extra is None for tensor in tensors_in(call.values()))
        return stand_in(vm, call.node, self)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        return self._stand_in(vm, call) if function is self.function else None

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        return self._stand_in(vm, call) if name == getattr(self.function, "name", None) else None


def only_forwards(vm: Machine, outer: Value, inner: Value | None, node: ast.AST) -> bool | None:
    """Whether calling `outer` just returns what the bound method `inner` makes of the same inputs. None if unknown."""
    if not isinstance(inner, Bound) or not isinstance(inner.receiver, Instance):
        return False
    stub = _Stub(inner.function, inner.receiver)
    result, complete = rehearse(vm, stub, vm.where(node), lambda: outer.call(vm, any_arguments(vm, outer, node)))
    results = [one for one, _ in options(result) if one is not NONE]
    if not stub.reached or stub.altered or any(isinstance(one, Tensor) and one.extra is not stub for one in results):
        return False
    if results and all(isinstance(one, Tensor) for one in results):
        return True
    return False if complete and result is not UNKNOWN else None
