"""What Dynamo does where Python asks a tensor for its values."""

from __future__ import annotations

import ast

from modellint.interpreter import (
    Call,
    External,
    Instance,
    Machine,
    Negation,
    Plain,
    Seq,
    Slice,
    Value,
    Where,
    boolean,
    options,
)
from modellint.libraries.numpy.values import NUMBER
from modellint.lint.queries import parent
from modellint.models.measures import Numpy
from modellint.models.sizing import decide, learn
from modellint.models.tensors import Kind, Origin, Tensor, Use, tensors_in
from modellint.shapes import Answer, Asking, Question, Size, Symbol, Test
from modellint.shapes.dtypes import INTEGERS
from modellint.shapes.scalars import is_scalar, symbols_of, truth_of
from modellint.syntax.nodes import method_name
from modellint.tools.dynamo.facts import Cause, Reason
from modellint.tools.dynamo.sides import aliases
from modellint.tools.dynamo.switches import switch
from modellint.tools.dynamo.table import FIXED_SIZE, KEEP_TENSOR, SYMBOLIC_MATH
from modellint.tools.dynamo.tracer import Tracer
from modellint.tools.tracing.capture import TAKEN_OUT, as_dense
from modellint.tools.tracing.limits import is_input
from modellint.tools.tracing.masks import BYTE_MASK, has_byte_mask
from modellint.tools.tracing.mode import RefusedCall
from modellint.tools.tracing.recording import builds_layer
from modellint.tools.tracing.traced_values import is_check, whole_test

_ARRAYS = (Kind.TENSOR, Kind.ARRAY)
_WHERE = "compute both sides and choose with `torch.where`, or use `torch.cond`"
_MASKED = Reason(Cause.SIZE, "tensor values decide how much this mask selects", FIXED_SIZE)
_SORTED = Reason(Cause.CALL, "Python cannot sort tensor values", "use `torch.sort`", "ML401")
_DATA_SET = Reason(Cause.CALL, "it cannot record an assignment to `.data`", "compute a new tensor", "ML512")
_GRAD_SET = Reason(Cause.CALL, "it cannot record an assignment to `requires_grad`", "set it before the call")
_VARIABLE = Reason(Cause.CALL, "it cannot test a tensor against `Variable`", "test against `torch.Tensor`")
_ARRAY_DTYPE = Reason(Cause.CALL, "it cannot read the `dtype` of a numpy array", "use torch's dtypes")
_ADDRESSES = Reason(Cause.CALL, "it cannot compare the addresses of two tensors", "compare the tensors with `is`")
ELEMENT = Reason(
    Cause.SCALAR, "this needs a number, and an array's item is a tensor to it", "keep the numbers in a list", "ML406"
)
_COUNTED = {
    "iteration": ("tensor values decide how many items this has", "work on the whole tensor with a mask", "ML403"),
    "index": (
        "this index into a Python container depends on tensor values",
        "index a stack of the items",
        "ML415",
    ),
    "range": ("`range()` needs a number that depends on tensor values", "loop a fixed number of times", "ML406"),
    "repetition": ("this repeats a list by a number that depends on tensor values", "use `Tensor.repeat`", "ML406"),
}


def taken_out(what: str, advice: str = KEEP_TENSOR) -> Reason:
    return Reason(Cause.SCALAR, f"{what} takes a number out of a tensor", advice, "ML406")


