"""Text that comes from a config file or a command line, and what it chose."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING

from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.values import UNKNOWN, Const, Plain, Value

if TYPE_CHECKING:
    from modellint.findings import Location
    from modellint.interpreter.machine import Machine

CHOSEN = "chosen at"
"""The note on an object that a config named: that line."""


class Unloaded(Unfollowed):
    """A config file that could not be read, or a name in one that leads nowhere."""


class Configured(Const):
    """A string that stands in a config file, or was cut from one that does."""

    __slots__ = ("location",)

    def __init__(self, value: str, location: Location) -> None:
        self.value = value
        self.location = location

    def family(self) -> Hashable:
        return Const(self.value).family()

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return derived(self, super().item(vm, key, node))


class Default(Const):
    """The default of a command-line option. It names a file or a class, but a test of it takes both ways."""

    __slots__ = ("given", "open")

    def __init__(self, given: Const, open: Plain) -> None:
        self.value = given.value
        self.given = given
        self.open = open

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("lower", "upper", "strip", "startswith", "endswith") and self.type_name() == "builtins.str":
            return vm.library.method_of(self, "builtins.str", name)
        return self.given.attribute(vm, name, node)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator in ("Eq", "NotEq"):
            return vm.operate(operator, self.open, other, node)
        return self.given.operate(vm, operator, other, node, reflected)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return self.open.contains(vm, member, node)

    def type_name(self) -> str:
        return self.given.type_name()


def derived(source: Value, result: Value) -> Value:
    """What was worked out from `source` keeps its place in a config, or stays as open as an option is."""
    if not isinstance(result, Const):
        return result
    if isinstance(source, Default) and isinstance(result.value, (str, bool)):
        return Default(result, source.open) if isinstance(result.value, str) else Plain(bool)
    is_placed = isinstance(source, Configured) and isinstance(result.value, str)
    return Configured(result.value, source.location) if isinstance(source, Configured) and is_placed else result


def chose(vm: Machine, name: Value, found: Value) -> Value:
    """`found` was looked up by `name`. What it builds from now on can be traced to that line of config."""
    if isinstance(name, Configured) and hasattr(found, "qualname"):
        vm.chosen[found] = name.location
    return found


def unmatched(vm: Machine, name: Value, node: ast.AST) -> Value:
    """Nothing was found under `name`. If a config gave it, that line is the likeliest cause."""
    if isinstance(name, Configured):
        place = f"{vm.world.project.display(name.location.filename)}:{name.location.start.row}"
        advice = "Check its spelling, and that the package which defines it is installed."
        vm.record(Unloaded(vm.where(node), f"the name {name.value!r} from {place}, as nothing here has it", advice))
    return UNKNOWN
