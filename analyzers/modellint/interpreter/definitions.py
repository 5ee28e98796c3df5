"""The statements that define things: `def`, `class` and imports."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.interpreter.assignment import bind_name, mangle
from modellint.interpreter.choice import OneOf, options
from modellint.interpreter.classes import Class, source_method, tell_name
from modellint.interpreter.containers import tuple_of
from modellint.interpreter.enums import EnumClass, is_enum
from modellint.interpreter.externals import External, SourceModule
from modellint.interpreter.facts import Unfollowed
from modellint.interpreter.functions import Descriptor, Function
from modellint.interpreter.limits import EXACT_ADVICE
from modellint.interpreter.objects import Opaque
from modellint.interpreter.values import UNKNOWN, Const, Foreign, OutOfBudget, Plain, Raised, Unknown, Value
from modellint.interpreter.where import shorten

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


def define_function(vm: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    frame = vm.frame
    if frame.function is None:
        function = Function(vm, node, (), vm.owner)
    elif vm.owner is not None:  # A method of a local class sees the function around the class, not the class body.
        function = Function(vm, node, frame.closure, vm.owner)
    else:
        function = Function(vm, node, (frame.vars, *frame.closure), frame.function.owner)
    bind_name(vm, mangle(vm, node.name) if vm.owner else node.name, decorate(vm, function, node.decorator_list))


def define_class(vm: Machine, node: ast.ClassDef) -> None:
    frame = vm.frame
    choices = [_telling(vm.evaluate_or_unknown(base)) for base in node.bases]
    bases = [choice[0] for choice in choices]
    prefix = f"{vm.owner.qualname}." if vm.owner else f"{frame.name}.<locals>." if frame.function else ""
    on_demand = frame.piece.kind == "class" and not node.body
    make = EnumClass if any(is_enum(vm, base) for base in bases) else Class
    cls = make(vm, node.name, bases, node, frame.piece if on_demand else None, prefix + node.name)
    for base, choice in zip(node.bases, choices):
        if len(choice) > 1:
            what = f"each class that the base `{shorten(vm.where(base).text)}` may be"
            cls.gaps += (Unfollowed(vm.where(base), what, "Derive from the one that you use."),)
    for keyword in node.keywords:
        if keyword.arg == "metaclass" and isinstance(meta := vm.evaluate_or_unknown(keyword.value), Class):
            cls.meta = meta
    if not on_demand:
        variables, closure, owner = frame.vars, frame.closure, vm.owner
        frame.vars, frame.closure, vm.owner = {}, (variables, *closure), cls
        try:
            vm.execute(node.body)
            cls.attrs.update(frame.vars)
        finally:
            frame.vars, frame.closure, vm.owner = variables, closure, owner
        for name, member in list(cls.attrs.items()):
            tell_name(vm, cls, name, member)
    if "__getattribute__" in (cls.piece.bindings if cls.piece else cls.attrs):
        advice = "Use `__getattr__` or a property, which run only for the names that need them."
        cls.gaps += (Unfollowed(cls.where.heading(), f"`{cls.name}.__getattribute__`", advice),)
    bind_name(vm, node.name, decorate(vm, cls, node.decorator_list))


def announce(vm: Machine, cls: Class) -> None:
    """Tell its bases and its metaclass of a new class. This is done only to see whether they register it."""
    node = cls.where.node
    given = {one.arg: vm.evaluate_or_unknown(one.value) for one in getattr(node, "keywords", ()) if one.arg}
    given.pop("metaclass", None)
    hook = cls.lookup(vm, "__init_subclass__", cls)
    if isinstance(hook := hook.function if isinstance(hook, Descriptor) else hook, Function):
        vm.call(hook, node, cls, **given)
    if (meta := cls.meta) is not None:
        vm.heap.notes["class being made"] = cls
        for name, first in (("__new__", meta), ("__init__", cls)):
            if method := source_method(vm, meta, name):
                vm.call(method, node, first, Const(cls.name), tuple_of(vm, *cls.bases), Plain(dict))


def _telling(base: Value) -> list[Value]:
    """Of `A if flag else object`, the options that say more."""
    return [value for value, _ in options(base) if value != External("builtins.object")] or [
        External("builtins.object")
    ]


def decorate(vm: Machine, value: Value, decorators: list[ast.expr]) -> Value:
    """A decorator that cannot be followed leaves the definition as it is, with a gap for whoever uses it."""
    owner, frame, budget = vm.owner, vm.frame, vm.budget
    for decorator in reversed(decorators):
        if frame.function is None and frame.namespace.registries.registers(decorator, frame.piece):
            continue
        vm.allow(min(vm.limits.decorator_steps, budget - vm.steps))
        advice, facts = "Install the package that it comes from, or apply it outside the model.", len(vm.facts)
        try:
            callee = vm.evaluate(decorator)
            vm.owner = None
            result = vm.call(callee, decorator, value)
        except (Raised, OutOfBudget) as error:
            callee = result = UNKNOWN
            advice = (
                EXACT_ADVICE if isinstance(error, OutOfBudget) else "It seems to raise: apply it outside the model."
            )
        finally:
            vm.owner, vm.frame = owner, frame
            vm.allow(budget - vm.steps)
        replaces_class = isinstance(value, Class) and not isinstance(result, Class)
        if not isinstance(result, (Unknown, Plain, Const, OneOf)) and not replaces_class:
            value = result
        elif isinstance(value, (Function, Class)) and not _is_harmless(callee, result):
            where = vm.where(decorator)
            value.gaps += (Unfollowed(where, f"the decorator `@{shorten(where.text)}`", advice),)
            vm.facts[facts:] = [fact for fact in vm.facts[facts:] if not isinstance(fact, Unfollowed)]
    return value


def _is_harmless(callee: Value, result: Value) -> bool:
    """A described decorator has a handler if it changes what runs. One that returns None only registers."""
    if isinstance(result, Foreign):
        return False
    return isinstance(result, (Const, Opaque)) or isinstance(callee, (External, Opaque))


def run_import(vm: Machine, node: ast.Import) -> None:
    for alias in node.names:
        first = alias.name.partition(".")[0]
        if _is_wanted(vm, alias.asname or first):
            whole = import_module(vm, alias.name, 0, node)
            bind_name(vm, alias.asname or first, whole if alias.asname else import_module(vm, first, 0, node))


def run_import_from(vm: Machine, node: ast.ImportFrom) -> None:
    wanted = [alias for alias in node.names if alias.name != "*" and _is_wanted(vm, alias.asname or alias.name)]
    if wanted:
        module = import_module(vm, node.module or "", node.level, node)
        for alias in wanted:
            bind_name(vm, alias.asname or alias.name, module.attribute(vm, alias.name, node) or UNKNOWN)


def _is_wanted(vm: Machine, name: str) -> bool:
    return vm.wanted in (None, name) or vm.frame.function is not None or vm.guarded > 0


def import_module(vm: Machine, name: str, level: int, node: ast.AST) -> Value:
    if not level and vm.library.describes(name.partition(".")[0]):
        return vm.library.named(vm, name, node)
    module = vm.world.project.resolve(vm.frame.namespace.module, name, level)
    if module is not None:
        vm.imports.append((module, vm.where(node)))
        return SourceModule(module, vm.where(node))
    if vm.guarded:
        raise Raised("ImportError", vm.where(node))
    return UNKNOWN if level else vm.library.named(vm, name, node)
