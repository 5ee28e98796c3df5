"""Dicts."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING

from modellint.interpreter.choice import ABSENT, MOST_OPTIONS, OneOf, join, join_options, may_be_absent
from modellint.interpreter.containers import ANY, Table, key_of, nests_mutably, value_of
from modellint.interpreter.provenance import Default, chose, unmatched
from modellint.interpreter.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Const,
    Items,
    Plain,
    Raised,
    Sparse,
    Value,
)
from modellint.interpreter.where import Condition, Where, shorten

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


def listed(entries: dict[Hashable, Value], items: tuple[Value, ...]) -> Items:
    """`items` has one for each entry."""
    optional = frozenset(at for at, value in enumerate(entries.values()) if may_be_absent(value))
    return Sparse(items, optional) if optional and ANY not in entries else Items(items, ANY not in entries)


class Dict(Table):
    __slots__ = ("epoch", "table", "where")

    def __init__(self, vm: Machine, table: dict[Hashable, Value], node: ast.AST | None = None) -> None:
        self.table = table
        self.epoch = vm.heap.epoch
        self.where: Where | None = None if node is None else vm.where(node)

    @property
    def exact(self) -> bool:
        return ANY not in self.table and not any(map(may_be_absent, self.table.values()))

    def put(self, vm: Machine, key: Hashable, value: Value) -> None:
        if key == ANY and ANY in self.table and value is not ABSENT:
            value = join([self.table[ANY], value])
        vm.heap.write(self.epoch, self.table, key, value)

    def put_all(self, vm: Machine, table: dict[Hashable, Value] | None) -> None:
        for key, value in list((table if table is not None else {ANY: Plain()}).items()):
            self.put(vm, key, join([self.table[key], value]) if may_be_absent(value) and key in self.table else value)

    def entries(self, vm: Machine) -> dict[Hashable, Value]:
        """Its table, with what other files register in it."""
        registered = None if self.epoch.heap is vm.heap else vm.world.registrations.every(vm, self)
        return registered | self.table if registered else self.table

    def find(self, vm: Machine, key: Value, node: ast.AST) -> Value | None:
        """The value under a key, which `may_be_absent`; None when the key is certainly missing."""
        if isinstance(key, Default) and len(self.entries(vm)) in range(2, MOST_OPTIONS):
            key = key.open
        known = key_of(key)
        if known != ANY:
            found = self.table.get(known)
            if found is None and isinstance(known, str) and self.epoch.heap is not vm.heap:
                found = vm.world.registrations.find(vm, self, known)
            if found is not None or ANY not in self.table:
                return found and chose(vm, key, found)
            return join([self.table[ANY], ABSENT])
        if isinstance(key, OneOf):
            return join_options([(self.find(vm, one, node) or ABSENT, c) for one, c in key.feasible(vm)])
        vm.observer.hashed(vm, key, node)
        vm.library.used_as_key(vm, key, self, node)
        entries = self.entries(vm)
        if self.epoch.heap is not vm.heap and vm.world.registrations.has_many(vm, self):
            entries, lookup = vm.world.registrations.likeliest(vm, self) | {ANY: UNKNOWN}, vm.where(node)
            advice = "Build the model in a script, from the config or by the name that you use."
            vm.give_up(f"each of the many entries that `{shorten(lookup.text)}` may give", lookup, advice)
        if not entries:
            return None
        where = vm.where(node.slice if isinstance(node, ast.Subscript) else node)
        text = key.label if isinstance(key, Plain) and key.label else shorten(where.text)
        ways = []
        for entry, value in entries.items():
            subject = key.derive(("Eq", entry), bool) if isinstance(key, Plain) else Plain(bool)
            named = isinstance(entry, (str, int)) and entry != ANY and not key.runtime
            ways.append((value, (Condition(where, subject, True, f"`{text}` is {entry!r}"),) if named else ()))
        return join_options([*ways, (ABSENT, ())])

    def symbolic(self) -> bool:
        return any(value.symbolic() for value in self.table.values() if not nests_mutably(value))

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return bool(self.table) if self.exact else super().truth(vm, node)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.library.method_of(self, "builtins.dict", name)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return hasattr(dict, name)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        found = self.find(vm, key, node)
        if found is not None:
            return present(found)
        if self.epoch.heap is not vm.heap and not (vm.guarded and self.table):
            return unmatched(vm, key, node)  # A module's table may be filled by code that was not run.
        if vm.guarded or key_of(key) != ANY:
            raise Raised("KeyError", vm.where(node))
        return UNKNOWN

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        vm.observer.added(vm, self, value, node)
        vm.observer.hashed(vm, key, node)
        self.put(vm, key_of(key), value)

    def delete_item(self, vm: Machine, key: Value, node: ast.AST) -> None:
        if (known := key_of(key)) != ANY:
            self.put(vm, known, ABSENT)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        entries = self.entries(vm)
        return listed(entries, tuple(value_of(vm, key) for key in entries))

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        return self.table

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return Const(len(self.table)) if self.exact else Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        vm.observer.hashed(vm, member, node)
        known = key_of(member)
        if known == ANY:
            return Plain(bool)
        found = self.find(vm, member, node)
        if found is None and self.may_be_filled(vm):
            return Plain(bool)
        return FALSE if found is None else Plain(bool) if may_be_absent(found) else TRUE

    def may_be_filled(self, vm: Machine) -> bool:
        """Whether it is a module's empty table, and the code that fills it is not in sight."""
        return not self.table and self.epoch.heap is not vm.heap and not vm.world.registrations.is_complete(vm, self)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator != "BitOr" or other is None:
            return None
        merged = Dict(vm, dict(self.table), node)
        merged.put_all(vm, other.keywords(vm, node))
        return merged

    def update(self, vm: Machine, operator: str, other: Value, node: ast.AugAssign) -> Value | None:
        if operator != "BitOr":
            return None
        self.put_all(vm, other.keywords(vm, node))
        return self

    def same_kind(self, vm: Machine, table: dict[Hashable, Value], node: ast.AST | None = None) -> Dict:
        """A new one of its own type."""
        return (Ordered if isinstance(self, Ordered) else Dict)(vm, table, node)

    def type_name(self) -> str:
        return "builtins.dict"

    def outline(self) -> Hashable:
        return (dict, *[(k, v if nests_mutably(v) else v.outline()) for k, v in self.table.items()])


class Ordered(Dict):
    __slots__ = ()

    def type_name(self) -> str:
        return "collections.OrderedDict"


def present(value: Value, default: Value | None = None) -> Value:
    """A value that `may_be_absent`, with the default in place of its absence."""
    if value is ABSENT:
        return default or UNKNOWN
    if not isinstance(value, OneOf) or not value.partial:
        return value
    if default is not None:
        return join_options([*value.options, (default, ())])
    return OneOf(value.options) if len(value.options) > 1 or value.options[0][1] else value.options[0][0]
