"""Names whose source is not read, and the interface through which they are described."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Protocol

from modellint.interpreter.choice import ABSENT
from modellint.interpreter.conventions import Convention
from modellint.interpreter.values import UNKNOWN, Call, Items, Plain, Unknown, Value
from modellint.interpreter.where import Where

if TYPE_CHECKING:
    from modellint.interpreter.classes import Class
    from modellint.interpreter.functions import Function
    from modellint.interpreter.machine import Machine
    from modellint.project import Module


class Library(Protocol):
    """All that the interpreter knows of builtins and frameworks."""

    def describes(self, package: str) -> bool:
        """Whether this top-level package is described, and so never read."""

    def replaces(self, name: str) -> bool:
        """Whether this one name is described, though its package is read."""

    def named(self, vm: Machine, name: str, node: ast.AST | None) -> Value:
        """The value of a qualified name."""

    def call(self, vm: Machine, callee: External, call: Call) -> Value: ...

    def member(self, class_name: str, name: str) -> Value | None:
        """A member of a described class or of its bases, not yet bound."""

    def method_of(self, receiver: Value, class_name: str, name: str) -> Value | None: ...

    def lacks(self, vm: Machine, owner: str, name: str) -> bool:
        """Whether this described module, or an object of this class, certainly has no such attribute."""

    def is_closed(self, class_name: str) -> bool:
        """Whether `member` knows all the members of this class."""

    def ancestors(self, class_name: str) -> tuple[str, ...]:
        """The class itself, then its described bases."""

    def is_subclass(self, class_name: str, classes: list[Value]) -> Value: ...

    def may_share(self, cls: Class) -> bool:
        """Whether instances built from like arguments may be one object in a large evaluation."""

    def is_plumbing(self, wrapper: Function) -> bool:
        """Whether this wrapper only passes the call on, as far as any tool can tell."""

    def enter(self, vm: Machine, manager: Value, node: ast.AST) -> tuple[Value, str]:
        """The value that `with` binds, and the label that `Where.scopes` has inside the block."""

    def used_as_key(self, vm: Machine, key: Value, container: Value, node: ast.AST) -> Value:
        """The key as a constant, where it stands for one."""

    def unknown_attribute(self, vm: Machine, owner: Unknown, name: str, node: ast.AST) -> Value: ...

    def to_python(self, value: Value) -> Any:
        """The Python object for a value known in full. Raises ValueError otherwise."""


class External(Value):
    """A module, class or function known by its qualified name. `where` is the moment it was looked up."""

    __slots__ = ("name", "where")

    def __init__(self, name: str, where: Where | None = None) -> None:
        self.name = name
        self.where = where

    def __eq__(self, other: object) -> bool:
        return isinstance(other, External) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True if vm.library.member(self.name, "__init__") or callable_name(self.name) else None

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name.startswith("__") and name in ("__name__", "__qualname__", "__dict__"):
            return vm.library.named(vm, f"builtins.type.{name}", node).call(vm, Call([self], {}, node))
        if vm.guarded and self._lacks(vm, name):
            vm.fails("AttributeError", node)
        return vm.library.named(vm, f"{self.name}.{name}", node)

    def _lacks(self, vm: Machine, name: str) -> bool:
        return (self, name) not in vm.heap.notes and vm.library.lacks(vm, self.name, name)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        if name.startswith("_") and name.endswith("_") and not name.startswith("__"):
            return False  # A mark, such as `_abbr_`, that a framework looks for on its users' classes.
        if self._lacks(vm, name):
            return False
        # Such a test asks whether the installed version is new enough, and the newest is assumed.
        return True if vm.library.describes(self.name.partition(".")[0]) and not name.startswith("__") else None

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        """A patch such as `nn.Linear.forward = f` is not followed, but its place is kept."""
        vm.heap.write(
            vm.heap.origin, vm.heap.notes, (self, name), ABSENT if isinstance(value, External) else vm.where(node)
        )

    def call(self, vm: Machine, call: Call) -> Value:
        return vm.observer.call_reference(vm, self, call) or vm.library.call(vm, self, call)

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        """A method of a builtin type binds, as in `__getattr__ = dict.__getitem__`."""
        kind, _, name = self.name.rpartition(".")
        is_method = receiver is not owner and kind in ("builtins.dict", "builtins.list", "builtins.object")
        return (is_method and vm.library.method_of(receiver, kind, name)) or self

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        getter = vm.library.member(self.name, "__class_getitem__")
        if getter is not None:
            return getter.call(vm, Call([self, key], {}, node))
        return self if self.name.startswith(("typing", "builtins.", "collections.")) else Plain()

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return Items((Plain(),), False)

    def is_instance(self, vm: Machine, classes: list[Value], node: ast.AST) -> Value:
        kind = "builtins.type" if Convention.CLASS.fits(self.name) else "builtins.function"
        return vm.library.is_subclass(kind, classes)

    def merge(self, other: Value) -> Value | None:
        return self if self == other else None

    def fresh(self) -> Value:
        return self


def callable_name(name: str) -> bool:
    """Whether a name is that of a function or class, rather than of a flag or setting."""
    return not Convention.SETTING.fits(name)


class SourceModule(Value):
    """A module whose source is read."""

    __slots__ = ("module", "where")

    def __init__(self, module: Module, where: Where | None = None) -> None:
        self.module = module
        self.where = where

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "__dict__":
            return vm.library.named(vm, "builtins.type.__dict__", node).call(vm, Call([self], {}, node))
        return vm.world.member(vm, self.module, name) or UNKNOWN

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        vm.heap.write(vm.heap.origin, vm.globals.setdefault(self.module.path, {}), name, value)

    def type_name(self) -> str:
        return "builtins.module"

    def outline(self) -> Hashable:
        return self.module.path
