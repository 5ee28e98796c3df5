"""`torch.export`: the model runs once, on tensors that have shapes and no values."""

from __future__ import annotations

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Dict, External, Fact, Frame, Instance, Machine, Seq, Value, Where
from modellint.models.events import Conversion
from modellint.models.layers import has_parameters
from modellint.models.sizing import facts_of, learn
from modellint.models.tensors import Kind, Origin, Tensor, Use, tensors_in
from modellint.shapes import Expr, Size, Symbol, Test, depends_on_data, eq, is_known
from modellint.shapes.dtypes import FLOATS
from modellint.shapes.scalars import Real, symbols_of
from modellint.syntax.nodes import callee_name
from modellint.tools.export import cond, limits
from modellint.tools.export.facts import BadOutput, ConstantWritten, StrictRefusal
from modellint.tools.export.pytrees import DISTRIBUTION, strangers
from modellint.tools.export.sizes import Symbolic, is_doubtful, leading_size
from modellint.tools.tracing.capture import COMPILING, DataRead
from modellint.tools.tracing.mode import DataAssigned, RefusedCall

_HIDDEN = Origin.RANDOM
"""The origin of a result whose values export cannot see, even though they do not come from an input."""
_PLAIN, _PACKED = "plain attribute", "packed sequence"
"""Values of a tensor's `extra`."""
_FACTORIES = frozenset(
    f"torch.{name}" for name in ("zeros", "ones", "empty", "full", "arange", "linspace", "logspace", "eye")
)
_LITERALS = ("torch.tensor", "torch.as_tensor", "torch.Tensor", "torch.FloatTensor", "torch.LongTensor")
_DYNAMO_TRACES = (Use.NUMPY, Use.NUMPY_CALL, Use.NUMBER, Use.LENGTH, Use.EXTREME)
_COMPARE_SHAPES = frozenset(
    f"torch.nn.functional.{name}"
    for name in ("mse_loss", "l1_loss", "smooth_l1_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits")
)