class Values(Tracer):
    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        if tensor.traced or tensor.kind is not Kind.TENSOR:
            return tensor
        seen = tensor.fresh()
        seen.traced, seen.source = True, (vm.where(node), f"`{name}` is part of the model's state")
        seen.origin, seen.meta = max(seen.origin, Origin.BUFFER), seen.meta.settled()
        return seen

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        result.traced = True  # Dynamo folds no tensor, not even a constant one.

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        if tensor.kind is Kind.ARRAY and name == "size":
            return self.measure(vm, tensor, "numel", node)
        if tensor.kind is Kind.ARRAY:
            self.numpy_read(vm, tensor, name, node)
        return as_dense(name)

    def numpy_read(self, vm: Machine, array: Value, name: str, node: ast.AST) -> None:
        if name == "dtype":
            self.refuse(vm, _ARRAY_DTYPE, node, array)

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        if tensor.kind is Kind.TENSOR and External("torch.autograd.Variable") in classes:
            self.refuse(vm, _VARIABLE, node, tensor)
        return super().is_instance(vm, tensor, classes, node)

    def shaped(self, vm: Machine, name: str, call: Call, result: Value) -> Value:
        self.check_mask(vm, name, call)
        return super().shaped(vm, name, call, result)

    def check_mask(self, vm: Machine, name: str, call: Call) -> None:
        if not self.muted and has_byte_mask(name, call):
            vm.record(RefusedCall(vm.where(call.node), BYTE_MASK))  # It raises, and does not fall back to Python.

    def negate(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        where = vm.where(node)
        if tensor.kind is Kind.TENSOR and isinstance(parent(whole_test(where)), (ast.Assign, ast.Return)):
            self.refuse(vm, _test_reason(where, "tensor values")._replace(resumes=False), node, tensor)
            return Negation(tensor)
        return super().negate(vm, tensor, node)

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        where = vm.where(node)
        is_asserted = _is_rewritten(where) and switch(vm, "rewrite_assert_with_torch_assert")
        is_drawn = _is_drawn(tensor)
        if tensor.kind in _ARRAYS or is_drawn:
            if not is_asserted and not any(condition.subject is tensor for condition in vm.conditions):
                self.refuse(vm, _test_reason(where, "a random draw" if is_drawn else "tensor values"), node, tensor)
                if tensor.kind is Kind.TENSOR and self.breaks and vm.world.project.is_editable(where.path):
                    self.breaks[-1].aliases = aliases(vm, where)
            return None
        if not is_scalar(tensor.value):
            if tensor.holds_data and tensor.kind is not Kind.PARTS and not is_asserted:
                self.doubt(vm, node)
            return None
        test = truth_of(tensor.value)
        truth = decide(vm, test, node)
        if truth is None and isinstance(test, Test) and test.data_dependent:
            if is_asserted:
                learn(vm, test)
            else:
                what = "tensor values" if tensor.kind is Kind.NUMBER else "a size that tensor values decide"
                self.guard(vm, _test_reason(where, what), node, test.symbols, tensor)
        return truth

    def asked(self, vm: Machine, question: Question, node: ast.AST, why: str) -> None:
        if why == "branch" or question.decision.answer is not Answer.DATA:
            return
        if question.asking not in (Asking.BRANCH, Asking.SPECIALISE):
            return
        message, advice, code = _COUNTED.get(why) or (
            f"`{why.rpartition('.')[2]}` must know a size that tensor values decide",
            FIXED_SIZE,
            "ML406",
        )
        if why in _COUNTED or not question.test.imprecise:
            self.guard(vm, Reason(Cause.BRANCH, message, advice, code), node, question.test.symbols)
        else:
            self.doubt(vm, node)

    def concrete(self, vm: Machine, size: Size, node: ast.AST, why: str) -> Size:
        return size if why in ("len", "int", "round", "floor", "ceil") else super().concrete(vm, size, node, why)

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if tensor.kind in _ARRAYS:
            self._use_tensor(vm, use, tensor, node, detail)
        elif use is Use.BRANCH:
            self.test(vm, tensor, node)
        elif use is Use.MATH and detail not in SYMBOLIC_MATH and (symbols := unseen(tensor.value)):
            reason = Reason(
                Cause.BRANCH, f"`{detail}` needs a number that depends on tensor values", KEEP_TENSOR, "ML406"
            )
            self.guard(vm, reason, node, symbols, tensor)
        elif use is Use.KEY and _is_drawn(tensor):
            self.refuse(vm, Reason(Cause.CALL, "it cannot index with a random draw", "draw it outside", "ML415"), node)
        elif use in (Use.KEY, Use.RANGE) and tensor.holds_data and tensor.value is None:
            self.doubt(vm, node)

    def _use_tensor(self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str) -> None:
        if use is Use.BRANCH:
            self.test(vm, tensor, node)
        elif is_numpy_number(tensor):
            return
        elif use in (Use.ITEM, Use.NUMBER):
            self.capture(vm, taken_out(f"`{detail}()`"), node, tensor)
        elif use is Use.TOLIST:
            self._to_list(vm, tensor, node)
        elif use in (Use.RANGE, Use.KEY, Use.REPETITION, Use.MATH):
            is_constant = tensor.origin in (Origin.CONSTANT, Origin.UNKNOWN)
            if use is Use.MATH:
                reason = taken_out(f"`{detail}`", "use the torch function")
            else:
                reason = Reason(Cause.SCALAR, *_COUNTED["index" if use is Use.KEY else use.value])
            self.capture(vm, reason, node, tensor, fails=not is_constant)
        elif use is Use.ITERATE and detail == "sorted":
            self.refuse(vm, _SORTED, node, tensor)
        elif use is Use.ITERATE and detail == "in":
            is_tested = isinstance(vm.where(node).statement(), (ast.If, ast.While))
            self.capture(
                vm, taken_out("`in`", "use `torch.isin`")._replace(resumes=False), node, tensor, fails=is_tested
            )
        elif use is Use.ITERATE and tensor.ragged and not tensor.meta.ranked:
            self.guard(vm, Reason(Cause.BRANCH, *_COUNTED["iteration"]), node, (), tensor)

    def _to_list(self, vm: Machine, tensor: Tensor, node: ast.AST) -> None:
        dtype = tensor.meta.dtype
        if dtype is not None and dtype not in INTEGERS:
            self.refuse(vm, Reason(Cause.CALL, "it traces `tolist()` only on integers", KEEP_TENSOR), node, tensor)
            return
        self.capture(vm, taken_out("`tolist()`"), node, tensor)
        if dtype is None:
            self.doubt(vm, node)
        elif tensor.ragged:
            symbols = [symbol for size in tensor.meta.sizes for symbol in unseen(size)]
            self.guard(vm, Reason(Cause.BRANCH, *_COUNTED["iteration"]), node, symbols, tensor)

    def extract(self, vm: Machine, use: Use, tensor: Tensor, kind: Kind, node: ast.AST, function: str) -> Value:
        if tensor.kind is Kind.TENSOR and (not tensor.traced or tensor.origin is Origin.SHAPE):
            tensor = tensor.fresh()  # A global, or one like another: Dynamo sees the values of neither.
            tensor.traced, tensor.origin = True, Origin.BUFFER
        result = super().extract(vm, use, tensor, kind, node, function)
        if isinstance(result, Tensor) and tensor.kind is Kind.TENSOR:
            result.source = (result.where, TAKEN_OUT)
        return result

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if operator == "getitem" and other is not None and tensor.kind in _ARRAYS:
            self._indexed(vm, other, node, is_read=True)
        elif operator == "Mult" and tensor.kind is Kind.TENSOR and isinstance(other, Seq) and other.kind == "list":
            self._use_tensor(vm, Use.REPETITION, tensor, node, "")
        elif operator in ("Eq", "NotEq") and (owner := _address_of(tensor)) and (second := _address_of(other)):
            if owner.where is second.where:
                return boolean(operator == "Eq")
            self.refuse(vm, _ADDRESSES, node, tensor)
            return Plain(bool)
        return None

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        if tensor.kind is Kind.TENSOR and not isinstance(node, ast.AugAssign):
            self._indexed(vm, key, node, is_read=False)

    def _indexed(self, vm: Machine, key: Value, node: ast.AST, is_read: bool) -> None:
        for part in key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,):
            if isinstance(part, Slice):
                if bound := next((one for one in part.parts if is_tensor(one)), None):
                    self.capture(vm, taken_out("a tensor as the bound of a slice", "use a mask"), node, bound)
            elif is_read and is_element(part):
                self.capture(vm, ELEMENT, node, fails=True)
            elif isinstance(part, Tensor) and part.kind is Kind.TENSOR:
                if part.meta.dtype == "bool" or (part.role == "mask" and part.meta.dtype is None):
                    if is_read:
                        self.capture(vm, _MASKED, node, part)
                elif part.meta.ranked and not part.meta.sizes and is_unfolded(part):
                    reason = taken_out("an index of no dimensions", "give the index an axis, or use `index_select`")
                    self.capture(vm, reason, node, part, fails=is_read)

    def data_set(self, vm: Machine, tensor: Tensor, value: Value, node: ast.AST) -> None:
        if tensor.role not in ("parameter", "buffer", "transient"):
            self.refuse(vm, _DATA_SET, node, tensor)

    def attribute_set(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> None:
        if name == "requires_grad":
            self.refuse(vm, _GRAD_SET, node, tensor)


def is_tensor(value: Value) -> bool:
    return all(isinstance(one, Tensor) and one.kind is Kind.TENSOR for one, _ in options(value))


def is_unfolded(value: Value) -> bool:
    """Whether it is a tensor whose value an operator cannot look up while Dynamo traces."""
    return is_tensor(value) and all(one.origin not in (Origin.CONSTANT, Origin.UNKNOWN) for one in tensors_in([value]))


def is_numpy_number(tensor: Tensor) -> bool:
    """Dynamo knows its value, though it will not branch on it."""
    return tensor.kind is Kind.ARRAY and tensor.origin in (Origin.CONSTANT, Origin.SHAPE, Origin.UNKNOWN)


def is_element(value: Value) -> bool:
    """Whether it is an integer that the compiled code takes out of an array, whose values Dynamo does not see."""
    if not isinstance(value, Numpy) or value.name != NUMBER or value.formula is not None:
        return False
    is_taken = not isinstance(value.where.node, (ast.BinOp, ast.UnaryOp, ast.AugAssign, ast.Call))
    is_looped = isinstance(parent(value.where), (ast.For, ast.comprehension))
    is_inside = value.where.frame.function is not None and not builds_layer(value.where)
    return value.is_number and value.meta.dtype in INTEGERS and (is_taken or is_looped) and is_inside


def _address_of(value: Value | None) -> Tensor | None:
    """The tensor whose `data_ptr()` this is."""
    if not isinstance(value, Tensor) or method_name(value.where.node) != "data_ptr" or not value.operands:
        return None
    owner = value.operands[0]
    return owner.operands[0] if is_input(owner) and owner.operands else owner  # One example may be given twice.


def _is_drawn(tensor: Tensor) -> bool:
    return tensor.kind is Kind.NUMBER and tensor.origin is Origin.RANDOM and tensor.value is None


def unseen(value: object) -> list[Symbol]:
    return [symbol for symbol in symbols_of(value) if symbol.data_dependent]


def _is_rewritten(where: Where) -> bool:
    """Whether this test is the last of an `assert` that Dynamo turns into an operation."""
    statement = where.statement()
    if not isinstance(statement, ast.Assert) or not (statement.msg is None or isinstance(statement.msg, ast.Constant)):
        return False
    last = statement.test.values[-1] if isinstance(statement.test, ast.BoolOp) else statement.test
    is_chain = isinstance(last, ast.Compare) and len(last.ops) > 1
    return where.node in (statement.test, last) and not is_chain


def _test_reason(where: Where, what: str) -> Reason:
    if is_check(where):
        return Reason(Cause.CHECK, f"this check depends on {what}", "use `torch._assert_async(test, message)`", "ML402")
    return Reason(Cause.BRANCH, f"this test depends on {what}", _WHERE, "ML401")
