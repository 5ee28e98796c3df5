"""Enums that are written in source, and their members."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING

from modellint.interpreter.choice import OneOf
from modellint.interpreter.classes import Class, source_method
from modellint.interpreter.containers import tuple_of
from modellint.interpreter.dicts import Dict
from modellint.interpreter.externals import External
from modellint.interpreter.functions import Descriptor, Function
from modellint.interpreter.provenance import Default
from modellint.interpreter.values import UNKNOWN, Call, Const, Items, Plain, Value, boolean, constant

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

ENUM = "enum.Enum"
_LIKE_THEIR_VALUES = frozenset({"builtins.str", "builtins.int", "builtins.float", "enum.Flag"})


def is_enum(vm: Machine, cls: Value) -> bool:
    return isinstance(cls, EnumClass) or (isinstance(cls, External) and ENUM in vm.library.ancestors(cls.name))


class Auto(Plain):
    """`enum.auto()`, before the class has given it a value."""

    __slots__ = ()


class Member(Const):
    """It equals its own value too, since libraries that are not read turn a config's text into a member."""

    __slots__ = ("cls", "given", "name")

    def __init__(self, cls: EnumClass, name: str, given: Value) -> None:
        self.cls = cls
        self.name = name
        self.given = given
        self.value = f"{cls.name}.{name}" if constant(given) is None else constant(given)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return self.cls.described.isdisjoint(_LIKE_THEIR_VALUES) or self.given.truth(vm, node)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        own = {"name": Const(self.name), "value": self.given, "__class__": self.cls}
        if found := own.get(name) or own.get(name[1:-1]):
            return found
        found = self.cls.members_of(vm).get(name) or self.cls.lookup(vm, name)
        return Plain() if found is None else found.bind(vm, self, self.cls, node)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return name in ("name", "value") or self.cls.lookup(vm, name) is not None or None

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator in ("Eq", "NotEq") and isinstance(other, Member) and other.cls is not self.cls:
            is_apart = any(side.cls.described.isdisjoint(_LIKE_THEIR_VALUES) for side in (self, other))
            return boolean(operator == "NotEq") if is_apart else None
        return None

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        return self.cls.inherits(vm, classes)

    def as_text(self, vm: Machine, node: ast.AST) -> Value:
        if method := source_method(vm, self.cls, "__str__"):
            return vm.call(method, node, self)
        is_value = "enum.ReprEnum" in self.cls.described
        return Const(str(self.value) if is_value else f"{self.cls.name}.{self.name}")

    def family(self) -> Hashable:
        return (self.cls, self.name)

    def outline(self) -> Hashable:
        return (self.cls, self.name)


class EnumClass(Class):
    __slots__ = ()

    def members_of(self, vm: Machine) -> dict[str, Member]:
        """By name, with the aliases."""
        names = self.attrs if self.piece is None else self.piece.bindings
        members: dict[str, Member] = {}
        firsts: dict[Hashable, Member] = {}
        for name in names:
            given = None if name.startswith("_") and name.endswith("_") else self.own(vm, name)
            if given is not None and not isinstance(given, (Function, Descriptor)):
                key = given.outline() if isinstance(given, Const) else given
                value = self._automatic(vm, name, list(firsts.values())) if isinstance(given, Auto) else given
                members[name] = firsts.setdefault(key, Member(self, name, value))
        return members

    def _automatic(self, vm: Machine, name: str, earlier: list[Member]) -> Value:
        if source_method(vm, self, "_generate_next_value_"):
            return Plain()
        if "enum.StrEnum" in self.described:
            return Const(name.lower())
        last = max((one.value for one in earlier if isinstance(one.value, int)), default=0)
        return Const(1 << last.bit_length() if "enum.Flag" in self.described else last + 1)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        members = self.members_of(vm)
        if name in ("__members__", "_member_map_"):
            return Dict(vm, dict(members.items()))
        return members.get(name) or super().attribute(vm, name, node)

    def call(self, vm: Machine, call: Call) -> Value:
        """An open value stays as it is."""
        wanted = call.arg(0, "value")
        if isinstance(wanted, OneOf):
            return wanted.each(vm, lambda one: self.call(vm, Call([one], {}, call.node)))
        members = self.members_of(vm).values()
        if not isinstance(wanted, Const) or isinstance(wanted, Default) or not members:
            return wanted
        if found := next((one for one in members if wanted.value == one.value), None):
            return found
        if hook := source_method(vm, self, "_missing_"):
            return vm.call(hook, call.node, self, wanted)
        if "enum.Flag" not in self.described and all(isinstance(one.given, Const) for one in members):
            vm.fails("ValueError", call.node)
        return wanted

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        members = self.members_of(vm)
        return Dict(vm, dict(members.items())).item(vm, key, node) if members else UNKNOWN

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return Items(tuple(dict.fromkeys(self.members_of(vm).values())))

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return Const(len(self.iterate(vm, node, "len").values))

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return tuple_of(vm, *self.members_of(vm).values()).contains(vm, member, node)

    def type_name(self) -> str:
        return "enum.EnumMeta"
