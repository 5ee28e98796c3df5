"""The protocol of abstract values, and the simplest of them."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar

from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.where import Where, shorten

if TYPE_CHECKING:
    from modellint.interpreter.classes import Instance
    from modellint.interpreter.machine import Machine


_SCALAR = "scalar"
"""The family of numbers and plain values, which merge into one plain value."""


class Raised(Exception):
    """The analysed code raises on this path."""

    def __init__(self, name: str, where: Where | None = None) -> None:
        self.name = name
        self.where = where
        self.bases: tuple[str, ...] = ()
        """The names of its base classes, when it is defined in source."""


class OutOfBudget(Exception):
    """An evaluation used up its steps."""

    def __init__(self, where: Where | None = None) -> None:
        self.where = where


class Call:
    """The arguments of one call."""

    __slots__ = ("args", "kwargs", "more", "node", "rest")

    def __init__(
        self,
        args: list[Value],
        kwargs: dict[str, Value],
        node: ast.AST,
        rest: Value | None = None,
        more: bool = False,
    ) -> None:
        self.args = args
        self.kwargs = kwargs
        self.node = node
        self.rest = rest
        """Stands for further positional arguments, of unknown number."""
        self.more = more
        """Whether there may be further keywords."""

    def get(self, position: int | None, *names: str) -> Value | None:
        """The argument at a position, or under one of these keywords."""
        if position is not None and position < len(self.args):
            return self.args[position]
        for name in names:
            if name in self.kwargs:
                return self.kwargs[name]
        return None

    def arg(self, position: int | None, *names: str) -> Value:
        return self.get(position, *names) or self.rest or UNKNOWN

    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *([self.rest] if self.rest else [])]

    def with_args(self, args: list[Value]) -> Call:
        return Call(args, self.kwargs, self.node, self.rest, self.more)

    def node_of(self, position: int | None, *names: str) -> ast.AST:
        """The syntax of an argument as written at the call, or else the whole call."""
        if isinstance(self.node, ast.Call):
            for keyword in self.node.keywords:
                if keyword.arg in names:
                    return keyword.value
            if position is not None and 0 <= position < len(self.node.args):
                return self.node.args[position]
        return self.node


class Value:
    """An abstract value. Every default answers "not known"."""

    __slots__ = ()

    weight = 0
    """How many parts a walk through it visits, shared ones counted each time. Only tuples and choices have any."""
    traced = False
    """Whether the running tool follows it, rather than seeing a concrete value."""
    reactive: ClassVar[bool] = False
    """Whether `read_from` must run when it is read as an attribute."""
    runtime: ClassVar[bool] = False
    """Whether it varies with a model's input, so that a test on it is no assumption about the set-up."""

    def symbolic(self) -> bool:
        """Whether it is, or may hold, a value that the running tool follows."""
        return False

    def needed(self, vm: Machine, use: str, node: ast.AST, detail: str = "") -> Value | None:
        """A builtin needs the concrete value. Returns that, if it is known."""
        return None

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        for condition in vm.conditions:
            if condition.subject is self:
                return condition.holds
        return None

    def negate(self, vm: Machine, node: ast.AST) -> Value:
        truth = self.truth(vm, node)
        return Negation(self) if truth is None else boolean(not truth)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        """None means that there certainly is no such attribute."""
        return UNKNOWN

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return None

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        pass

    def delete_attribute(self, vm: Machine, name: str, node: ast.AST) -> None:
        pass

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        return self

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        """The descriptor protocol: found on class `owner`, read through `receiver`, which may be that class."""
        return self

    def call(self, vm: Machine, call: Call) -> Value:
        return unfollowed_call(vm, call)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return UNKNOWN

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        pass

    def delete_item(self, vm: Machine, key: Value, node: ast.AST) -> None:
        pass

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        """`how` is `for`, `comprehension`, `star`, `unpack` (to a fixed number of names) or a function's name."""
        return Items((UNKNOWN,), False)

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        """What `**value` passes."""
        return None

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return Plain(bool)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        """Arithmetic and comparison, by the name of the `ast` operator. None leaves it to the other operand."""
        return None

    def update(self, vm: Machine, operator: str, other: Value, node: ast.AugAssign) -> Value | None:
        """Augmented assignment. None falls back on `operate`."""
        return None

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return FALSE

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        name = self.type_name()
        return Plain(bool) if name is None else vm.library.is_subclass(name, classes)

    def as_text(self, vm: Machine, node: ast.AST) -> Value | None:
        """What `str` gives, where its class has a say in that."""
        return None

    def type_name(self) -> str | None:
        """The qualified name of its type, when that is a described one."""
        return None

    def family(self) -> Hashable:
        """Only values of one family are asked to `merge`."""
        return self

    def merge(self, other: Value) -> Value | None:
        """One value that stands for both, or None to keep them apart."""
        return None

    def outline(self) -> Hashable:
        """A key that is equal for values that make the same code run. See `summaries`."""
        return self

    def fresh(self) -> Value | None:
        """A copy that a summarised call may return again, or None when identity matters."""
        return None


