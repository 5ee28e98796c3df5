"""How tensors and layers behave when code just runs. Each tool's mode overrides where it differs."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable

from modellint.interpreter import (
    FALSE,
    Call,
    Const,
    Fact,
    Instance,
    Machine,
    Negation,
    Observer,
    Outcome,
    Plain,
    Raised,
    Seq,
    Value,
    Where,
    boolean,
)  # fmt: skip
from modellint.interpreter.objects import Opaque
from modellint.models import measures, members, operations
from modellint.models.sizing import decide, learn, specialise
from modellint.models.tensors import Kind, Tensor, Use
from modellint.models.twins import Twins
from modellint.shapes import (
    UNKNOWN,
    Expr,
    Fault,
    Mismatch,
    Question,
    Size,
    Test,
    negation,
    unknown_like,
)
from modellint.shapes.scalars import Real, as_float, is_scalar, rounded, truth_of

_EQUALITY = ("Eq", "NotEq")
_NEED_INTEGERS = (Use.RANGE, Use.REPETITION)
_ROUNDING: dict[str, Callable[[float], int]] = {"round": round, "floor": math.floor, "ceil": math.ceil}


class TensorUse(Fact):
    """Python needed the concrete value of something that is traced. Rules judge it for each target."""

    use: Use
    tensor: Tensor
    detail: str = ""
    """The function concerned, or how it was iterated."""
    container: Value | None = None
    """What was indexed."""
    handler: Where | None = None
    """The model's own `except` that swallows the tool's exception."""


def _never_equal(tensor: Value | None, other: Value | None) -> bool:
    """torch leaves a comparison with text, None or a list to Python. Without a rank it may be no tensor at all."""
    is_foreign = isinstance(other, Seq) or (isinstance(other, Const) and isinstance(other.value, (str, type(None))))
    if not is_foreign or not isinstance(tensor, Tensor):
        return False
    return tensor.kind is Kind.TENSOR and tensor.meta.ranked and not tensor.framework and not tensor.is_guess


class Mode(Observer):
    guards: frozenset[str] = frozenset()
    """The functions such as `torch.jit.is_tracing` that return True."""
    follows_sizes = True
    """Whether a size of a traced tensor is traced too, even where it is a known number."""
    knows_sizes = True
    """Whether a test on sizes takes the way that they give. Where it does not, both ways are taken."""
    guesses = False
    """Whether a tensor of unknown rank gets named axes from the way it is used."""

    twins: Twins | None = None

    measure = staticmethod(measures.measure)
    item = staticmethod(members.item)
    items = staticmethod(members.items)
    shaped = staticmethod(operations.shaped)

    def run_twins_once(self) -> None:
        """For a mode that keeps no account of single layers. See `twins`."""
        self.read = set()
        self.twins = Twins(self.read)

    def asked(self, vm: Machine, question: Question, node: ast.AST, why: str) -> None:
        """A question about sizes has no one answer: it is a guard, or depends on data, or is not known.

        `why` is `branch`, what needs a plain number (`int`, `len`, `range`...), or the operator's qualified name.
        What the example answers is learnt afterwards.
        """

    def concrete(self, vm: Machine, size: Size, node: ast.AST, why: str) -> Size:
        """Python needs a plain number. A tool that keeps it symbolic returns the size."""
        return specialise(vm, size, node, why) if self.knows_sizes else UNKNOWN

    def mismatch(
        self,
        vm: Machine,
        mismatch: Mismatch,
        node: ast.AST,
        operands: list[Tensor],
        name: str = "",
        layer: Instance | None = None,
    ) -> None:
        """An operation cannot work on these sizes. Unless the code is ready for that, the run goes on."""
        if vm.guarded and self.knows_sizes and mismatch.fault is not Fault.LOSS:
            raise Raised(mismatch.raises, vm.where(node))

    def calculated(
        self, vm: Machine, operator: str, left: Value, right: Value | None, result: Tensor, node: ast.AST
    ) -> Value:
        """Give the result of Python's operator its shape, or its value."""
        if operator in _EQUALITY and self.knows_sizes and (_never_equal(left, right) or _never_equal(right, left)):
            return boolean(operator == "NotEq")
        work_out = operations.operated if result.kind is Kind.TENSOR else measures.arithmetic
        return work_out(vm, operator, left, right, result, node)

    def joined(self, vm: Machine, subject: Value, node: ast.AST, outcomes: list[Outcome]) -> None:
        if len(outcomes) == 1 and isinstance(subject, Tensor) and isinstance(subject.value, Test):
            for condition in outcomes[0].conditions:  # The other way raised.
                learn(vm, subject.value if condition.holds else negation(subject.value))

    def needed(self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "") -> Value | None:
        """Python needs its concrete value. Returns that, if it is known."""
        self.use(vm, use, tensor, node, detail)
        return self.number(vm, tensor, node, detail or use.value) if use in _NEED_INTEGERS else None

    def number(self, vm: Machine, tensor: Tensor, node: ast.AST, why: str) -> Value | None:
        size = measures.value_of(tensor)
        size = self.concrete(vm, size, node, why) if isinstance(size, (int, Expr)) else None
        return Const(size) if isinstance(size, int) else None

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if tensor.traced:
            vm.record(TensorUse(vm.where(node), use, tensor, detail, container))

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        is_number = tensor.kind in (Kind.SIZE, Kind.NUMBER, Kind.META) and is_scalar(tensor.value)
        is_asked = self.knows_sizes and (is_number or tensor.kind is Kind.SIZE)
        truth = decide(vm, truth_of(tensor.value), node) if is_asked else None
        if truth is None or self.follows_sizes or not tensor.holds_data:
            self.use(vm, Use.BRANCH, tensor, node)
        return truth

    def negate(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        truth = self.test(vm, tensor, node)
        return Negation(tensor) if truth is None else boolean(not truth)

    def to_number(self, vm: Machine, tensor: Tensor, function: str, node: ast.AST) -> Value:
        """`int(tensor)` and the like."""
        if tensor.kind is Kind.TENSOR:
            return self.extract(vm, Use.NUMBER, tensor, Kind.NUMBER, node, function)
        result, value = self.extract(vm, Use.NUMBER, tensor, tensor.kind, node, function), tensor.value
        if not isinstance(result, Tensor) or not isinstance(value, (int, float, Expr, Real)) or function == "divmod":
            return result
        if function == "float":
            result.value = float(value) if isinstance(value, (int, float)) else as_float(value)
            return result
        whole = self.rounded(vm, value, function.rpartition(".")[2], node)
        whole = whole if tensor.kind is Kind.NUMBER else self.concrete(vm, whole, node, function)
        return measures.measured(vm, result, tensor.kind, whole, node)

    def rounded(self, vm: Machine, value: float | Expr | Real, how: str, node: ast.AST) -> Size:
        """`int`, `round`, `floor` or `ceil` of it. Where no expression says that, its symbols are fixed."""
        if isinstance(value, (int, float)):
            return _ROUNDING.get(how, int)(value) if math.isfinite(value) else UNKNOWN
        if (size := rounded(value, how)) is not None or not isinstance(value, Real):
            return UNKNOWN if size is None else size
        fixed = [self.concrete(vm, symbol, node, how) for symbol in sorted(value.symbols, key=lambda one: one.order)]
        if value.example is None or not all(isinstance(size, int) for size in fixed):
            return unknown_like(*fixed)
        return self.rounded(vm, value.example, how, node)

    def extract(self, vm: Machine, use: Use, tensor: Tensor, kind: Kind, node: ast.AST, function: str) -> Value:
        """Take a Python number, list or array out of a tensor."""
        self.use(vm, use, tensor, node, function)
        if not tensor.traced and kind is Kind.ARRAY:
            return Opaque("numpy.asarray", Call([], {}, node), vm.where(node))
        if not tensor.traced:
            return Plain(list if kind is Kind.LIST else int if function == "int" else None)
        result = tensor.derive(vm.where(node), kind)
        if tensor.kind is Kind.TENSOR and kind is not Kind.NUMBER:
            result.meta = tensor.meta
        elif tensor.kind is Kind.TENSOR:
            result.value = members.number_in(vm, tensor, function, node)
        return result

    def length(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        self.use(vm, Use.LENGTH, tensor, node)
        size = measures.first_axis(tensor)
        if tensor.kind not in (Kind.TENSOR, Kind.ARRAY):
            return measures.measured(vm, tensor, Kind.META, size if isinstance(size, int) else None, node)
        return measures.measured(vm, tensor, Kind.SIZE, self.concrete(vm, size, node, "len"), node)

    def is_none(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        return FALSE

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        return tensor.eager_instance(vm, classes)

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        """A tensor is read as an attribute."""
        return tensor

    def read_training(self, vm: Machine, layer: Instance, flag: Value, node: ast.AST) -> Value:
        return flag

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        """Return a value to stand in for an attribute. Methods reach `call_external` as `torch.Tensor.<name>`."""
        return None

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        """Return a value to stand in for arithmetic, a comparison or `getitem`."""
        return None

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        return None

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        """`tensor[key] = value`."""

    def data_set(self, vm: Machine, tensor: Tensor, value: Value, node: ast.AST) -> None:
        """`tensor.data = value`."""

    def attribute_set(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> None:
        """Any attribute of a tensor is assigned."""

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        """Any operation made `result`, which may still be changed."""

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        """A layer is called. Return a value to stand in for its hooks and `forward`."""
        return None

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        """The `forward` of one of the framework's own layers runs."""

    def numpy_tested(self, vm: Machine, value: Value, node: ast.AST) -> None:
        """Python asks for the truth of a concrete value of numpy's."""

    def numpy_read(self, vm: Machine, array: Value, name: str, node: ast.AST) -> None:
        """An attribute of a concrete value of numpy's is read."""

    def drew_random(self, vm: Machine, name: str, result: Value, where: Where) -> None:
        """A random function was called."""
