"""`pickle` writes a function, class or method as a name. Does that name lead back to it?"""

import ast

from modellint.interpreter import ANY, Bound, Class, Descriptor, External, Function, Instance, Machine, Value, options
from modellint.interpreter.python.wrappers import Wrapped
from modellint.models.reach import reachable


def innermost(value: Value) -> Value:
    """The callable whose name a wrapper has taken."""
    return [*reachable(value, _wrapped)][-1]


def _wrapped(value: Value) -> list[Value]:
    if isinstance(value, (Wrapped, Bound)):
        return [value.function]
    return [value.attrs["__wrapped__"]] if isinstance(value, Function) and "__wrapped__" in value.attrs else []


def is_mangled(function: Function) -> bool:
    return function.owner is not None and function.name.startswith("__") and not function.name.endswith("__")


def is_renamed(function: Function) -> bool:
    """Whether the code gave it a name by hand, which is then anyone's guess."""
    return "__qualname__" in function.attrs or "__name__" in function.attrs


def _same(left: Value | None, right: Value) -> bool:
    """By syntax, since one definition is evaluated both on demand and by a script."""
    left = left.function if isinstance(left, Descriptor) else left
    if isinstance(left, (Function, Class, Wrapped)) and isinstance(right, (Function, Class, Wrapped)):
        return left.where.node is right.where.node
    return left == right


def _leads_to(vm: Machine, home: Function | Class, value: Value) -> bool:
    found = vm.world.member(vm, home.where.frame.namespace.module, home.name)
    return found is not None and any(_same(option, value) for option, _ in options(found))


def wrapper_is_importable(vm: Machine, wrapper: Value) -> bool:
    """A wrapper pickles only if it has replaced the function whose name it bears, as `@` arranges."""
    inner = innermost(wrapper)
    if not isinstance(inner, Function):
        return not isinstance(inner, (External, Instance))
    if inner.is_lambda or inner.is_local:
        return False
    if isinstance(wrapper, Function) and is_decoration(wrapper):
        return True
    return _same(inner.owner.own(vm, inner.name), wrapper) if inner.owner else _leads_to(vm, inner, wrapper)


def is_decoration(function: Function) -> bool:
    """Whether it was made by applying a decorator with `@`."""
    for site in function.where.callers():
        statement = site.statement()
        if site.node in getattr(statement, "decorator_list", ()):
            return True
        if any(site.node in getattr(top, "decorator_list", ()) for top in site.piece.tree()):
            return True
    return False


def class_is_importable(vm: Machine, cls: Class) -> bool:
    where = cls.where
    if not cls.attrs.keys().isdisjoint(("__qualname__", "__module__")) or cls.name in (ANY, "<class>"):
        return True
    if where.frame.function is not None:
        declared = [
            name for node in ast.walk(where.frame.function.node) if isinstance(node, ast.Global) for name in node.names
        ]
        if cls.name in declared or where.piece.uses("globals") or where.piece.uses("sys.modules"):
            return True
    if isinstance(where.node, ast.ClassDef):
        return "<locals>" not in cls.qualname
    return _leads_to(vm, cls, cls)


def method_found_again(vm: Machine, method: Bound) -> bool | None:
    """A method is restored as `getattr(receiver, name)`, before the receiver has its attributes back.

    None means that the name leads to another method.
    """
    function, receiver = innermost(method.function), method.receiver
    if not isinstance(function, Function) or not isinstance(receiver, (Instance, Class)) or is_renamed(function):
        return True
    found = None if is_mangled(function) or function.is_lambda else receiver.lookup(vm, function.name)
    if found is None:
        cls = receiver.cls if isinstance(receiver, Instance) else receiver
        is_open = isinstance(cls, Class) and not cls.is_closed(vm)
        return is_open and method.where is None and not is_mangled(function) and not function.is_local
    found = innermost(found.function if isinstance(found, Descriptor) else found)
    return True if _same(found, function) or not isinstance(found, (Function, External)) else None
