"""What an expression is to the compiler: a typed value, or a Python object that exists only while compiling."""

from typing import NamedTuple

from modellint.interpreter import Const, Value, Where
from modellint.tools.torchscript.compiler.types import ANY, Type, of_constant


class Unrolled(NamedTuple):
    """Items that a loop compiles its body for one by one, as with a ModuleList."""

    items: tuple["Term", ...]
    exact: bool = True


class Method(NamedTuple):
    """A method of a typed value or a described module, not yet called."""

    receiver: "Term"
    name: str


class Poisoned(NamedTuple):
    """A variable that may not be read, since the paths that lead here disagree on it."""

    reason: str
    where: Where
    words: dict[str, str]


Term = Type | Value | Unrolled | Method
"""A `Const` is a literal or a `Final` attribute. Any other `Value` is a module, function, class or Python module."""


def type_of(term: Term) -> Type:
    if isinstance(term, Type):
        return term
    return of_constant(term.value) if isinstance(term, Const) else ANY
