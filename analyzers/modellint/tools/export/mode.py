"""`torch.export`: the model runs once, on tensors that have shapes and no values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from modellint.interpreter import (
    TRUE,
    Call,
    External,
    Fact,
    Frame,
    Instance,
    Machine,
    Plain,
    Raised,
    Seq,
    Unfollowed,
    Value,
    Where,
)
from modellint.models.events import Conversion
from modellint.models.layers import has_parameters, run_once
from modellint.models.sizing import facts_of
from modellint.models.tensors import Tensor, tensors_in
from modellint.shapes import Predicate, Test, eq
from modellint.tools.export import cond, limits
from modellint.tools.export.facts import BadOutput, DataSize, StrictRefusal
from modellint.tools.export.pytrees import DISTRIBUTION, strangers
from modellint.tools.export.sizes import is_doubtful
from modellint.tools.export.values import Valueless, as_numbers, open_numbers
from modellint.tools.tracing.capture import COMPILING, DataRead
from modellint.tools.tracing.limits import Limit
from modellint.tools.tracing.masks import BYTE_MASK, compared_mask, has_byte_mask
from modellint.tools.tracing.mode import DataAssigned, RefusedCall
from modellint.tools.tracing.recording import builds_layer

_PACKED = "packed sequence"
"""The `extra` of what stands for one."""


class Export(Valueless):
    guards = COMPILING | {"torch.compiler.is_exporting"}

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.guards |= {
            "torch.fx._symbolic_trace.is_fx_tracing" if self.runs_python else "torch.compiler.is_dynamo_compiling"
        }
        self._saving: set[ast.AST] = set()
        """The operations whose gradient needs their result."""
        self._last_return: Where | None = None

    def run(self, vm: Machine) -> None:
        known = len(vm.facts)
        try:
            super().run(vm)
        finally:
            vm.facts[known:] = self._certain(vm.facts[known:])
            self.finish(vm)

    def _certain(self, facts: list[Fact]) -> Iterator[Fact]:
        """Export takes one way at a test on sizes. Where we took both, a fault on either is no sure one."""
        for fact in facts:
            where = fact.where
            if self.strict is not False and isinstance(fact, (DataRead, DataAssigned)):
                continue
            if isinstance(fact, Unfollowed) or not any(map(is_doubtful, where.conditions)):
                yield fact
            elif self.conversion.real:
                test = next(filter(is_doubtful, where.conditions)).where
                yield Unfollowed(test, "which way this test goes, and one way may not export")
            else:
                stated = tuple(
                    one._replace(subject=Plain(bool)) if is_doubtful(one) else one for one in where.conditions
                )
                fact.where = Where(where.frame, where.node, stated, where.scopes)
                yield fact

    def run_again(self, run: Callable[[], Value]) -> Value:
        guards = len(self.size_guards)
        result = super().run_again(run)
        del self.size_guards[guards:]
        return result

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        name = callee.name
        self.call_external(vm, name, call)
        self._refuse(vm, name, call)
        if not name.startswith("torch."):
            return None
        if name == cond.COND:
            return self._cond(vm, call)
        self.sizes_passed(vm, name, call)
        self._check_numbers(vm, name, call)
        self._check_mask(vm, name, call)
        if name == "torch.nn.functional.pad" and len(call.args) > 1 and isinstance(amounts := call.args[1], Seq):
            call = call.with_args([call.args[0], as_numbers(vm, amounts, call.node), *call.args[2:]])
        result = vm.library.call(vm, callee, call)
        if isinstance(result, Tensor) and result.where.node is call.node:
            self.made(vm, name, call, result)
        return result

    def made(self, vm: Machine, name: str, call: Call, result: Tensor) -> None:
        super().made(vm, name, call, result)
        last = name.rpartition(".")[2]
        if last in ("pack_padded_sequence", "pack_sequence"):
            result.extra = _PACKED
        elif name.startswith("torch.distributions.") and last[0].isupper():
            result.extra = DISTRIBUTION
        elif last in limits.SAVE_RESULT:
            self._saving.add(call.node)

    def shaped(self, vm: Machine, name: str, call: Call, result: Value) -> Value:
        self._check_mask(vm, name, call)
        return super().shaped(vm, name, call, result)

    def _check_mask(self, vm: Machine, name: str, call: Call) -> None:
        if has_byte_mask(name, call):
            vm.record(RefusedCall(vm.where(call.node), BYTE_MASK))

    def _refuse(self, vm: Machine, name: str, call: Call) -> None:
        limit = limits.BOTH.get(name) or (limits.NON_STRICT.get(name) if self.strict is False else None)
        if limit is not None and limit.applies(call) and not builds_layer(vm.where(call.node)):
            vm.record(RefusedCall(vm.where(call.node), limit))
        elif self.strict and name in limits.STRICT:
            what = f"`{name.removeprefix('torch.Tensor.')}`"
            vm.record(StrictRefusal(vm.where(call.node), what, limits.STRICT[name]))
        elif name == "torch.autograd.grad" and self._needs_saved(call.arg(0, "outputs"), call.arg(1, "inputs")):
            vm.record(RefusedCall(vm.where(call.node), limits.SAVED_RESULT))

    def _needs_saved(self, outputs: Value, inputs: Value) -> bool:
        """Whether such an operation lies between the inputs and the outputs."""
        pending, seen = list(tensors_in([outputs])), set(tensors_in([inputs]))
        while pending:
            if (tensor := pending.pop()) not in seen and tensor.grad:
                if tensor.where.node in self._saving:
                    return True
                seen.add(tensor)
                pending += tensor.operands
        return False

    def _check_numbers(self, vm: Machine, name: str, call: Call) -> None:
        """Operators that need an argument as a Python number, or that branch on a size in Python."""
        place = limits.PLAIN_NUMBERS.get(name)
        if name == limits.INTERPOLATE and call.get(4, "align_corners") is TRUE:
            place = 1, "size"
        given = call.get(*place) if place else None
        for number in () if "split" in name and isinstance(given, Seq) else open_numbers(vm, given)[:1]:
            vm.record(DataSize(vm.where(call.node), name, (number.where, "it comes from here")))
        metas = [tensor.meta for tensor in tensors_in(call.args[:2], 0)] if name in limits.ASK_SIZES else []
        if len(metas) == 2 and all(meta.ranked for meta in metas):
            self._asks(vm, list(map(eq, metas[0].sizes, metas[1].sizes)), call.node, name)
        elif len(metas) == 1:
            self._asks(vm, [eq(metas[0].numel, 0)], call.node, name)

    def _asks(self, vm: Machine, tests: list[Predicate], node: ast.AST, name: str) -> None:
        for test in tests:
            if isinstance(test, Test) and test.data_dependent and facts_of(vm).prove(test) is None:
                self.needs_data(vm, list(test.sizes()), node, name)

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        result = super().call_layer(vm, layer, call)
        if result or self.strict is not False or not vm.expects("TypeError"):
            return result
        try:
            return run_once(vm, layer, call)
        except Raised as error:
            if error.name == "TypeError" and error.where is not None and error.where.node is call.node:
                vm.record(RefusedCall(vm.where(call.node), limits.CAUGHT_IN_LAYER))
            raise

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        super().stock_forward(vm, layer, call)
        first, name = call.get(0), layer.class_name
        if compared := compared_mask(vm, layer, call):
            vm.record(RefusedCall(vm.where(call.node), Limit(("export",), f"how {compared[0]}", compared[1])))
        if not isinstance(first, Tensor):
            return
        if first.extra is _PACKED and name in ("LSTM", "GRU", "RNN") and not self.strict:
            vm.record(RefusedCall(vm.where(call.node), limits.PACKED_RECURRENCE))
        elif self.strict and self.is_new(vm, layer) and has_parameters(layer):
            vm.record(StrictRefusal(layer.where, "a layer that is built in `forward`", "build it in `__init__`"))
        elif name.startswith("BatchNorm"):
            self._asks(vm, [eq(first.meta.numel, 0)], call.node, f"torch.nn.{name}")
        elif name.lower() in limits.SAVE_RESULT:
            self._saving.add(call.node)

    def _cond(self, vm: Machine, call: Call) -> Value:
        """Dynamo traces the branches, whatever traces the rest."""
        outer = self.strict, self.runs_python
        self.strict, self.runs_python = self.strict or None, False
        try:
            return cond.checked(vm, call)
        finally:
            self.strict, self.runs_python = outer

    def leave(self, vm: Machine, frame: Frame) -> None:
        super().leave(vm, frame)
        if frame.returns and frame.function and not vm.library.is_plumbing(frame.function):
            self._last_return = frame.returns[-1][1]

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        self.laid_out(vm, list(tensors_in([result])))
        where = self._last_return or self.conversion.where
        for what, made, is_far in strangers(vm, result, self.conversion.where, is_input=False):
            if self.strict is False or what != "a numpy array":
                vm.record(BadOutput(where, what, made, is_far))


def run(vm: Machine, conversion: Conversion) -> None:
    Export(vm, conversion).run(vm)
