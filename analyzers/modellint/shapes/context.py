"""What an operator's rule may ask while it works out a result."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple, NoReturn

from modellint.shapes.dtypes import DType
from modellint.shapes.facts import NO_FACTS, Answer, Decision, Facts
from modellint.shapes.metas import Axis, Meta, Shape
from modellint.shapes.predicates import Comparison, Predicate, Test, eq
from modellint.shapes.sizes import UNKNOWN, Expr, Size, Source, Symbol, Unknowable, example_of, is_known, unknown_like


class Fault(Enum):
    WIDTH = "a layer or weight of the wrong width"
    SIZES = "operands whose sizes do not fit"
    RESHAPE = "a new shape that does not fit"
    STRIDES = "a view of memory that is not laid out for it"
    RANK = "the wrong number of axes, or an axis that is not there"
    DTYPE = "the wrong dtype"
    RANGE = "an index, kernel or other argument that does not fit a size"
    LOSS = "a loss that runs, but broadcasts its operands"


class Mismatch(Exception):
    """The real operator raises. `message` is a clause for the user, with no full stop."""

    def __init__(self, fault: Fault, message: str, *sides: Axis | Meta, raises: str = "RuntimeError") -> None:
        super().__init__(message)
        self.fault, self.message, self.raises = fault, message, raises
        self.sides = sides
        """What was found first, and then what was needed."""


class Asking(Enum):
    REQUIRE = "it must hold, or the operator raises"
    BRANCH = "what happens next depends on it"
    ASSUME = "it is taken to be so where tensor values would decide"
    SPECIALISE = "a plain number is needed"


class Question(NamedTuple):
    """A question that has no one answer for all sizes. Each tool reacts in its own way."""

    asking: Asking
    test: Test
    decision: Decision


class Context:
    """One call of a rule. Afterwards `questions`, `doubts` and `facts` say what it asked, suspected and learnt."""

    def __init__(self, facts: Facts = NO_FACTS, default_dtype: DType = "float32", origin: object = None) -> None:
        self.facts = facts
        self.default_dtype = default_dtype
        self.origin = origin
        self.questions: list[Question] = []
        self.doubts: list[Mismatch] = []
        """What runs, but is surely not meant."""
        self.assumed: list[tuple[Meta, Meta]] = []
        """Inputs of unknown rank, each with the usual axes that it was given."""
        self.made_symbols = False
        self._is_supposing = False
        """Whether a free size was only taken not to be 1, say. What follows from that is no fact."""

    def surely(self, predicate: Predicate) -> bool:
        """Whether it holds for all sizes. No tool hears of the question."""
        return self.facts.prove(predicate) is True

    def holds(self, predicate: Predicate) -> bool:
        """Require it. False means that it definitely fails, and the caller must then `fail`."""
        if isinstance(predicate, bool):
            return predicate
        return self._is_idle(predicate) or self._ask(Asking.REQUIRE, predicate, True) is not False

    def _is_idle(self, test: Test) -> bool:
        """That a guessed size is large enough is asked at every layer, costs much to prove, and decides nothing."""
        if not isinstance(test, Comparison) or test.relation == "==":
            return False
        return all(symbol.source is Source.GUESS and symbol not in self.facts.equal for symbol in test.symbols)

    def require(self, predicate: Predicate, fault: Fault, message: str, *sides: Axis | Meta) -> None:
        """In `message`, `{0}` and `{1}` stand for the sides: the size of an axis, or the shape of a tensor."""
        if not self.holds(predicate):
            self.fail(fault, message, *sides)

    def fail(self, fault: Fault, message: str, *sides: Axis | Meta, raises: str = "RuntimeError") -> NoReturn:
        raise Mismatch(fault, self._filled(message, sides), *sides, raises=raises)

    def doubt(self, fault: Fault, message: str, *sides: Axis | Meta) -> None:
        self.doubts.append(Mismatch(fault, self._filled(message, sides), *sides))

    def same(self, found: Axis, needed: Axis, fault: Fault, message: str) -> Size:
        """Require two sizes to be equal, and give the better known of them."""
        if found.size == needed.size:
            return found.size
        self.require(eq(found.size, needed.size), fault, message, found, needed)
        return self.facts.simplify(min(found.size, needed.size, key=_vagueness))

    def branch(self, predicate: Predicate, otherwise: bool | None = None) -> bool:
        """Decide it, by the example if need be.

        `otherwise` is what the framework itself assumes when there is no example, as that a size which depends on
        data is not 1. Without it, or for a size that is not known, the result is unknown.
        """
        if isinstance(predicate, bool):
            return predicate
        value = self._ask(Asking.BRANCH if otherwise is None else Asking.ASSUME, predicate, None)
        if value is None and (otherwise is None or predicate.imprecise):
            raise Unknowable
        self._is_supposing |= value is None and not predicate.data_dependent
        return bool(otherwise) if value is None else value

    def specialise(self, size: Size) -> int:
        """The plain number, for a rule that cannot go on without it."""
        size = self.facts.simplify(size)
        if isinstance(size, int):
            return size
        example = example_of(size)
        self._ask(Asking.SPECIALISE, eq(size, UNKNOWN if example is None else example), None)
        if example is None:
            raise Unknowable
        return example

    def data_size(self, low: float = 0, high: Size | None = None) -> Symbol:
        """A new size that depends on the values in a tensor."""
        most = math.inf if high is None else self.facts.bounds(high)[1]
        self.made_symbols = True
        return Symbol("n", Source.DATA, low=low, high=most, origin=self.origin)

    def shape_of(self, operand: Meta, names: str) -> Shape:
        """Its shape. If the rank is not known, the usual one is assumed: `"batch channels height width"`."""
        if operand.rest is None:
            return operand.sizes
        missing = names.split()[: max(len(names.split()) - len(operand.sizes), 0)]
        if not isinstance(operand.rest, Symbol) or operand.rest.source is not Source.GUESS or operand.sizes:
            return (*[unknown_like(operand.rest)] * len(missing), *operand.sizes)
        known = next((assumed for given, assumed in self.assumed if given is operand), None)
        if known is None:
            known = Meta([Symbol(name, Source.GUESS) for name in missing], operand.dtype, operand.strides)
            self.assumed.append((operand, known))
        return known.sizes

    def axis(self, dim: int, operand: Meta, extra: int = 0) -> int:
        """`dim` counted from the front. `extra` is for operators that add an axis."""
        rank = max(operand.ndim + extra, 1)
        if not -rank <= dim < rank:
            self.fail(Fault.RANK, f"there is no axis {dim} in a tensor of shape {{0}}", operand, raises="IndexError")
        return dim % rank

    def _filled(self, message: str, sides: tuple[Axis | Meta, ...]) -> str:
        for number, side in enumerate(sides):
            known = self.facts.simplify(side.size) if isinstance(side, Axis) else self.facts.resolve(side)
            message = message.replace(f"{{{number}}}", f"`{known}`" if isinstance(known, Expr) else str(known))
        return message

    def _ask(self, asking: Asking, predicate: Predicate, assumed: bool | None) -> bool | None:
        decision = self.facts.decide(predicate)
        if isinstance(predicate, Test) and decision.answer not in (Answer.TRUE, Answer.FALSE):
            self.questions.append(Question(asking, predicate, decision))
            if assumed and decision.value is not False and not self._is_supposing:
                self.facts = self.facts.assume(predicate)
        return decision.value


def _vagueness(size: Size) -> int:
    return 0 if isinstance(size, int) else 3 if not is_known(size) else 2 if size.data_dependent else 1
