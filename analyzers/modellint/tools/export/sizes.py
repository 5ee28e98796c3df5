"""What export does with a size that is a symbol: which uses keep it, which put a guard on it, and which raise."""

from __future__ import annotations

import ast

from modellint.interpreter import FALSE, Call, External, Function, Machine, Plain, Raised, Seq, Value, Where
from modellint.interpreter.described import each
from modellint.interpreter.where import Condition
from modellint.models.events import Conversion
from modellint.models.measures import SizeTuple, value_of
from modellint.models.sizing import facts_of
from modellint.models.tensors import Kind, Tensor, Use, tensors_in
from modellint.shapes import (
    UNKNOWN,
    Answer,
    Asking,
    Expr,
    Question,
    Size,
    Test,
    example_of,
    is_known,
    ne,
    negation,
    unknown_like,
)
from modellint.shapes.scalars import Real, rounded, symbols_of
from modellint.shapes.sizes import STEADY
from modellint.syntax.nodes import COMPREHENSIONS, dotted, walk
from modellint.tools.export.facts import DataSize, Guard, SymbolRejected
from modellint.tools.export.guards import axis_of, is_named, judge
from modellint.tools.tracing.capture import Capture

_SYMBOLIC_MATH = frozenset(each("math", "ceil floor trunc pow prod"))
_DYNAMO_MATH = frozenset(each("math", "ceil floor trunc prod sqrt sin cos tan tanh log2"))
_DYNAMO_KEEPS = ("len", "int", "float", "torch.Size.numel", "torch.Tensor.new_tensor")
_NUMPY_METHODS = frozenset(each("numpy", "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan tanh rint fabs"))
"""On an object that is no number, numpy looks for a method of the same name."""
_COPY_NUMBERS = frozenset(
    [
        *each("torch", "as_tensor asarray Tensor FloatTensor LongTensor IntTensor DoubleTensor"),
        "torch.Tensor.new_tensor",
    ]
)
_CACHES = ("functools.lru_cache", "functools.cache")
_SHARED_RULES = ("len", "range", "index", "iteration")
"""The rules that all tracers share report these, where tensor values decide."""


