"""Facts, and the hooks through which a way of running code sees what happens."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, dataclass_transform

from modellint.interpreter.where import Frame, Where

if TYPE_CHECKING:
    from modellint.interpreter.classes import Instance
    from modellint.interpreter.containers import Seq
    from modellint.interpreter.dicts import Dict
    from modellint.interpreter.externals import External
    from modellint.interpreter.functions import Function
    from modellint.interpreter.machine import Machine, Outcome
    from modellint.interpreter.values import Call, Raised, Value


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class _Record:
    """Each subclass becomes a dataclass when it is first used. A run meets few, and to make all would slow start-up."""

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        if "__dataclass_fields__" not in vars(cls):
            for base in cls.__mro__[-2::-1]:
                if "__dataclass_fields__" not in vars(base):
                    dataclass(eq=False, repr=False)(base)
        return super().__new__(cls)


class Fact(_Record):
    """Something that happened. Rules read facts later, so a fact copies whatever it needs of the heap."""

    where: Where


class Unfollowed(Fact):
    """Code that could not be followed. It makes a verdict `unknown`, never a finding."""

    what: str
    advice: str = ""
    """What the user can do about it."""
    reader: Frame | None = None
    """Where its result was used again, when that had been kept from earlier."""


class Unfinished(Unfollowed):
    """Code raised, or ran out of steps, so what comes after it did not run."""


class Overgrown(Unfollowed):
    """Some ways were left out, as there were too many."""


class Observer:
    """Does nothing. Each way of running a model overrides what it needs."""

    skips_plumbing = True
    """Whether a library's wrappers that only pass a call on are left out."""
    read: set[Value] | None = None
    """Where it is set, the values that were read from objects' attributes."""

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        """A source function is about to run. Return a value to stand in for it."""
        return None

    def skips(self, vm: Machine, callee: Value, call: Call) -> bool:
        """Whether a call whose result is not used, in a large evaluation, is known to change nothing."""
        return False

    def leave(self, vm: Machine, frame: Frame) -> None:
        """A source function ended. `frame.returns` has each way it did."""

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        """As `call_external`, for an observer that needs to know where the function was looked up."""
        return self.call_external(vm, callee.name, call)

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        """A described function is about to be called. Return a value to stand in for it."""
        return None

    def assigned(self, vm: Machine, target: ast.Name, value: Value) -> None:
        """A variable is given a tensor, or a choice of values."""

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        """An attribute is being set. Returns the value to keep."""
        return value

    def added(self, vm: Machine, container: Seq | Dict, value: Value, node: ast.AST) -> None:
        """A value is appended to a list, or set in a dict."""

    def rebound(self, vm: Machine, target: ast.expr, value: Value, statement: ast.AST) -> None:
        """A global variable is assigned, or an item or attribute is updated by `+=` or the like."""

    def entered(self, vm: Machine, manager: Value, node: ast.AST) -> None:
        """A `with` statement enters this manager."""

    def comprehends(self, vm: Machine, iterable: Value, node: ast.AST) -> None:
        """A clause of a comprehension goes through this."""

    def formatted(self, vm: Machine, parts: list[Value]) -> Value | None:
        """An f-string is made of parts that are not all known. Return a value to stand in for it."""
        return None

    def hashed(self, vm: Machine, key: Value, node: ast.AST) -> None:
        """A value goes into a set, or is a key of a dict."""

    def joined(self, vm: Machine, subject: Value, node: ast.AST, outcomes: list[Outcome]) -> None:
        """Both sides of a test on `subject` ran. A side that raised has no outcome."""

    def raised(self, vm: Machine, error: Raised) -> None:
        """A `raise` statement ran, or an `assert` failed."""
