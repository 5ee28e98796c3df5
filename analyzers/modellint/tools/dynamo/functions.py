"""What Dynamo does with calls of torch, numpy and the standard library."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from modellint.interpreter import (
    NONE,
    TRUE,
    Call,
    Const,
    External,
    Fact,
    Instance,
    Machine,
    Plain,
    Seq,
    Slice,
    Value,
    Where,
    constant,
)
from modellint.interpreter.described import HANDLERS, each
from modellint.models.layers import has_parameters, is_layer
from modellint.models.stock_layers import STOCK, stock_name
from modellint.models.tensors import Kind, Origin, Tensor, tensors_in
from modellint.tools.dynamo import table
from modellint.tools.dynamo.facts import ASKED, Cause, Reason
from modellint.tools.dynamo.marks import GRAPH_BREAK
from modellint.tools.dynamo.switches import is_let_through, switch
from modellint.tools.dynamo.values import Values, is_numpy_number, is_tensor, taken_out

_OPERATORS = ("torch", "torch.Tensor", "torch.nn.functional")
_FACTORIES = each("torch", "tensor zeros ones empty full rand randn zeros_like ones_like arange eye linspace")
_SHAPE_AS_TENSOR = ("torch._shape_as_tensor", "torch.onnx.operators.shape_as_tensor")
_PARAMETER = "it cannot make parameters during the call"
_CALLS = {
    "parameter": Reason(Cause.CALL, _PARAMETER, "make it in `__init__`, or use the tensor as it is"),
    "layer": Reason(Cause.CALL, _PARAMETER, "make it in `__init__`, or use `torch.nn.functional`", "ML413"),
    "deepcopy": Reason(Cause.CALL, "it cannot record a deep copy of a tensor", "use `clone()`"),
    "text": Reason(Cause.CALL, "it cannot turn a tensor into text", table.OUTSIDE),
    "one_hot": Reason(Cause.CALL, "it cannot record `one_hot` without `num_classes`", "pass `num_classes`"),
    "leaf": Reason(Cause.CALL, "it cannot make a tensor with `requires_grad=True`", "make it before the call"),
    "assert": Reason(Cause.CHECK, "`torch._assert` reads the tensor's value", "use `torch._assert_async`", "ML402"),
}


@dataclass(eq=False)
class SizeUsedAsTensor(Fact):
    """What `_shape_as_tensor` gave at `where` is passed to something that needs a tensor."""

    used: Where


class _FoldedShape(Plain):
    """Dynamo folds `_shape_as_tensor` to the `torch.Size` itself."""

    __slots__ = ("where",)

    def __init__(self, where: Where) -> None:
        super().__init__(tuple)
        self.where = where

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self if isinstance(key, Slice) else Plain(int)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if not hasattr(tuple, name) and name != "numel":
            vm.record(SizeUsedAsTensor(self.where, vm.where(node)))
        return Plain()


class Functions(Values):
    _product: ast.AST | None = None
    """The latest call of `numpy.prod`. Its result is a tensor to Dynamo, even where the factors are constants."""

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        result = self.call_external(vm, callee.name, call) or vm.library.call(vm, callee, call)
        if callee.name in table.NUMPY_NUMBERS and not self.muted and not getattr(result, "holds_data", False):
            array = Tensor(vm.where(call.node), Origin.CONSTANT, Kind.ARRAY)
            array.traced, array.source = True, (array.where, "Dynamo turns numpy's numbers into tensors")
            array.value = getattr(result, "formula", None)
            return array
        return result

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if self.muted:
            return None
        first, node = call.get(0), call.node
        if is_layer(first):
            self.touched(vm, first, node)
        if name in table.DRAWS:
            drawn = Tensor(vm.where(node), Origin.RANDOM, Kind.NUMBER)
            drawn.traced, drawn.source = True, (drawn.where, "this is drawn anew on each call")
            return drawn
        if name == "builtins.bool" and isinstance(first, Tensor) and first.kind is Kind.TENSOR:
            return self.to_number(vm, first, "bool", node)
        if name in ("builtins.int", "builtins.float") and isinstance(first, Tensor) and is_numpy_number(first):
            self._captures(vm, name, call)
            return vm.call(External(name), node, Plain() if first.value is None else Const(first.value))
        if name in _SHAPE_AS_TENSOR:
            return _FoldedShape(vm.where(node))
        if name == f"{STOCK}.__init__" and isinstance(first, Instance):
            HANDLERS[name](vm, call)
            if has_parameters(first) and switch(vm, "graph_break_on_nn_param_ctor"):
                self.refuse(vm, _CALLS["layer"], node, first)
            return NONE
        if reason := self._refusal(vm, name, call):
            self.refuse(vm, reason, node, first)
            return self._stand_in(vm, name, call, reason)
        self._captures(vm, name, call)
        return None

    def touched(self, vm: Machine, layer: Instance, node: ast.AST) -> None:
        if stock_name(layer) in table.RECURRENT and not switch(vm, "allow_rnn"):
            advice = "loop over the matching cell, or keep the layer out of the compiled code"
            reason = Reason(Cause.RECURRENT, f"it does not trace `{layer.class_name}`", advice, "ML421", False)
            last = self.breaks[-1] if self.breaks else None
            if last is None or last.subject is not layer or last.where.node not in ast.walk(node):
                self.refuse(vm, reason, node, layer)

    def _refusal(self, vm: Machine, name: str, call: Call) -> Reason | None:
        first = call.arg(0)
        if reason := table.refusal(name):
            is_dropped = reason.cause is Cause.MESSAGE and is_let_through(vm, name)
            return None if is_dropped or getattr(first, "kind", None) is Kind.ARRAY else reason
        if name in table.AUTOGRAD:
            return None if switch(vm, "trace_autograd_ops") else table.AUTOGRAD[name]
        match name:
            case "torch.nn.Parameter" if switch(vm, "graph_break_on_nn_param_ctor"):
                is_given = isinstance(first, Tensor) and first.where.frame is not vm.frame
                return None if is_given else _CALLS["parameter"]
            case "copy.deepcopy" if is_tensor(first) or (is_layer(first) and has_parameters(first)):
                return _CALLS["deepcopy"]
            case "builtins.str" | "builtins.repr" if is_tensor(first):
                return _CALLS["text"]
            case "torch._assert" if is_tensor(first):
                return _CALLS["assert"]
            case "torch.nn.functional.one_hot" if not call.more:
                return _CALLS["one_hot"] if constant(call.get(1, "num_classes") or Const(-1)) == -1 else None
        if name in _FACTORIES and call.kwargs.get("requires_grad") is TRUE:
            return _CALLS["leaf"]
        return ASKED if name == GRAPH_BREAK else None

    def _stand_in(self, vm: Machine, name: str, call: Call, reason: Reason) -> Value | None:
        """It runs in Python, so what it gives is concrete."""
        if name.endswith((".equal", ".allclose", ".is_nonzero")):
            return Plain(bool)
        return NONE if reason.cause is Cause.MESSAGE and name in table.MESSAGES else None

    def _captures(self, vm: Machine, name: str, call: Call) -> None:
        space, _, last = name.rpartition(".")
        node = call.node
        if _is_data_sized(name, call):
            reason = Reason(Cause.SIZE, f"tensor values decide the size of what `{last}` gives", table.FIXED_SIZE)
            self.capture(vm, reason, node, call.get(0))
        elif name.startswith("torch._check_tensor_all") and is_tensor(call.arg(0)):
            self.capture(vm, taken_out(f"`{last}`", "use `torch._assert_async`"), node, call.get(0))
        elif name == "numpy.prod":
            self._product = node
        elif name == "builtins.int" and call.node_of(0) is self._product:
            self.capture(vm, taken_out("to Dynamo, `int(np.prod(...))`", "use `math.prod`"), node)
        elif space == "numpy.random" and last in table.NUMPY_DRAWS and not call.get(table.NUMPY_DRAWS[last], "size"):
            reason = taken_out(f"to Dynamo, `np.random.{last}`", "use `torch.rand`, and keep it a tensor")
            self.capture(vm, reason, node, fails=True)
        elif space in _OPERATORS:
            if size := next(filter(is_tensor, _integer_arguments(space, last, call)), None):
                reason = taken_out(f"to get a size, `{last}`", "pass a Python number that does not come from a tensor")
                self.capture(vm, reason, node, size, fails=last not in table.SYMBOLIC_SIZES or _is_float(size))
            parts = call.arg(0).content.values if isinstance(call.arg(0), Seq) else ()
            for part in parts if last in ("stack", "cat", "concat") else ():
                if isinstance(part, _FoldedShape):
                    vm.record(SizeUsedAsTensor(part.where, vm.where(node)))


def _is_float(value: Value) -> bool:
    return any((tensor.meta.dtype or "").startswith("float") for tensor in tensors_in([value]))


def _is_data_sized(name: str, call: Call) -> bool:
    if name in ("torch.where", "numpy.where"):
        return len(call.values()) == 1
    if name in ("torch.repeat_interleave", "torch.Tensor.repeat_interleave"):
        return is_tensor(call.get(1, "repeats") or call.arg(0)) and "output_size" not in call.kwargs
    return name in table.DATA_SIZED


def _integer_arguments(space: str, operator: str, call: Call) -> Iterator[Value]:
    wanted, start = table.integer_parameters(operator), int(space == "torch.Tensor")
    one_by_one = "*" in wanted and (space == "torch.Tensor" or "0" in wanted)
    given = [
        *(value for index, value in enumerate(call.args) if index >= start and (one_by_one or str(index) in wanted)),
        *(value for keyword, value in call.kwargs.items() if keyword in wanted),
    ]
    for value in given:
        yield from value.content.values if isinstance(value, Seq) else (value,)