class Symbolic(Capture):
    follows_sizes = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.strict = self.options.strict
        self.runs_python = self.strict is False or self.options.onnx
        """Whether the code gets real `SymInt`s. The ONNX exporter tries that first."""
        self.size_guards: list[Guard] = []
        self._has_names = any(is_named(symbol) for size in self.sizes.values() for symbol in symbols_of(size))
        self._compared_with_one: set[Size] = set()
        self._measured: Tensor | None = None
        self._type_test: tuple[Where, Tensor] | None = None
        self._is_lost = False

    def finish(self, vm: Machine) -> None:
        vm.facts += judge(self.size_guards, self.sizes)

    def asked(self, vm: Machine, question: Question, node: ast.AST, why: str) -> None:
        test, (answer, value) = question.test, question.decision
        if answer is Answer.GUARD and value is not None and (value or question.asking is not Asking.REQUIRE):
            held = test if value else negation(test)
            if isinstance(held, Test):
                self._guard(vm, held, vm.where(node), why)
        elif answer is Answer.DATA and question.asking is Asking.SPECIALISE:
            if why not in _SHARED_RULES:
                self.needs_data(vm, [size for size in test.sizes() if is_known(size)], node, why)
        elif (question.asking in (Asking.BRANCH, Asking.SPECIALISE) and answer is not Answer.DATA) or (
            STEADY in test.symbols and any(map(axis_of, test.symbols))
        ):
            self._lose(vm, vm.where(node))

    def needs_data(self, vm: Machine, sizes: list[Size], node: ast.AST, why: str) -> None:
        symbols = [symbol for size in sizes for symbol in symbols_of(size) if symbol.data_dependent]
        if symbols and not any(symbol.imprecise for symbol in symbols):
            made = min(symbols, key=lambda symbol: symbol.order).origin
            vm.record(DataSize(vm.where(node), why, (made, "it comes from here") if isinstance(made, Where) else None))
        else:
            vm.give_up("whether tensor values decide this size", vm.where(node))

    def _guard(self, vm: Machine, test: Test, where: Where, why: str) -> None:
        is_membership = any(isinstance(one, (ast.In, ast.NotIn)) for one in getattr(where.node, "ops", ()))
        if not all(map(axis_of, test.symbols)) or (is_membership and not self.runs_python):
            return
        if any(map(is_doubtful, where.conditions)):
            self._lose(vm, where)
        else:
            loop = next((node for node in where.enclosing()[:1] if isinstance(node, COMPREHENSIONS)), where.node)
            where = where.at(loop) if why == "iteration" else where
            self.size_guards.append(Guard(where, test, why, self._measured if why == "len" else None))

    def _lose(self, vm: Machine, where: Where) -> None:
        if self.options.dynamic.axes and not self._is_lost:
            self._is_lost = True
            vm.give_up("what becomes of the dynamic sizes from here on", where)

    def length(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        self._measured = tensor
        return super().length(vm, tensor, node)

    def concrete(self, vm: Machine, size: Size, node: ast.AST, why: str) -> Size:
        if why == "round" or (why in _DYNAMO_KEEPS and not self.runs_python):
            return size
        if isinstance(size, Expr) and size.data_dependent and self.strict is None and why in _DYNAMO_KEEPS:
            return size
        return super().concrete(vm, size, node, why)

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if operator == "Mult" and isinstance(other, Seq) and tensor.kind in (Kind.SIZE, Kind.NUMBER):
            return vm.operate(operator, other, self.number(vm, tensor, node, "repetition") or Plain(int), node)
        return super().tensor_operator(vm, operator, tensor, other, node)

    def rounded(self, vm: Machine, value: float | Expr | Real, how: str, node: ast.AST) -> Size:
        """torch has expressions for all of these, and a guard on one of them fixes no symbol."""
        if not isinstance(value, Real) or rounded(value, how) is not None:
            return super().rounded(vm, value, how, node)
        self._lose(vm, vm.where(node))
        is_taken = how == "int" and self.runs_python and value.example is not None
        return int(value.example or 0) if is_taken else unknown_like(*value.symbols)

    def size_used(self, vm: Machine, use: Use, size: Tensor, node: ast.AST, detail: str) -> None:
        """A size, or a number from a tensor, goes into something that is no tensor operation."""
        value = facts_of(vm).simplify(size.value) if isinstance(size.value, Expr) else size.value
        symbols = symbols_of(value)
        if not symbols or isinstance(value, Test) or any(symbol.imprecise for symbol in symbols):
            return
        is_data, is_python = any(symbol.data_dependent for symbol in symbols), self.strict is False
        if use is Use.MATH and detail not in _SYMBOLIC_MATH | (frozenset() if self.runs_python else _DYNAMO_MATH):
            if is_data and is_python:
                self.needs_data(vm, list(symbols), node, detail)
            elif not is_data and isinstance(value, Expr):
                self.concrete(vm, value, node, detail)
        elif use is Use.NUMBER and detail in ("int", "float") and is_data and is_python:
            self.needs_data(vm, list(symbols), node, detail)
        elif detail == "float" and isinstance(value, Expr) and not is_data:
            self.concrete(vm, value, node, detail)
        elif use is Use.NUMPY_CALL and detail in _NUMPY_METHODS and is_python:
            self._reject(vm, size, node, f"`{detail}` cannot take it", "use an operator, as in `size ** 0.5`")
        elif detail == "divmod":
            self._reject(vm, size, node, "`divmod` cannot take it", "use `//` and `%`")
        elif use is Use.FORMAT:
            self._reject(vm, size, node, "it cannot be given a format", "leave the format out")

    def hashed(self, vm: Machine, key: Value, node: ast.AST) -> None:
        for size in tensors_in([key]) if key.symbolic() else ():
            value = facts_of(vm).simplify(size.value) if isinstance(size.value, Expr) else UNKNOWN
            if size.kind in (Kind.SIZE, Kind.NUMBER) and isinstance(value, Expr) and is_known(value):
                if self.strict is False:
                    return self._reject(vm, size, node, "it cannot be hashed", "do not keep it in a set, dict or cache")
                self.concrete(vm, value, node, "hash")
        return None

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        decorators = [getattr(one, "func", one) for one in getattr(function.node, "decorator_list", ())]
        origin = function.where.piece.source.index.origin
        if self.strict is False and any(origin(dotted(one)) in _CACHES for one in decorators):
            for value in call.values():
                self.hashed(vm, value, call.node)
        return super().enter(vm, function, call)

    def _reject(self, vm: Machine, size: Tensor, node: ast.AST, what: str, advice: str) -> None:
        if not vm.guarded and (cause := _origin(size)):
            vm.record(SymbolRejected(vm.where(node), what, advice, cause))

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        names = {cls.name for cls in classes if isinstance(cls, External)}
        is_symbol = tensor.kind in (Kind.SIZE, Kind.NUMBER) and isinstance(tensor.value, Expr) and _origin(tensor)
        if is_symbol and self.runs_python and "builtins.int" in names and all(n.startswith("builtins.") for n in names):
            self._type_test = vm.where(node), tensor
            return FALSE
        if is_symbol and self.runs_python and "torch.SymInt" in names:
            return FALSE.negate(vm, node)
        return super().is_instance(vm, tensor, classes, node)

    def raised(self, vm: Machine, error: Raised) -> None:
        if self._type_test is None or error.where is None or error.where.frame is not self._type_test[0].frame:
            return
        size, statement = self._type_test[1], self._type_test[0].statement()
        is_its_own = isinstance(statement, (ast.If, ast.Assert)) and error.where.node in walk([statement])
        if is_its_own and self.strict is False:
            self._reject(vm, size, statement, "it is no `int`, and so this check raises", "accept `torch.SymInt` too")

    def sizes_passed(self, vm: Machine, name: str, call: Call) -> None:
        """A check is a guard. Some makers of tensors read Python numbers, where `torch.tensor` keeps a symbol."""
        if name in ("torch._assert", "torch._check") and isinstance(stated := value_of(call.get(0)), Test):
            self.asked(vm, Question(Asking.REQUIRE, stated, facts_of(vm).decide(stated)), call.node, name)
        if (
            isinstance(flag := call.kwargs.get("is_causal"), Tensor)
            and isinstance(flag.value, Test)
            and self.strict is False
        ):
            self._reject(vm, flag, call.node, "`is_causal` takes no comparison of it", "pass `bool(...)`")
        data = call.get(1 if name == "torch.Tensor.new_tensor" else 0)
        is_shape = name[6].isupper() and (isinstance(data, (Tensor, SizeTuple)) and name != "torch.Tensor.new_tensor")
        if data is not None and (name == "torch.Size.numel" or (name in _COPY_NUMBERS and not is_shape)):
            for size in tensors_in([data]):
                if size.kind is Kind.SIZE and isinstance(size.value, Expr) and not size.value.data_dependent:
                    self.concrete(vm, size.value, call.node, name)

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        self.laid_out(vm, operands)

    def laid_out(self, vm: Machine, tensors: list[Tensor]) -> None:
        """To find out whether a result is contiguous, torch asks of each size whether it is 1."""
        for tensor in tensors if self.options.dynamic.axes else ():
            meta = tensor.meta
            if tensor.kind is not Kind.TENSOR or not tensor.traced:
                continue
            if not meta.ranked or not all(is_known(size) or size is STEADY for size in meta.sizes):
                self._lose(vm, tensor.where)
            for size in meta.sizes if self._has_names else ():
                if size not in self._compared_with_one and example_of(size) not in (None, 1):
                    self._compared_with_one.add(size)
                    if isinstance(test := ne(size, 1), Test):
                        self._guard(vm, test, tensor.where, "torch.layout")


def is_doubtful(condition: Condition) -> bool:
    """Whether it is a test that export can decide, though we could not."""
    subject = condition.subject
    return subject.symbolic() and not (isinstance(subject, Tensor) and subject.holds_data)


def _origin(size: Tensor) -> tuple[Where, str] | None:
    for symbol in sorted(symbols_of(size.value), key=lambda symbol: symbol.order):
        if declared := axis_of(symbol):
            return declared.dim.where or size.where, f"{declared} is declared dynamic"
        if isinstance(symbol.origin, Where):
            return symbol.origin, "tensor values decide it here"
    return None
