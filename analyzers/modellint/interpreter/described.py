"""The tables that say what a qualified name does. Every other module here adds rows to them."""

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import Protocol, TypeVar

from modellint.interpreter import Call, External, Machine, Value

Handler = Callable[[Machine, Call], Value]
FamilyHandler = Callable[[Machine, str, Call], Value | None]
H = TypeVar("H", bound=Handler)


class Inventory(Protocol):
    def lacks(self, vm: Machine, owner: str, name: str) -> bool:
        """Whether a module, or an object of a class, certainly has no such attribute."""

    def takes(self, vm: Machine, cls: str, keyword: str) -> bool:
        """Whether a constructor may take this keyword."""


HANDLERS: dict[str, Handler] = {}
"""Functions, and methods as `Class.method`, whose first argument is then the receiver."""
PROPERTIES: set[str] = set()
CLASS_METHODS: set[str] = set()
FAMILIES: dict[str, FamilyHandler] = {}
"""By top-level package: what its functions without a handler do. None means a plain result."""
INVENTORIES: dict[str, Inventory] = {}
"""By top-level package."""
VALUES: dict[str, Callable[[], Value]] = {}
"""Names that are data rather than functions, such as `math.pi`."""
BASES: dict[str, tuple[str, ...]] = {}
CLOSED: set[str] = {"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"}
"""Classes whose instances have no attributes beyond their handlers and what was stored."""
PACKAGES: set[str] = set()
"""Top-level packages that are never read."""
REPLACED: set[str] = set()
"""Names that are described here although their package is read as source."""
PLUMBING: set[str] = set()
"""Modules whose decorators only pass a call on. FX still runs the outermost one on the root."""
SCOPES: dict[str, str] = {}
"""Context managers, and the label that `Where.scopes` has inside them."""
_ALIASES: list[tuple[str, str, str]] = []
_LITERAL_START = re.compile(r"(?:(?:\w|\\\.)(?![?*{]))*")


def handles(*names: str, is_property: bool = False) -> Callable[[H], H]:
    """Register what calling these names does. A class with no handler is instantiated through its `__init__`."""

    def register(handler: H) -> H:
        HANDLERS.update(dict.fromkeys(names, handler))
        if is_property:
            PROPERTIES.update(names)
        return handler

    return register


def each(prefix: str, names: str) -> list[str]:
    """`each("math", "sin cos")` is `["math.sin", "math.cos"]`."""
    return [f"{prefix}.{name}" for name in names.split()]


def returns(value: Callable[[], Value], *names: str) -> None:
    handles(*names)(lambda vm, call: value())


def passes_through(*names: str) -> None:
    """These return their first argument. Without one they make a decorator that does."""
    handles(*names)(lambda vm, call: call.get(0) or External("modellint.identity"))


def describe_class(name: str, *bases: str, closed: bool = False) -> None:
    BASES[name] = bases
    if closed:
        CLOSED.add(name)


def alias(pattern: str, replacement: str) -> None:
    """Names that match this regular expression in full go by another name."""
    # How every match starts, which saves compiling and trying most patterns.
    forks = any(head.count("(") == head.count(")") for head in accumulate(pattern.split("|")[:-1]))
    start = "" if forks else _LITERAL_START.findall(pattern)[0].replace("\\", "")
    _ALIASES.append((start, pattern, replacement))


@cache
def canonical(name: str) -> str:
    for start, pattern, replacement in _ALIASES:
        if name.startswith(start) and (match := re.fullmatch(pattern, name)):
            name = match.expand(replacement)
    return name


@cache
def ancestors(name: str) -> tuple[str, ...]:
    order = [name, *[ancestor for base in BASES.get(name, ()) for ancestor in ancestors(base)]]
    return tuple(reversed(dict.fromkeys(reversed(order))))
