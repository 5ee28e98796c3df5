"""What Dynamo does with calls of torch, numpy and the standard library."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from modellint.interpreter import (
    NONE,
    TRUE,
    Call,
    Class,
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
from modellint.models.measures import Array, Numpy, value_of
from modellint.models.stock_layers import STOCK, stock_name
from modellint.models.tensors import RAGGED, Kind, Origin, Tensor, meta_of, tensors_in
from modellint.shapes import Meta, Source, Symbol
from modellint.tools.dynamo import gradients, table
from modellint.tools.dynamo.facts import ASKED, Cause, Reason
from modellint.tools.dynamo.marks import GRAPH_BREAK
from modellint.tools.dynamo.switches import is_let_through, switch
from modellint.tools.dynamo.values import (
    ELEMENT,
    Values,
    is_element,
    is_numpy_number,
    is_tensor,
    is_unfolded,
    taken_out,
    unseen,
)

_OPERATORS = ("torch", "torch.Tensor", "torch.nn.functional")
_FACTORIES = each("torch", "tensor zeros ones empty full rand randn zeros_like ones_like arange eye linspace")
_FROM_DATA = each("torch", "tensor as_tensor scalar_tensor")
_OLD_SIGNATURES = {"torch.Tensor.add_": 3, "torch.Tensor.addcmul_": 4, "torch.Tensor.addcdiv_": 4}
_TYPED = {
    "torch.FloatTensor": "float32", "torch.DoubleTensor": "float64", "torch.LongTensor": "int64",
    "torch.IntTensor": "int32",
}  # fmt: skip
_NUMPY_FILLED = each("numpy", "zeros ones empty full")
_NUMPY = "Dynamo turns numpy's numbers into tensors"
_NUMPY_REDUCED = Reason(
    Cause.SCALAR,
    "this needs a number, and numpy's result is a tensor to it",
    "use `sum` or `math.prod`",
    "ML406",
)
_NUMPY_NEEDED = _NUMPY_REDUCED._replace(advice="convert it with `int()` or `float()` in `__init__`")
_DROPOUTS = each("torch.nn.functional", "dropout dropout1d dropout2d dropout3d")
_NEED_NUMBERS = ("builtins.range", *each("math", "ceil floor"))
_PARAMETER = "it cannot make parameters during the call"
_CALLS = {
    "parameter": Reason(Cause.CALL, _PARAMETER, "make it in `__init__`, or use the tensor as it is"),
    "layer": Reason(Cause.CALL, _PARAMETER, "make it in `__init__`, or use `torch.nn.functional`", "ML413"),
    "deepcopy": Reason(Cause.CALL, "it cannot record a deep copy of a tensor", "use `clone()`"),
    "text": Reason(Cause.CALL, "it cannot turn a tensor into text", table.OUTSIDE),
    "one_hot": Reason(Cause.CALL, "it cannot record `one_hot` without `num_classes`", "pass `num_classes`"),
    "leaf": Reason(Cause.CALL, "it cannot make a tensor with `requires_grad=True`", "make it before the call"),
    "jvp": Reason(Cause.CALL, "it does not trace an `autograd.Function` with a `jvp`", "use a class without one"),
    "signature": Reason(Cause.CALL, "it does not take the factor first", "pass it as `alpha=` or `value=`"),
    "sorted": Reason(Cause.CALL, "it cannot sort a numpy array", "keep the numbers in a list"),
    "converted": Reason(
        Cause.CALL, "it cannot convert an array of another dtype this way", "use `torch.as_tensor` with a `dtype`"
    ),
    "reduction": Reason(Cause.CALL, "it cannot build this loss with `size_average` or `reduce`", "pass `reduction`"),
    "assert": Reason(Cause.CHECK, "`torch._assert` reads the tensor's value", "use `torch._assert_async`", "ML402"),
}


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
    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        name = callee.name
        result = self.call_external(vm, name, call) or vm.library.call(vm, callee, call)
        if isinstance(result, Tensor) and result.origin is Origin.CONSTANT and result.where.node is call.node:
            data = call.arg(0)
            is_scalar = name in _FROM_DATA and (not isinstance(data, Seq) or len(data.content.values) == 1)
            if result.kind is Kind.TENSOR and not is_scalar and not any(tensors_in(call.values())):
                result.origin = Origin.BUFFER  # Dynamo knows the value only of what comes from single numbers.
        if isinstance(result, Tensor) and result.kind is Kind.ARRAY and _is_data_sized(name, call):
            meta, rows = getattr(call.get(0), "meta", RAGGED), Symbol("n", Source.DATA, low=0, origin=result.where)
            result.meta = Meta((rows, meta.ndim)) if name == "numpy.argwhere" and meta.ranked else RAGGED
        if name in table.NUMPY_NUMBERS and not self.muted and not getattr(result, "holds_data", False):
            given = call.arg(0)
            is_single = isinstance(given, Seq) and given.content.exact and len(given.content.values) < 2
            is_known = name not in table.NUMPY_REDUCTIONS or (is_single and name != "numpy.prod")
            array = Tensor(vm.where(call.node), Origin.CONSTANT if is_known else Origin.BUFFER, Kind.ARRAY)
            array.traced, array.source = True, (array.where, _NUMPY)
            array.value = getattr(result, "formula", None)
            array.role = "" if is_known or is_single else "reduced"
            return array if len(call.values()) == 1 or is_known else result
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
        if name in ("builtins.int", "builtins.float") and isinstance(first, Tensor) and _is_made_by_numpy(first):
            if not is_numpy_number(first):
                self.capture(vm, _NUMPY_REDUCED, node)
                self.hides_guards = True
            return vm.call(External(name), node, Plain() if first.value is None else Const(first.value))
        if name == "builtins.int" and first is not None and is_element(first):
            item = Tensor(vm.where(node), Origin.BUFFER)
            item.traced, item.source, item.meta = True, (item.where, _NUMPY), Meta((), "int64")
            return self.to_number(vm, item, "int", node)
        if name in _NEED_NUMBERS and any(isinstance(one, Numpy) and one.meta.dtype for one in call.args):
            self.numpy_needed(vm, node)
        if name == "torch._shape_as_tensor":
            return _FoldedShape(vm.where(node))
        if name == f"{STOCK}.__init__" and isinstance(first, Instance):
            HANDLERS[name](vm, call)
            if has_parameters(first) and switch(vm, "graph_break_on_nn_param_ctor"):
                self.refuse(vm, _CALLS["layer"], node, first)
            elif _has_old_reduction(first, call):
                self.refuse(vm, _CALLS["reduction"], node, first)
            return NONE
        if reason := self._refusal(vm, name, call):
            self.refuse(vm, reason, node, first)
            return self._stand_in(vm, name, call, reason)
        if name == gradients.APPLY:
            return gradients.applied(self, vm, call)
        if name in _DROPOUTS and isinstance(call.get(1, "p"), Numpy):
            self.numpy_needed(vm, node)
        self.check_mask(vm, name, call)
        self._captures(vm, name, call)
        return None

    def numpy_needed(self, vm: Machine, node: ast.AST) -> None:
        self.capture(vm, _NUMPY_NEEDED, node, fails=True)

    def numpy_tested(self, vm: Machine, value: Value, node: ast.AST) -> None:
        if isinstance(value, Numpy) and value.meta.dtype:
            array = Tensor(value.where, Origin.CONSTANT, Kind.ARRAY)
            array.traced, array.source = True, (value.where, _NUMPY)
            self.test(vm, array, node)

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
            case "builtins.sorted" if isinstance(first, Array) and first.meta.numel not in (0, 1):
                return _CALLS["sorted"]
            case "torch._assert" if is_tensor(first):
                return _CALLS["assert"]
            case "torch.nn.functional.one_hot" if not call.more:
                return _CALLS["one_hot"] if constant(call.get(1, "num_classes") or Const(-1)) == -1 else None
        if name in _TYPED and isinstance(first, Array) and first.meta.dtype not in (None, _TYPED[name]):
            return _CALLS["converted"]
        if _has_old_signature(name, call):
            return _CALLS["signature"]
        if name in _FACTORIES and call.kwargs.get("requires_grad") is TRUE:
            return _CALLS["leaf"]
        if name == "torch.autograd.Function.apply" and isinstance(first, Class) and first.own(vm, "jvp"):
            return _CALLS["jvp"] if any(tensor.grad for tensor in tensors_in(call.values())) else None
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
        elif name in _NUMPY_FILLED and any(map(_is_reduced, tensors_in(call.args[:1]))):
            self.capture(vm, _NUMPY_REDUCED, node)
            self.hides_guards = True
        elif name == "numpy.arange" and any(map(is_element, call.args)):
            self.capture(vm, ELEMENT, node, fails=True)
        elif name in ("builtins.set", "builtins.str", "builtins.sorted"):
            if symbols := [symbol for one in _numbers_in(vm, call) for symbol in unseen(one.value)]:
                why = f"`{last}()` needs a number that depends on tensor values"
                self.guard(vm, Reason(Cause.BRANCH, why, table.KEEP_TENSOR, "ML406"), node, symbols)
        elif space == "numpy.random" and last in table.NUMPY_DRAWS and not call.get(table.NUMPY_DRAWS[last], "size"):
            reason = taken_out(f"to Dynamo, `np.random.{last}`", "use `torch.rand`, and keep it a tensor")
            self.capture(vm, reason, node, fails=True)
        elif space in _OPERATORS:
            sizes = list(_integer_arguments(space, last, call))
            if symbols := _counted_on(last, call):
                why = f"tensor values decide how many parts `{last}` gives"
                self.guard(vm, Reason(Cause.BRANCH, why, table.FIXED_SIZE, "ML403"), node, symbols)
            if table.takes_only_axes(last) and (axes := [one for size in sizes for one in unseen(value_of(size))]):
                why = f"tensor values decide along which axis `{last}` works"
                self.guard(vm, Reason(Cause.BRANCH, why, "pass a fixed axis", "ML406"), node, axes)
            if (is_reduced := any(map(_is_reduced, sizes))) or any(map(is_element, sizes)):
                self.capture(vm, _NUMPY_REDUCED if is_reduced else ELEMENT, node, fails=_must_know(last, sizes))
                self.hides_guards = True
            elif size := next(filter(is_unfolded, sizes), None):
                reason = taken_out(f"to get a size, `{last}`", "pass a Python number that does not come from a tensor")
                is_tested = call.kwargs.get("align_corners") is TRUE  # `interpolate` then asks whether it is 1.
                fails = last not in table.SYMBOLIC_SIZES or _is_float(size) or is_tested
                self.capture(vm, reason, node, size, fails)
            parts = given.content.values if isinstance(given := call.arg(0), Seq) else ()
            for part in parts if last in ("stack", "cat", "concat") else ():
                if isinstance(part, _FoldedShape):
                    vm.record(SizeUsedAsTensor(part.where, vm.where(node)))


def _numbers_in(vm: Machine, call: Call) -> Iterator[Tensor]:
    first = call.arg(0)
    is_list = isinstance(first, Tensor) and first.kind is Kind.LIST
    return tensors_in([first.item(vm, Const(0), call.node) if is_list else first])


def _has_old_signature(name: str, call: Call) -> bool:
    """As in `x.add_(0.5, y)`."""
    return len(call.args) == _OLD_SIGNATURES.get(name) and is_tensor(call.args[0])


def _has_old_reduction(layer: Instance, call: Call) -> bool:
    places = zip(table.OLD_REDUCTIONS.get(stock_name(layer) or "", ()), ("size_average", "reduce"))
    return any(type(constant(call.get(*place))) is bool for place in places)


def _is_made_by_numpy(tensor: Tensor) -> bool:
    """Whether it stands for one of numpy's numbers that no tensor went into."""
    return tensor.kind is Kind.ARRAY and tensor.origin <= Origin.BUFFER and tensor.source == (tensor.where, _NUMPY)


def _is_reduced(value: Value) -> bool:
    return isinstance(value, Tensor) and value.role == "reduced"


def _must_know(operator: str, sizes: list[Value]) -> bool:
    """Whether a captured number will not do. A reshape settles its only open size, and Dynamo loses that."""
    opened = [size for size in sizes if constant(size) == -1 or _is_reduced(size) or is_element(size)]
    is_settled = operator in ("view", "reshape") and len(opened) == 1
    return is_settled or operator not in table.SYMBOLIC_SIZES


def _counted_on(operator: str, call: Call) -> list[Symbol]:
    """The unseen values that the number of an operator's results depends on."""
    meta, given = meta_of(call.get(0)), call.get(1, "chunks", "split_size", "split_size_or_sections")
    axis = constant(call.get(1 if operator == "unbind" else 2, "dim") or Const(0))
    if operator not in ("unbind", "chunk", "split") or isinstance(given, Seq) or not isinstance(axis, int):
        return []
    if operator == "split" and getattr(given, "kind", Kind.NUMBER) is not Kind.NUMBER:
        return []
    length = meta.sizes[axis] if meta.ranked and -meta.ndim <= axis < meta.ndim else None
    return [*unseen(length), *unseen(getattr(given, "value", None))]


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
