"""Tests that a Proxy answers otherwise than the real value: `isinstance`, `hasattr` and `is None`."""

import ast

from modellint.interpreter import (
    FALSE,
    TRUE,
    UNKNOWN,
    Call,
    Class,
    External,
    Fact,
    Machine,
    Plain,
    Raised,
    Value,
    Where,
    constant,
)  # fmt: skip
from modellint.models.events import Conversion
from modellint.models.inputs import Parameter
from modellint.models.tensors import Tensor
from modellint.tools.fx.answers import Misled
from modellint.tools.tracing.limits import lacks
from modellint.tools.tracing.mode import Tracing

_PROXY_CLASSES = frozenset({"torch.fx.Proxy", "builtins.object"})
_PROXY_PROTOCOLS = frozenset(f"collections.abc.{name}" for name in ("Iterable", "Sized", "Callable", "Hashable"))


class WrongTypeTest(Fact):
    """A type test on a Proxy steers the code the other way, and nothing raises."""

    subject: Tensor


class TestRaises(Fact):
    """The statement at `where` raises because a test gave another answer for a Proxy."""

    answer: Misled


class OptionalArgument(Fact):
    """An argument of the root that may be left out is tested against None."""

    parameter: Parameter


class OptionalResult(Fact):
    """The result of a function that FX records whole, and that may be None, is tested against None."""

    call: Where


class TypeTests(Tracing):
    """The part of the mode that gives those answers, and notes where they steer the code."""

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.repaired: set[ast.AST] = set()
        """Tests that were seen to raise. They get the real answer, so that what lies behind them is found too."""
        self._steering: tuple[Misled, Where, int, Fact | None] | None = None
        self.optional: dict[Tensor, Parameter] = {}
        self.optional_results: dict[Tensor, Where] = {}

    def is_none(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        if tensor in self.optional_results and isinstance(node, ast.Compare):
            vm.record(OptionalResult(vm.where(node), self.optional_results[tensor]))
        if tensor.role == "unset":
            vm.record(WrongTypeTest(vm.where(node), tensor))
        if tensor not in self.optional:
            return FALSE
        return TRUE if node in self.repaired else Misled(False, tensor, vm.where(node))

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        if not tensor.traced:
            return tensor.eager_instance(vm, classes)
        if any(isinstance(cls, External) and cls.name in _PROXY_CLASSES for cls in classes):
            return TRUE
        if not all(isinstance(cls, (Class, External)) for cls in classes):
            return Plain(bool)
        eager = tensor.extra.is_instance(vm, classes, node) if tensor.is_guess else tensor.eager_instance(vm, classes)
        if tensor.extra is UNKNOWN:  # The first argument is most likely a tensor.
            eager = tensor.eager_instance(vm, classes)
        if any(isinstance(cls, External) and cls.name in _PROXY_PROTOCOLS for cls in classes):
            if eager is not FALSE:
                return TRUE
            return FALSE if node in self.repaired else Misled(True, tensor, vm.where(node), True)
        if eager is FALSE:
            return FALSE
        return TRUE if node in self.repaired else Misled(False, tensor, vm.where(node), eager is TRUE)

    def has_attribute(self, vm: Machine, tensor: Tensor, call: Call) -> Value:
        """A Proxy has every attribute."""
        name = constant(call.get(1))
        if tensor.has_attribute(vm, name or "", call.node) is not False and not lacks(tensor, name):
            return TRUE
        is_certain = not tensor.is_guess or tensor.extra is UNKNOWN
        return FALSE if call.node in self.repaired else Misled(True, tensor, vm.where(call.node), is_certain)

    def misled(self, vm: Machine, answer: Misled, node: ast.AST) -> None:
        """A wrong answer steers the code at `node`."""
        if self._steering is not None and self._steering[0].test is answer.test:
            return
        where = vm.where(node)
        fact: Fact | None = None
        if answer.is_none_test:
            fact = OptionalArgument(where, self.optional[answer.subject])
        elif answer.is_certain:
            fact = WrongTypeTest(answer.test, answer.subject)
        if fact is not None:
            vm.record(fact)
        self._steering = (answer, where, vm.steps, fact)

    def raised(self, vm: Machine, error: Raised) -> None:
        if self._steering is None or error.where is None or vm.guarded:
            return
        answer, where, steps, fact = self._steering
        is_inside = any(site.frame is where.frame for site in (error.where, *error.where.callers()))
        is_decided = len(vm.conditions) <= len(where.conditions)
        if is_inside and is_decided and vm.steps - steps <= (2 if answer.is_none_test else vm.limits.blame_steps):
            if fact in vm.facts:
                vm.facts.remove(fact)
            vm.record(TestRaises(error.where, answer))
            self.repaired.add(answer.test.node)
            self._steering = None
        elif is_inside and is_decided and not answer.is_none_test:
            vm.give_up("whether a type test that a Proxy reverses leads to this exception", error.where)
