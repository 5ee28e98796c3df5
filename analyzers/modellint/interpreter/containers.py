"""Tuples, lists, sets, slices and iterators."""

from __future__ import annotations

import ast
import operator as op
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from modellint.interpreter.choice import OneOf, join, representatives
from modellint.interpreter.values import (
    FALSE,
    NONE,
    TAINTED,
    TRUE,
    UNKNOWN,
    Const,
    Items,
    Plain,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

LONGEST = 256
"""A longer sequence is kept only as representatives of its items."""
HEAVIEST = 2000
_SET_OPERATORS = {"BitOr": op.or_, "BitAnd": op.and_, "Sub": op.sub, "BitXor": op.xor}
ANY = "<any>"
"""The key under which a dict or an instance keeps what was stored under keys that are not known."""
SETS = frozenset({"set", "dict_keys"})


def keys_in(items: Items) -> dict[Hashable, Value] | None:
    """The distinct items by their keys, if it is known which are equal."""
    found = {key_of(value): value for value in items.values}
    return found if items.exact and ANY not in found else None


def distinct(items: Items) -> Items:
    """What a set of them holds."""
    found = keys_in(items)
    return representatives(items.values) if found is None else Items(tuple(found.values()))


def set_operation(operator: str, left: Items, right: Items) -> Items:
    mine, theirs = keys_in(left), keys_in(right)
    if mine is None or theirs is None:
        return representatives(left.values if operator in ("BitAnd", "Sub") else left.values + right.values)
    kept = _SET_OPERATORS[operator](mine.keys(), theirs.keys())
    return Items(tuple(value for key, value in (mine | theirs).items() if key in kept))


def concatenate(first: Items, second: Items) -> Items:
    values = first.values + second.values
    return Items(values) if first.exact and second.exact and len(values) <= LONGEST else representatives(values)


class Slice(Value):
    __slots__ = ("parts",)

    def __init__(self, lower: Value, upper: Value, step: Value) -> None:
        self.parts = (lower, upper, step)

    def symbolic(self) -> bool:
        return any(part.symbolic() for part in self.parts)

    def known(self) -> slice | None:
        bounds = [p.value for p in self.parts if isinstance(p, Const) and (p.value is None or isinstance(p.value, int))]
        return slice(*bounds) if len(bounds) == 3 and bounds[2] != 0 else None

    def type_name(self) -> str:
        return "builtins.slice"


class Seq(Value):
    """A tuple, list or set, by `kind`."""

    __slots__ = ("content", "epoch", "kind", "weight", "where")

    def __init__(self, vm: Machine, kind: str, content: Items, node: ast.AST | None = None) -> None:
        self.kind = kind
        self._fill(content)
        self.epoch = vm.heap.epoch
        self.where = vm.where(node) if node is not None and kind != "tuple" else None

    def _fill(self, content: Items) -> None:
        """`x = (x, x)` in a loop is small in memory and endless to walk."""
        weight = 0
        if self.kind == "tuple":
            for value in content.values:
                weight += 1 + value.weight
        self.content, self.weight = content, weight
        if weight > HEAVIEST:
            self.content, self.weight = Items((TAINTED if self.symbolic() else UNKNOWN,), False), 1

    def replace(self, vm: Machine, content: Items) -> None:
        vm.heap.set_field(self.epoch, self, "content", content)

    def extend(self, vm: Machine, more: Items) -> None:
        self.replace(vm, concatenate(self.content, more))

    def symbolic(self) -> bool:
        return any(value.symbolic() for value in self.content.values if not nests_mutably(value))

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return bool(self.content.values) if self.content.exact else super().truth(vm, node)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.library.method_of(self, self.type_name(), name)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return hasattr({"tuple": tuple, "list": list}.get(self.kind, set), name)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        values, exact = self.content.values, self.content.exact
        if isinstance(key, Slice):
            key = Slice(*[vm.library.used_as_key(vm, part, self, node) for part in key.parts])
            known = key.known() if exact else None
            return Seq(vm, self.kind, Items(values[known]) if known else representatives(values), node)
        key = vm.library.used_as_key(vm, key, self, node)
        if exact and isinstance(key, Const) and isinstance(key.value, int):
            return values[key.value] if -len(values) <= key.value < len(values) else vm.impossible("IndexError", node)
        return one_of(join(values))

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        values = list(self.content.values)
        index = key.value if self.content.exact and isinstance(key, Const) else None
        if isinstance(index, int) and -len(values) <= index < len(values):
            values[index] = value
            self.replace(vm, Items(tuple(values)))
        elif isinstance(key, Slice):
            given, known = value.iterate(vm, node, "list"), key.known()
            if known and known.step is None and self.content.exact and given.exact:
                values[known] = given.values
                self.replace(vm, concatenate(Items(tuple(values)), Items(())))
            else:
                self.replace(vm, representatives([*values, *given.values]))
        elif self.content.exact and values:
            self.replace(vm, Items(tuple(join([old, value]) for old in values)))
        else:
            self.replace(vm, representatives([*values, value]))

    def delete_item(self, vm: Machine, key: Value, node: ast.AST) -> None:
        values = list(self.content.values)
        try:
            del values[vm.library.to_python(key)]
            self.replace(vm, Items(tuple(values)) if self.content.exact else self.content)
        except (ValueError, TypeError, IndexError):
            self.replace(vm, representatives(values))

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return self.content

    def length(self, vm: Machine, node: ast.AST) -> Value:
        values = self.content.values
        if self.kind == "set" and len(values) > 1:  # Values that are not known may be equal.
            keys = set(map(key_of, values))
            return Const(len(keys)) if self.content.exact and ANY not in keys else Plain(int)
        return Const(len(values)) if self.content.exact else Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        answer: Value = FALSE
        for value in self.content.values:
            equal = vm.operate("Eq", member, value, node)
            if equal.symbolic() and self.kind in ("tuple", "list"):
                truth = equal.truth(vm, node)  # Python tests it at once.
                if truth is None:
                    return Plain(bool)
                equal = TRUE if truth else FALSE
            if equal is TRUE and self.content.exact:
                return TRUE
            if equal is not FALSE:
                answer = Plain(bool)
        return answer

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator == "Add" and isinstance(other, Seq):
            return Seq(vm, self.kind, concatenate(self.content, other.content), node)
        if operator == "Mult" and isinstance(other, (Const, Plain)):
            count = other.value if isinstance(other, Const) else None
            if (
                self.content.exact
                and isinstance(count, int)
                and max(len(self.content.values), 1) * abs(count) <= LONGEST
            ):
                return Seq(vm, self.kind, Items(self.content.values * count), node)
            return Seq(vm, self.kind, representatives(self.content.values), node)
        if operator == "Add" and isinstance(other, (Plain, Unknown)):
            return Seq(vm, self.kind, concatenate(self.content, other.iterate(vm, node, "list")), node)
        if operator in ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE") and isinstance(other, Seq):
            pairs = [pair for pair in zip(self.content.values, other.content.values) if pair[0] is not pair[1]]
            if any(mine.symbolic() or theirs.symbolic() for mine, theirs in pairs):
                return self._compared(vm, operator, other, pairs, node)
        return _combined(vm, operator, self, other, node)

    def _compared(
        self, vm: Machine, operator: str, other: Seq, pairs: list[tuple[Value, Value]], node: ast.AST
    ) -> Value:
        """Python tests each pair in turn."""
        same: bool | None = True
        for mine, theirs in pairs:
            same = same and vm.operate("Eq", mine, theirs, node).truth(vm, node)
        if same is None or operator not in ("Eq", "NotEq") or not (self.content.exact and other.content.exact):
            return Plain(bool)
        same = same and len(self.content.values) == len(other.content.values)
        return TRUE if same == (operator == "Eq") else FALSE

    def update(self, vm: Machine, operator: str, other: Value, node: ast.AugAssign) -> Value | None:
        if self.kind == "list" and operator == "Add":
            self.extend(vm, other.iterate(vm, node.value, "list"))
        elif self.kind != "tuple" and isinstance(result := self.operate(vm, operator, other, node, False), Seq):
            self.replace(vm, result.content)
        else:
            return None
        return self

    def type_name(self) -> str:
        return f"builtins.{self.kind}"

    def family(self) -> Hashable:
        return (Seq, len(self.content.values), self.content.exact) if self.kind == "tuple" else self

    def merge(self, other: Value) -> Value | None:
        if self.kind == "tuple" and isinstance(other, Seq) and other.kind == "tuple":
            mine, theirs = self.content, other.content
            pairs = list(zip(mine.values, theirs.values))
            # Other tuples stay apart, so that each keeps its conditions and its items stay together.
            if all(a.family() == b.family() or a.symbolic() or b.symbolic() for a, b in pairs):
                return self._copy(tuple(join(pair) for pair in pairs))
        return None

    def _copy(self, values: tuple[Value, ...]) -> Seq:
        copy = object.__new__(Seq)
        copy.kind, copy.epoch, copy.where = self.kind, self.epoch, self.where
        copy._fill(Items(values, self.content.exact))
        return copy

    def outline(self) -> Hashable:
        values = self.content.values
        parts = [value if nests_mutably(value) else value.outline() for value in values]
        return (self.kind, self.content.exact, *parts)

    def fresh(self) -> Value | None:
        if any(isinstance(value, Seq) and value.kind != "tuple" for value in self.content.values):
            return None
        values = tuple(copy for value in self.content.values if (copy := value.fresh()))
        return self._copy(values) if len(values) == len(self.content.values) else None


class Deque(Seq):
    """It has the methods of a list."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.library.method_of(self, "builtins.list", name)

    def type_name(self) -> str:
        return "collections.deque"


def _combined(vm: Machine, operator: str, left: Seq | Iterator, right: Value | None, node: ast.AST) -> Value | None:
    """`|`, `&`, `-` or `^` of sets or of views."""
    if operator in _SET_OPERATORS and isinstance(right, (Seq, Iterator)) and left.kind in SETS:
        return Seq(vm, "set", set_operation(operator, left.content, right.content), node)
    return None


def one_of(sample: Value) -> Value:
    """One of the items that `sample` stands for. What its use shows of its shape says nothing of the others."""
    return (sample.traced and sample.fresh()) or sample


class Table(Value):
    """What a dict is to the containers that hold it."""

    __slots__ = ()


def nests_mutably(value: Value) -> bool:
    """Only through these can a container reach itself."""
    return isinstance(value, (Table, OneOf)) or (isinstance(value, Seq) and value.kind != "tuple")


def key_of(value: Value) -> Hashable:
    """The key under which a dict keeps this value: ANY when that is not known."""
    if isinstance(value, Const):
        return value.value  # type: ignore[no-any-return]
    if isinstance(value, Seq):
        keys = tuple(map(key_of, value.content.values)) if value.kind == "tuple" and value.content.exact else (ANY,)
        return ANY if ANY in keys else keys
    return ANY if isinstance(value, (Plain, Unknown, OneOf)) or value.runtime else value


def value_of(vm: Machine, key: Hashable) -> Value:
    if isinstance(key, Value):
        return key
    if isinstance(key, tuple):
        return Seq(vm, "tuple", Items(tuple(value_of(vm, part) for part in key)))
    return Plain() if key == ANY else Const(key)


class Iterator(Value):
    """A generator, view, `map`, `range` and the like, by the name of its type. Its items are worked out at once."""

    __slots__ = ("content", "epoch", "kind", "sources", "where")

    def __init__(self, vm: Machine, kind: str, content: Items, node: ast.AST, sources: Iterable[Value] = ()) -> None:
        self.kind = kind
        self.content = content
        self.sources = tuple(sources)
        """What the real object holds on to."""
        self.epoch = vm.heap.epoch
        self.where = vm.where(node)

    def advance(self, vm: Machine, default: Value | None, node: ast.AST) -> Value:
        values = self.content.values
        if not self.content.exact:
            return join([*values, *([default] if default else [])])
        if not values and default is None:
            vm.fails("StopIteration", node)
        vm.heap.set_field(self.epoch, self, "content", Items(values[1:]))
        return values[0] if values else default or UNKNOWN

    def symbolic(self) -> bool:
        return any(value.symbolic() for value in self.content.values if not nests_mutably(value))

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        if self.kind == "range" or self.kind.startswith("dict_"):
            return bool(self.content.values) if self.content.exact else None
        return True

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return Seq(vm, "tuple", self.content).item(vm, key, node)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return self.content

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return Const(len(self.content.values)) if self.content.exact else Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        if self.kind == "dict_keys" and self.sources:
            return self.sources[0].contains(vm, member, node)
        return Seq(vm, "set", self.content).contains(vm, member, node)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        return None if reflected else _combined(vm, operator, self, other, node)

    def type_name(self) -> str:
        return f"builtins.{self.kind}"


def tuple_of(vm: Machine, *values: Value) -> Seq:
    return Seq(vm, "tuple", Items(values))


FULL_SLICE = Slice(NONE, NONE, NONE)
