"""Classes written in source, and instances of any class."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, cast

from modellint.interpreter.choice import ABSENT, OneOf, join, may_be_absent
from modellint.interpreter.containers import ANY, tuple_of
from modellint.interpreter.dicts import Dict, present
from modellint.interpreter.externals import External
from modellint.interpreter.functions import Descriptor, Function
from modellint.interpreter.provenance import CHOSEN
from modellint.interpreter.values import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Const,
    Items,
    OutOfBudget,
    Plain,
    Raised,
    Unknown,
    Unlisted,
    Value,
)
from modellint.interpreter.where import Variables, Where

if TYPE_CHECKING:
    from modellint.interpreter.facts import Unfollowed
    from modellint.interpreter.machine import Machine
    from modellint.interpreter.world import Memo
    from modellint.syntax import Piece

UNRESOLVED = External("<unresolved>")
"""Stands in the method resolution order for a base that could not be followed."""
_SPECIAL = frozenset(name for kind in (type, dict, list, int) for name in dir(kind) if name.startswith("__")) | {
    "__annotations__", "__constants__", "__setstate__", "__getattr__", "__weakref__", "__orig_bases__", "__slots__",
}  # fmt: skip
"""What a class may have from Python, or from a described base, without any statement that sets it."""
_OPERATORS = {
    "Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod", "Pow": "pow",
    "MatMult": "matmul", "BitOr": "or", "BitAnd": "and", "BitXor": "xor", "LShift": "lshift", "RShift": "rshift",
    "USub": "neg", "UAdd": "pos", "Invert": "invert", "Eq": "eq", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge",
}  # fmt: skip
_MIRRORED = {"eq": "eq", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
STRUCTURAL = {
    "collections.abc.Callable": ("__call__",),
    "collections.abc.Iterable": ("__iter__",),
    "collections.abc.Iterator": ("__iter__", "__next__"),
    "collections.abc.Sized": ("__len__",),
    "collections.abc.Container": ("__contains__",),
    "collections.abc.Collection": ("__iter__", "__len__", "__contains__"),
}
"""An object is one of these as soon as it has the methods."""


class Class(Value):
    """`piece` is set when the members are evaluated on demand; those of a local class are in `attrs`."""

    __slots__ = (
        "allocates", "attrs", "bases", "described", "epoch", "gaps", "intercepts", "members", "meta", "mro", "name",
        "piece", "qualname", "where",
    )  # fmt: skip

    def __init__(
        self, vm: Machine, name: str, bases: list[Value], node: ast.AST, piece: Piece | None = None, qualname: str = ""
    ) -> None:
        self.name = name
        self.qualname = qualname or name
        self.where = vm.where(node)
        self.piece = piece
        self.attrs: Variables = {}
        self.members: dict[str, Memo[Value | None]] = {}
        self.epoch = vm.heap.epoch
        self.bases = [base if isinstance(base, (Class, External)) else UNRESOLVED for base in bases]
        self.mro = _linearise(vm, self)
        self.described = frozenset(base.name for base in self.mro if isinstance(base, External))
        """The qualified names of all its described ancestors."""
        inherited = [base for base in self.bases if isinstance(base, Class)]
        self.intercepts: bool = any(base.intercepts for base in inherited) or piece is None or _intercepts(piece)
        self.allocates: bool = any(base.allocates for base in inherited) or piece is None or "__new__" in piece.bindings
        self.gaps: tuple[Unfollowed, ...] = tuple(dict.fromkeys(gap for base in inherited for gap in base.gaps))
        """What was not followed in defining it."""
        self.meta: Class | None = next((base.meta for base in inherited if base.meta), None)
        """Its metaclass, if that is written in source."""

    @property
    def key(self) -> str:
        return f"{self.where.path}:{self.qualname}"

    @property
    def dotted(self) -> str:
        return f"{self.where.frame.namespace.module.name}.{self.qualname}"

    def own(self, vm: Machine, name: str) -> Value | None:
        """A member that this very class defines."""
        if name in self.attrs:
            return self.attrs[name]
        if self.piece is None:
            return None
        written = name.removeprefix(f"_{self.name.lstrip('_')}") if "__" in name else name
        pieces = self.piece.bindings.of(written)
        return vm.world.class_member(self, name, pieces) if pieces else None

    def lookup(self, vm: Machine, name: str, after: Class | None = None) -> Value | None:
        """A member by the method resolution order, not yet bound."""
        order = self.mro[self.mro.index(after) + 1 :] if after is not None and after in self.mro else self.mro
        for base in order:
            found = base.own(vm, name) if isinstance(base, Class) else vm.library.member(base.name, name)
            if found is not None:
                return found
        return None

    def is_closed(self, vm: Machine) -> bool:
        return all(vm.library.is_closed(name) for name in self.described)

    def inherits(self, vm: Machine, classes: list[Value]) -> Value:
        if any(other in self.mro for other in classes):
            return TRUE
        answers = [vm.library.is_subclass(name, classes) for name in sorted(self.described)]
        if TRUE in answers:
            return TRUE
        decided = all(isinstance(other, (Class, External)) for other in classes) and UNRESOLVED not in self.mro
        return FALSE if decided else Plain(bool)

    def call(self, vm: Machine, call: Call) -> Value:
        return (self.meta and self.made_by_metaclass(vm, call)) or self.make(vm, call)

    def made_by_metaclass(self, vm: Machine, call: Call) -> Value | None:
        hook = self.meta and source_method(vm, self.meta, "__call__")
        if hook is None:
            return None
        made = hook.call(vm, call.with_args([self, *call.args]))
        if isinstance(made, (Unknown, Plain)):
            advice = "Install the package that the metaclass derives from."
            vm.give_up(f"what `{hook.qualname}` makes of `{self.name}`", vm.where(call.node), advice)
            return None
        return made

    def make(self, vm: Machine, call: Call) -> Value:
        """What `type.__call__` does."""
        if self.allocates and (new := source_method(vm, self, "__new__")):
            return self._allocate(vm, new, call)
        if vm.library.may_share(self):
            return vm.summaries.construct(self, call)
        return instantiate(vm, self, call)

    def _allocate(self, vm: Machine, new: Function, call: Call) -> Value:
        """The `__new__` of a base that is not read is taken to give an ordinary instance."""

        def initialise(made: Value) -> Value:
            if isinstance(made, (Unknown, Plain)):
                return instantiate(vm, self, call)
            if isinstance(made, Instance) and isinstance(made.cls, Class) and self in made.cls.mro:
                return _initialise(vm, made, call)
            return made

        made = new.call(vm, call.with_args([self, *call.args]))
        return made.each(vm, initialise) if isinstance(made, OneOf) else initialise(made)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "__module__":
            return self.own(vm, name) or Const(self.where.frame.namespace.module.name)
        found = self.lookup(vm, name)
        if found is not None:
            return found.bind(vm, self, self, node)
        if name in ("__name__", "__qualname__"):
            return Const(self.name if name == "__name__" else self.qualname)
        if name == "__subclasses__":
            return vm.library.method_of(self, "builtins.type", name)
        if name in ("__mro__", "__bases__"):
            return tuple_of(vm, *(self.mro if name == "__mro__" else self.bases))
        if self.meta and name not in _SPECIAL and (found := self.meta.lookup(vm, name)):
            return found.bind(vm, self, self.meta, node)
        return None if self.is_closed(vm) and name not in _SPECIAL else UNKNOWN

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        found = self.attribute(vm, name, node)
        return None if found is UNKNOWN else found is not None

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        vm.heap.write(self.epoch, self.attrs, name, value)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        """Type arguments leave a generic class as it is. One that derives from `dict[str, T]` is generic too."""
        is_generic = any(isinstance(base, ast.Subscript) for base in getattr(self.where.node, "bases", ()))
        return self if is_generic or "typing.Generic" in self.described else Plain()

    def type_name(self) -> str:
        return "builtins.type"

    def fresh(self) -> Value | None:
        return self if self.piece else None


def _intercepts(piece: Piece) -> bool:
    """Whether setting an attribute may run code. A member that a call makes may be a descriptor."""
    has_made_member = any(not member.name and "(" in member.skeleton for member in piece.members)
    return has_made_member or "__setattr__" in piece.bindings or piece.uses(".setter")


def _linearise(vm: Machine, cls: Class) -> list[Class | External]:
    """C3 for every hierarchy that Python accepts in practice: depth first, each class at its last place."""
    order: list[Class | External] = [cls]
    for base in cls.bases:
        order += base.mro if isinstance(base, Class) else map(External, vm.library.ancestors(base.name))
    order.append(External("builtins.object"))
    return list(reversed(dict.fromkeys(reversed(order))))


class Instance(Value):
    """An object with identity, of a source class or a described one."""

    __slots__ = ("attrs", "cls", "epoch", "notes", "payload", "shared", "stores", "where")

    def __init__(self, vm: Machine, cls: Class | External, node: ast.AST) -> None:
        self.cls = cls
        self.attrs: Variables = {}
        self.stores: dict[str, Where] = {}
        """The latest assignment of each attribute."""
        self.notes: dict[str, Any] = {}
        """State that is no attribute, kept by the handlers of described classes. Write it with `note`."""
        self.payload: Value | None = None
        """The dict, list or tuple that it is, when its class derives from one."""
        self.shared = False
        """Whether it stands for several like objects. See `summaries`."""
        self.epoch = vm.heap.epoch
        self.where = vm.where(node)

    def is_a(self, vm: Machine, class_name: str) -> bool:
        cls = self.cls
        return class_name in (cls.described if isinstance(cls, Class) else vm.library.ancestors(cls.name))

    @property
    def class_name(self) -> str:
        return self.cls.name.rpartition(".")[2]

    def note(self, vm: Machine, key: str, value: Any) -> None:
        vm.heap.write(self.epoch, self.notes, key, value)

    def lookup(self, vm: Machine, name: str) -> Value | None:
        """A member of its class, not yet bound."""
        cls = self.cls
        return cls.lookup(vm, name) if isinstance(cls, Class) else vm.library.member(cls.name, name)

    def invoke(self, vm: Machine, name: str, args: list[Value], node: ast.AST) -> Value | None:
        """Call a special method, if its class has it."""
        method = self.lookup(vm, name)
        return method and method.bind(vm, self, self.cls, node).call(vm, Call(args, {}, node))

    def store(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        """Set an attribute, past any `__setattr__` or property."""
        value = vm.observer.stored(vm, self, name, value, node)
        vm.summaries.changed(self, value)
        if name == ANY and ANY in self.attrs:
            value = join([self.attrs[ANY], value])
        where = Where(vm.frame, node, vm.conditions, vm.scopes)
        if self.epoch is vm.heap.epoch:
            self.attrs[name], self.stores[name] = value, where
        else:
            vm.heap.write(self.epoch, self.attrs, name, value)
            vm.heap.write(self.epoch, self.stores, name, where)

    def as_dict(self, vm: Machine) -> Dict:
        """Its `__dict__`: writes go through."""
        if vm.observer.read is not None:
            vm.observer.read.update(self.attrs.values())
        return _Attributes(vm, self)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        found = self.attrs.get(name)
        if found is not None:
            if vm.observer.read is not None:
                vm.observer.read.add(found)
            return found.read_from(vm, self, name, node) if found.reactive else found
        found = self.lookup(vm, name)
        if found is not None:
            try:
                return found.bind(vm, self, self.cls, node)
            except Raised as error:  # From a property.
                if error.name != "AttributeError" or not source_method(vm, self, "__getattr__"):
                    raise
        if name in ("__class__", "__dict__"):
            return self.cls if name == "__class__" else self.as_dict(vm)
        try:
            found = self.invoke(vm, "__getattr__", [Const(name)], node)
        except Raised:
            found = None
        return found or self.unlisted(vm)

    def unlisted(self, vm: Machine) -> Value | None:
        """What an attribute that was not seen being set may be."""
        if ANY in self.attrs:
            return join([self.attrs[ANY], ABSENT])
        closed = self.cls.is_closed(vm) if isinstance(self.cls, Class) else vm.library.is_closed(self.cls.name)
        return None if closed else UNKNOWN

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        found = self.attrs.get(name) or self.lookup(vm, name) or self.attribute(vm, name, node)
        if found is None or (isinstance(found, Unlisted) and name not in self.attrs):
            return False
        doubtful = name not in self.attrs and (found is UNKNOWN or type(found) is Plain)
        return None if doubtful or may_be_absent(found) else True

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        cls = self.cls
        if name == "__class__" and isinstance(value, (Class, External)):
            if any(not condition.subject.runtime for condition in vm.conditions[len(self.where.conditions) :]):
                advice = "Build the model in a script, with the arguments that you use."
                vm.give_up("both classes that this object may have", vm.where(node), advice)
            vm.heap.set_field(self.epoch, self, "cls", value)
            return
        if name == "__dict__":
            self.as_dict(vm).put_all(vm, value.keywords(vm, node))
            return
        if isinstance(cls, Class) and (cls.intercepts or isinstance(self.payload, Dict)):
            member = self.lookup(vm, name)
            if isinstance(member, Descriptor) and member.setter is not None:
                member.setter.call(vm, Call([self, value], {}, node))
                return
            if isinstance(member, Instance) and source_method(vm, member, "__set__"):
                member.invoke(vm, "__set__", [self, value], node)
                return
            hook = self.lookup(vm, "__setattr__")
            if (isinstance(hook, Function) or (hook and isinstance(self.payload, Dict))) and name != ANY:
                hook.call(vm, Call([self, Const(name), value], {}, node))
                return
        self.store(vm, name, value, node)

    def delete_attribute(self, vm: Machine, name: str, node: ast.AST) -> None:
        vm.heap.write(self.epoch, self.attrs, name, ABSENT)

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        if source_method(vm, self, "__get__") is None:
            return self
        return self.invoke(vm, "__get__", [NONE if receiver is owner else receiver, owner], node) or self

    def call(self, vm: Machine, call: Call) -> Value:
        method = self.lookup(vm, "__call__")
        if method is None:
            return super().call(vm, call)
        # A container that holds itself recurses without running one statement.
        if vm.nesting >= vm.limits.calls:
            raise OutOfBudget(vm.where(call.node))
        vm.nesting += 1
        try:
            return method.bind(vm, self, self.cls, call.node).call(vm, call)
        finally:
            vm.nesting -= 1

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        answer = self.invoke(vm, "__bool__", [], node) or self.invoke(vm, "__len__", [], node)
        return True if answer is None else answer.truth(vm, node)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return self.invoke(vm, "__getitem__", [key], node) or self._lacks(vm, node) or UNKNOWN

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        self.invoke(vm, "__setitem__", [key, value], node)

    def delete_item(self, vm: Machine, key: Value, node: ast.AST) -> None:
        self.invoke(vm, "__delitem__", [key], node)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        iterator = self.invoke(vm, "__iter__", [], node)
        if iterator is None and vm.guarded and not self.lookup(vm, "__getitem__"):
            self._lacks(vm, node)
        if iterator is None or isinstance(iterator, Instance):
            return Items((UNKNOWN,), False)
        return iterator.iterate(vm, node, how)

    def keywords(self, vm: Machine, node: ast.AST) -> dict[Hashable, Value] | None:
        return None if self.payload is None else self.payload.keywords(vm, node)

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return self.invoke(vm, "__len__", [], node) or self._lacks(vm, node) or Plain(int)

    def _lacks(self, vm: Machine, node: ast.AST) -> Value | None:
        """A special method that is needed was not found."""
        if self.unlisted(vm) is None:
            vm.fails("TypeError", node)
        return None

    def as_text(self, vm: Machine, node: ast.AST) -> Value | None:
        return self.invoke(vm, "__str__", [], node) if source_method(vm, self, "__str__") else None

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        answer = self.invoke(vm, "__contains__", [member], node)
        return answer or (self.payload or UNKNOWN).contains(vm, member, node)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator == "NotEq" and (equal := self.operate(vm, "Eq", other, node, reflected)):
            return equal.negate(vm, node)
        name = _OPERATORS.get(operator, "")
        name = _MIRRORED.get(name, f"r{name}") if reflected else name
        result = self.invoke(vm, f"__{name}__", [] if other is None else [other], node)
        if result == External("builtins.NotImplemented"):
            return None
        if result is None and self.payload is not None and other is not None and operator in ("Add", "Mult"):
            return vm.operate(operator, *((other, self.payload) if reflected else (self.payload, other)), node)
        return result

    def update(self, vm: Machine, operator: str, other: Value, node: ast.AugAssign) -> Value | None:
        return self.invoke(vm, f"__i{_OPERATORS.get(operator)}__", [other], node)

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        cls = self.cls
        for needed in (STRUCTURAL.get(one.name) for one in classes if isinstance(one, External)):
            if needed and all(self.lookup(vm, name) for name in needed):
                return TRUE
        return cls.inherits(vm, classes) if isinstance(cls, Class) else vm.library.is_subclass(cls.name, classes)


class _Attributes(Dict):
    __slots__ = ("owner",)

    def __init__(self, vm: Machine, owner: Instance) -> None:
        super().__init__(vm, cast(dict[Hashable, Value], owner.attrs))
        self.epoch = owner.epoch
        self.owner = owner

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        if isinstance(key, Const) and isinstance(key.value, str):
            self.owner.store(vm, key.value, value, node)
        else:
            super().set_item(vm, key, value, node)


def instantiate(vm: Machine, cls: Class | External, call: Call) -> Instance:
    return _initialise(vm, Instance(vm, cls, call.node), call)


def build_alone(vm: Machine, cls: Class, call: Call) -> Instance:
    """An instance that stands for the class, whatever its `__new__` would give."""
    made = cls.made_by_metaclass(vm, call)
    return made if isinstance(made, Instance) and made.cls is cls else instantiate(vm, cls, call)


def _initialise(vm: Machine, instance: Instance, call: Call) -> Instance:
    instance.where = vm.where(call.node) if instance.where.node is not call.node else instance.where
    vm.instances.append(instance)
    if vm.chosen:
        makers = (instance.cls, *(site.frame.function for site in (instance.where, *instance.where.callers())))
        instance.notes[CHOSEN] = next((vm.chosen[maker] for maker in makers if maker in vm.chosen), None)
    initialiser = instance.lookup(vm, "__init__")
    if initialiser is not None:
        initialiser.call(vm, call.with_args([instance, *call.args]))
    return instance


class Super(Value):
    __slots__ = ("after", "receiver")

    def __init__(self, after: Class, receiver: Value) -> None:
        self.after = after
        self.receiver = receiver

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        receiver = self.receiver
        cls = receiver.cls if isinstance(receiver, Instance) else receiver
        if isinstance(cls, Class) and cls.meta and self.after in cls.meta.mro and self.after not in cls.mro:
            cls = cls.meta
        found = (cls if isinstance(cls, Class) else self.after).lookup(vm, name, self.after)
        return UNKNOWN if found is None else found.bind(vm, receiver, cls, node)


def attribute_or(vm: Machine, owner: Value, name: str, default: Value, node: ast.AST) -> Value:
    """`getattr(owner, name, default)`."""
    if owner.has_attribute(vm, name, node) is False:
        return default
    try:
        return present(owner.attribute(vm, name, node) or ABSENT, default)
    except Raised as error:  # From a property.
        if error.name != "AttributeError":
            raise
        return default


def tell_name(vm: Machine, cls: Class, name: str, member: Value | None) -> None:
    if isinstance(member, Instance) and source_method(vm, member, "__set_name__"):
        member.invoke(vm, "__set_name__", [cls, Const(name)], member.where.node)


def source_method(vm: Machine, owner: Instance | Class, name: str) -> Function | None:
    """The method of this name, if the class defines or inherits it in source."""
    found = owner.lookup(vm, name)
    found = found.function if isinstance(found, Descriptor) else found
    return found if isinstance(found, Function) else None