class Items(Value):
    """What iterating gives. When not exact, each value stands for any number of items."""

    __slots__ = ("exact", "values")

    def __init__(self, values: tuple[Value, ...], exact: bool = True) -> None:
        self.values = values
        self.exact = exact


class Sparse(Items):
    """Known items in a known order, of which those at the `optional` positions may be missing."""

    __slots__ = ("optional",)

    def __init__(self, values: tuple[Value, ...], optional: frozenset[int]) -> None:
        super().__init__(values, False)
        self.optional = optional


class Const(Value):
    """A known number, string, bytes, bool, None or Ellipsis."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return bool(self.value)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if self.value is None:
            return None
        if name == "value":  # It may stand for the member of an enum, as a dict's key does.
            return self
        found = vm.library.method_of(self, self.type_name(), name)
        if found is None and not hasattr(self.value, name):
            vm.fails("AttributeError", node)
        return found or Plain()

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return hasattr(self.value, name)

    def call(self, vm: Machine, call: Call) -> Value:
        return vm.impossible("TypeError", call.node)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        if not isinstance(self.value, (str, bytes)):
            return vm.impossible("TypeError", node)
        try:
            return Const(self.value[vm.library.to_python(key)])
        except IndexError:
            vm.fails("IndexError", node)
        except (ValueError, TypeError):
            pass
        return Plain(str)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        if not isinstance(self.value, (str, bytes)):
            vm.fails("TypeError", node)
        elif len(self.value) <= 64:
            return Items(tuple(map(Const, self.value)))
        return Items((Plain(),), False)

    def length(self, vm: Machine, node: ast.AST) -> Value:
        if isinstance(self.value, (str, bytes)):
            return Const(len(self.value))
        vm.fails("TypeError", node)
        return Plain(int)

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        if isinstance(member, Const) and isinstance(self.value, str) and isinstance(member.value, str):
            return boolean(member.value in self.value)
        return Plain(bool)

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return TRUE if self.value is None else FALSE

    def type_name(self) -> str:
        return f"builtins.{type(self.value).__name__}"

    def family(self) -> Hashable:
        is_number = type(self) is Const and type(self.value) in (int, float, bool)
        return _SCALAR if is_number else (type(self).__name__, self.value)

    def merge(self, other: Value) -> Value | None:
        mine = type(self.value)
        if isinstance(other, Const):
            if mine is type(other.value) and self.value == other.value:
                return self
            return Plain(mine if mine is type(other.value) else None, usual=self)
        if isinstance(other, Plain) and type(self) is Const and mine in (int, float, bool):
            return Plain(mine if mine is other.type else None, usual=self)
        return None

    def outline(self) -> Hashable:
        return (self.value, type(self.value).__name__)

    def fresh(self) -> Value:
        return self


class Plain(Value):
    """An ordinary Python value that is not known, such as a field of a config. It is no tensor of a running tool."""

    __slots__ = ("_derived", "formula", "label", "type", "usual")

    def __init__(self, type: type | None = None, label: str = "", usual: Value | None = None) -> None:
        self.type = type
        self.label = label
        self.usual = usual
        """Its default. The way that this leads is taken first, and so also when there are too many for all."""
        self.formula: object = None
        """For a number, the operator and operands that gave it, or what the library has made of those."""
        self._derived: dict[Hashable, Plain] | None = None

    @property
    def is_named(self) -> bool:
        """Whether it has a name, or is worked out from what has."""
        return bool(self.label) or self.formula is not None

    def derive(self, key: Hashable, type: type | None = None, label: str = "") -> Plain:
        """The same object for the same question, so that two tests of it are seen to agree."""
        if self._derived is None:
            self._derived = {}
        if key not in self._derived:
            self._derived[key] = Plain(type, label, self.usual and _usual_answer(self.usual, key))
        return self._derived[key]

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.heap.notes.get((self, name)) or self.derive(name, label=self.label and f"{self.label}.{name}")

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        vm.heap.write(vm.heap.origin, vm.heap.notes, (self, name), value)

    def call(self, vm: Machine, call: Call) -> Value:
        if any(value.symbolic() for value in call.values()):
            return unfollowed_call(vm, call)
        # An argument that is left open, and then called, makes a layer or whatever else its caller likes.
        if self.label.isidentifier():
            return Foreign(vm.where(call.node))
        is_lookup = isinstance(call.node, ast.Call) and getattr(call.node.func, "attr", "") in ("get", "pop")
        return Plain(usual=(call.get(1) or NONE) if is_lookup and call.args else None)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        if key.symbolic():
            return TAINTED
        return self.derive(("item", key.value)) if isinstance(key, Const) else Plain()

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        if self.type in (int, float, bool):
            vm.fails("TypeError", node)
        return Items((Plain(),), False)

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return FALSE if self.type else self.derive("is None", bool)

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        if self.type:
            return super().is_instance(vm, classes, node)
        answer = self.derive(("isinstance", *classes), bool)
        if answer.usual is None and self.usual is not None:
            answer.usual = self.usual.is_instance(vm, classes, node)
        elif answer.usual is None and all(hasattr(cls, "mro") for cls in classes):
            answer.usual = FALSE  # A test for a class in source picks out a special case.
        return answer

    def type_name(self) -> str | None:
        return f"builtins.{self.type.__name__}" if self.type else None

    def family(self) -> Hashable:
        return _SCALAR if type(self) in (Plain, Negation) else self

    def merge(self, other: Value) -> Value | None:
        if isinstance(other, Plain):
            return Plain(self.type if self.type is other.type else None, usual=self.usual)
        if type(other) is Const and type(other.value) in (int, float, bool):
            return Plain(self.type if self.type is type(other.value) else None, usual=self.usual)
        return None

    def outline(self) -> Hashable:
        return self if self.is_named else (isinstance(self, Foreign), Plain, self.type)

    def fresh(self) -> Value:
        return self


def _usual_answer(usual: Value, question: Hashable) -> Value | None:
    if question == "is None":
        return boolean(constant(usual, True) is None) if not isinstance(usual, Plain) else None
    is_comparison = isinstance(question, tuple) and question[0] == "Eq" and isinstance(usual, Const)
    return boolean(constant(usual) == question[1]) if is_comparison else None  # type: ignore[index]


def usual_truth(value: Value) -> bool | None:
    usual = value.usual if isinstance(value, Plain) else value
    return bool(usual.value) if isinstance(usual, Const) else None


class Made(Plain):
    """The result of the call at `where`."""

    __slots__ = ("where",)

    def __init__(self, where: Where) -> None:
        super().__init__()
        self.where = where


class Foreign(Made):
    """Made by code that was not read. It may hold anything, and so may what it makes."""

    __slots__ = ()

    def derive(self, key: Hashable, type: type | None = None, label: str = "") -> Plain:
        if type is None:
            self._derived = self._derived or {}
            return self._derived.setdefault(key, Foreign(self.where))
        return super().derive(key, type, label)

    def call(self, vm: Machine, call: Call) -> Value:
        result = super().call(vm, call)
        return Foreign(vm.where(call.node)) if type(result) is Plain else result


class Unlisted(Plain):
    """An attribute that was not seen being set. Reading it works, but `hasattr` and `getattr` take it to be missing."""

    __slots__ = ()


class Negation(Plain):
    """`not subject`, where the subject's truth is open."""

    __slots__ = ("subject",)

    def __init__(self, subject: Value) -> None:
        truth = usual_truth(subject)
        super().__init__(bool, usual=None if truth is None else boolean(not truth))
        self.subject = subject

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        truth = Value.truth(self.subject, vm, node)
        return None if truth is None else not truth