class Export(Symbolic):
    guards = COMPILING | {"torch.compiler.is_exporting"}

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.guards |= {
            "torch.fx._symbolic_trace.is_fx_tracing" if self.runs_python else "torch.compiler.is_dynamo_compiling"
        }
        self._counts: dict[Tensor, Size] = {}
        """How many elements each mask selects. torch gives one symbol for all its uses."""
        self._plain: dict[Tensor, str] = {}
        self._last_return: Where | None = None

    def run(self, vm: Machine) -> None:
        known = len(vm.facts)
        try:
            super().run(vm)
        finally:
            vm.facts[known:] = filter(self._applies, vm.facts[known:])
            self.finish(vm)

    def _applies(self, fact: Fact) -> bool:
        return self.strict is False or not isinstance(fact, (DataRead, DataAssigned))

    def run_again(self, run: Callable[[], Value]) -> Value:
        guards = len(self.size_guards)
        result = super().run_again(run)
        del self.size_guards[guards:]
        return result

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        """Pass on what the rules for all tracers should judge."""
        if tensor.extra is _PLAIN and use in (Use.NUMPY, Use.NUMPY_CALL):
            _hide(tensor)
        if not tensor.traced:
            return None
        if tensor.kind in (Kind.SIZE, Kind.NUMBER):
            if use is Use.KEY and isinstance(container, Dict):
                return None
            self.size_used(vm, use, tensor, node, detail)
            if not self._stays_unknown(vm, use, tensor, node):
                return None
        elif tensor.kind is Kind.TENSOR and use in (Use.LENGTH, Use.ITERATE, Use.STAR, Use.TOLIST):
            size = leading_size(vm, tensor)
            if detail == "in" and self.strict is False:
                use = Use.BRANCH
            elif use in (Use.STAR, Use.TOLIST) and depends_on_data(size):
                return self.needs_data(vm, [size], node, "tolist" if use is Use.TOLIST else "*")
            elif use is Use.TOLIST:
                for length in tensor.meta.sizes if tensor.meta.ranked else ():
                    self.concrete(vm, length, node, "tolist")
            elif not depends_on_data(size):
                return None
        if use is Use.TOLIST and self.strict and tensor.meta.dtype in FLOATS:
            vm.record(StrictRefusal(vm.where(node), "`tolist()` of a float tensor", "keep it a tensor"))
        if tensor.kind is Kind.TENSOR and use is Use.FORMAT:
            return super().use(vm, use, tensor, node, detail, container)
        if self.strict is not False and (use in _DYNAMO_TRACES or (use is Use.BRANCH and _is_rewritten(vm, node))):
            return None
        if is_doubtful(vm.where(node)):
            return vm.give_up("whether the code gets here, as a size on the way is not known", vm.where(node))
        return super().use(vm, use, tensor, node, detail, container)

    def _stays_unknown(self, vm: Machine, use: Use, number: Tensor, node: ast.AST) -> bool:
        value = facts_of(vm).simplify(number.value) if isinstance(number.value, Expr) else number.value
        if isinstance(value, int):
            return False
        if use is Use.EXTREME:
            return isinstance(value, Real) and number.kind is Kind.NUMBER  # Of integers it is an expression.
        if use is Use.BRANCH and _is_asserted(vm.where(node)) and (value is not None or number.kind is Kind.SIZE):
            return False  # It becomes a check in the graph.
        if number.kind is Kind.SIZE and any(symbol.imprecise for symbol in symbols_of(value)):
            return number.axis in (0, None)
        return True

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        truth = super().test(vm, tensor, node)
        if truth is None and isinstance(tensor.value, Test) and _is_asserted(vm.where(node)):
            learn(vm, tensor.value)
        return truth

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        seen = super().read_state(vm, tensor, owner, name, node)
        if isinstance(seen, Tensor) and seen is not tensor and not tensor.role and not self.is_new(vm, owner):
            seen.extra, self._plain[seen] = _PLAIN, name
        return seen

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        is_known = result.origin is not Origin.UNKNOWN and result.kind in (Kind.TENSOR, Kind.PARTS)
        tensors = [operand for operand in operands if operand.kind in (Kind.TENSOR, Kind.PARTS)]
        if is_known and any(tensor.traced or tensor.extra is _PLAIN for tensor in tensors):
            _hide(result)

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        super().item_set(vm, tensor, key, value, node)
        self._written(vm, tensor, node)

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        self._written(vm, tensor, node)
        return super().update_in_place(vm, tensor, operator, other, node)

    def _written(self, vm: Machine, tensor: Tensor, node: ast.AST) -> None:
        while tensor not in self._plain and tensor.operands and _may_alias(tensor):
            tensor = tensor.operands[0]
        if tensor in self._plain:
            vm.record(ConstantWritten(vm.where(node), self._plain[tensor], tensor.where))

    def shaped(self, vm: Machine, name: str, call: Call, result: Value) -> Value:
        guards = len(self.size_guards)
        result, key = super().shaped(vm, name, call, result), call.get(1)
        keys = key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,)
        if any(isinstance(one, Seq) for one in keys):
            del self.size_guards[guards:]  # A list of indices becomes a tensor, which is checked only when it runs.
        masks = [one for one in keys if isinstance(one, Tensor) and one.meta.dtype == "bool"]
        if name == "torch.Tensor.__getitem__" and len(masks) == 1:
            self._counted(vm, masks[0], result)
        return result

    def _counted(self, vm: Machine, mask: Tensor, result: Value) -> None:
        sizes = result.meta.sizes if isinstance(result, Tensor) else ()
        for size in sizes:
            if isinstance(size, Symbol) and isinstance(size.origin, Where) and size.origin.node is result.where.node:  # type: ignore[attr-defined]
                learn(vm, eq(size, self._counts.setdefault(mask, size)))

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        name = callee.name
        self.call_external(vm, name, call)
        self._refuse(vm, name, call)
        if not name.startswith("torch."):
            return None
        if name == cond.COND:
            return self._cond(vm, call)
        self.sizes_passed(vm, name, call)
        self._check_sizes(vm, name, call)
        first = call.get(0)
        if isinstance(first, Tensor) and name.endswith("_") and not name.endswith(("__", "requires_grad_")):
            self._written(vm, first, call.node)
        result = vm.library.call(vm, callee, call)
        if isinstance(result, Tensor) and result.where.node is call.node:
            self._made(vm, name, first, result)
        return result

    def _made(self, vm: Machine, name: str, first: Value | None, result: Tensor) -> None:
        is_long = isinstance(first, Seq) and first.content.exact and len(first.content.values) > 1
        is_derived = name.endswith("_like") or name.startswith("torch.Tensor.new_")
        if name in _FACTORIES or (name in _LITERALS and (is_long or self.strict)) or (is_derived and result.traced):
            _hide(result)
        elif name in ("torch.nonzero", "torch.Tensor.nonzero") and isinstance(first, Tensor):
            self._counted(vm, first, result)
        elif name.endswith(("pack_padded_sequence", "pack_sequence")):
            result.extra = _PACKED
        elif name.startswith("torch.distributions.") and name.rpartition(".")[2][0].isupper():
            result.extra = DISTRIBUTION

    def _refuse(self, vm: Machine, name: str, call: Call) -> None:
        limit = limits.BOTH.get(name) or (limits.NON_STRICT.get(name) if self.strict is False else None)
        if limit is not None and limit.applies(call):
            vm.record(RefusedCall(vm.where(call.node), limit))
        elif self.strict and name in limits.STRICT:
            what = f"`{name.removeprefix('torch.Tensor.')}`"
            vm.record(StrictRefusal(vm.where(call.node), what, limits.STRICT[name]))

    def _check_sizes(self, vm: Machine, name: str, call: Call) -> None:
        """Operators that branch on a size in Python, which tensor values may decide."""
        facts, metas = facts_of(vm), [tensor.meta for tensor in tensors_in(call.args[:2], 0)]
        if name in _COMPARE_SHAPES and len(metas) == 2 and all(meta.ranked for meta in metas):
            tests = [eq(one, other) for one, other in zip(metas[0].sizes, metas[1].sizes)]
        elif name in ("torch.roll", "torch.Tensor.roll") and metas:
            tests = [eq(metas[0].numel, 0)]
        else:
            return
        for test in tests:
            if isinstance(test, Test) and test.data_dependent and facts.prove(test) is None:
                self.needs_data(vm, list(test.sizes()), call.node, name)

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        super().stock_forward(vm, layer, call)
        first = call.get(0)
        if not isinstance(first, Tensor):
            return
        if first.extra is _PACKED and layer.class_name in ("LSTM", "GRU", "RNN") and not self.strict:
            vm.record(RefusedCall(vm.where(call.node), limits.PACKED_RECURRENCE))
        elif self.strict and self.is_new(vm, layer) and has_parameters(layer):
            vm.record(StrictRefusal(layer.where, "a layer that is built in `forward`", "build it in `__init__`"))
        elif layer.class_name.startswith("BatchNorm") and first.ragged:
            size = first.meta.numel
            if is_known(size) and facts_of(vm).prove(eq(size, 0)) is None:
                self.needs_data(vm, [size], call.node, f"torch.nn.{layer.class_name}")

    def _cond(self, vm: Machine, call: Call) -> Value:
        """Dynamo traces the branches, whatever traces the rest."""
        outer = self.strict, self.runs_python
        self.strict, self.runs_python = (None if outer[0] is False else outer[0]), False
        try:
            return cond.checked(vm, call)
        finally:
            self.strict, self.runs_python = outer

    def leave(self, vm: Machine, frame: Frame) -> None:
        super().leave(vm, frame)
        if frame.returns and (self._last_return is None or not vm.library.is_plumbing(frame.function)):  # type: ignore[arg-type]
            self._last_return = frame.returns[-1][1]

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        self.laid_out(vm, list(tensors_in([result])))
        where = self._last_return or self.conversion.where
        for what, made, is_far in strangers(vm, result, self.conversion.where, is_input=False):
            if self.strict is False or what != "a numpy array":
                vm.record(BadOutput(where, what, made, is_far))


def _hide(result: Tensor) -> None:
    if result.origin in (Origin.CONSTANT, Origin.SHAPE):
        result.origin, result.traced = _HIDDEN, True
        result.source = (result.where, "export sees no values in this tensor either")


def _may_alias(tensor: Tensor) -> bool:
    return tensor.base is not None or callee_name(tensor.where.node) in ("to", "type_as", "contiguous")


def _is_asserted(where: Where) -> bool:
    return isinstance(statement := where.statement(), ast.Assert) and statement.test is where.node


def _is_rewritten(vm: Machine, node: ast.AST) -> bool:
    """Dynamo turns a plain `assert tensor` into a check in the graph."""
    statement = vm.where(node).statement()
    return _is_asserted(vm.where(node)) and isinstance(
        getattr(statement, "msg", None) or ast.Constant(""), ast.Constant
    )


def run(vm: Machine, conversion: Conversion) -> None:
    Export(vm, conversion).run(vm)
