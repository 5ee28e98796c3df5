"""Tuples, lists, sets, dicts, slices and iterators."""

from __future__ import annotations

import ast
import operator as op
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from modellint.interpreter.choice import ABSENT, MOST_OPTIONS, OneOf, join, join_options, may_be_absent, representatives
from modellint.interpreter.provenance import Default, chose, unmatched
from modellint.interpreter.values import (
    FALSE,
    NONE,
    TAINTED,
    TRUE,
    UNKNOWN,
    Const,
    Items,
    Plain,
    Raised,
    Sparse,
    Unknown,
    Value,
)
from modellint.interpreter.where import Condition, Where, shorten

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
        return any(value.symbolic() for value in self.content.values if not _nests_mutably(value))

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
        parts = [value if _nests_mutably(value) else value.outline() for value in values]
        return (self.kind, self.content.exact, *parts)

    def fresh(self) -> Value | None:
        if any(isinstance(value, Seq) and value.kind != "tuple" for value in self.content.values):
            return None
        values = tuple(copy for value in self.content.values if (copy := value.fresh()))
        return self._copy(values) if len(values) == len(self.content.values) else None


def _combined(vm: Machine, operator: str, left: Seq | Iterator, right: Value | None, node: ast.AST) -> Value | None:
    """`|`, `&`, `-` or `^` of sets or of views."""
    if operator in _SET_OPERATORS and isinstance(right, (Seq, Iterator)) and left.kind in SETS:
        return Seq(vm, "set", set_operation(operator, left.content, right.content), node)
    return None


def one_of(sample: Value) -> Value:
    """One of the items that `sample` stands for. What its use shows of its shape says nothing of the others."""
    return (sample.traced and sample.fresh()) or sample


def _nests_mutably(value: Value) -> bool:
    """Only through these can a container reach itself."""
    return isinstance(value, (Dict, OneOf)) or (isinstance(value, Seq) and value.kind != "tuple")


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


def listed(entries: dict[Hashable, Value], items: tuple[Value, ...]) -> Items:
    """`items` has one for each entry."""
    optional = frozenset(at for at, value in enumerate(entries.values()) if may_be_absent(value))
    return Sparse(items, optional) if optional and ANY not in entries else Items(items, ANY not in entries)


class Dict(Value):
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
        return any(value.symbolic() for value in self.table.values() if not _nests_mutably(value))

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
        return (dict, *[(k, v if _nests_mutably(v) else v.outline()) for k, v in self.table.items()])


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
        return any(value.symbolic() for value in self.content.values if not _nests_mutably(value))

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