class Unknown(Value):
    """Anything at all. A tainted one came out of code that was given a symbolic value."""

    __slots__ = ("tainted",)

    def __init__(self, tainted: bool) -> None:
        self.tainted = tainted

    def symbolic(self) -> bool:
        return self.tainted

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        if self.tainted and not any(isinstance(fact, Unfollowed) for fact in vm.facts):
            vm.give_up("what this test depends on", vm.where(node), "Test a value that takes fewer forms.")
        return None

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return vm.library.unknown_attribute(vm, self, name, node)

    def call(self, vm: Machine, call: Call) -> Value:
        result = unfollowed_call(vm, call)
        return self if self.tainted else result

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return Items((self,), False)

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return Plain(bool)

    def fresh(self) -> Value:
        return self


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
UNKNOWN, TAINTED = Unknown(False), Unknown(True)
NO_ITEMS = Items(())


def boolean(truth: bool | None) -> Value:
    return Plain(bool) if truth is None else TRUE if truth else FALSE


def constant(value: Value | None, default: Any = None) -> Any:
    """The Python value of a known constant, or else the default."""
    return value.value if isinstance(value, Const) else default


def unfollowed_call(vm: Machine, call: Call) -> Value:
    if not any(value.symbolic() for value in call.values()):
        return UNKNOWN
    where = vm.where(call.node.func if isinstance(call.node, ast.Call) else call.node)
    vm.give_up(f"the call of `{shorten(where.text)}`", where)
    return TAINTED
