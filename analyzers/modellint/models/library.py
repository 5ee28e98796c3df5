"""Answer the interpreter's questions from the tables."""

import ast
import sys
from functools import cache
from typing import Any

from modellint.interpreter import (
    FALSE,
    TRUE,
    Bound,
    Call,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Iterator,
    Machine,
    Plain,
    Unknown,
    Value,
    instantiate,
    join,
    unfollowed_call,
)  # fmt: skip
from modellint.interpreter import described as registry
from modellint.interpreter.described import BASES, FAMILIES, HANDLERS, PROPERTIES, REPLACED, SCOPES, VALUES, canonical
from modellint.interpreter.externals import callable_name
from modellint.interpreter.objects import Opaque, Unread, to_python
from modellint.models.layers import is_layer_class
from modellint.models.operations import shaped
from modellint.models.tensors import Tensor, Use, mode_of, tensor_behind

_UNHASHABLE = ("builtins.list", "builtins.dict", "builtins.set", "collections.OrderedDict")
_MAKE_ANYTHING = frozenset(
    """builtins.eval builtins.__import__ importlib.import_module pydoc.locate pkgutil.resolve_name
    dataclasses.make_dataclass functools.singledispatch
    hydra.utils.instantiate hydra.utils.call hydra.utils.get_class hydra.utils.get_method torch.hub.load""".split()  # noqa: SIM905
)


class Semantics:
    """See `interpreter.externals.Library` for what each method means."""

    def describes(self, package: str) -> bool:
        return package in registry.PACKAGES or package in sys.stdlib_module_names

    def replaces(self, name: str) -> bool:
        return canonical(name) in REPLACED

    def named(self, vm: Machine, name: str, node: ast.AST | None) -> Value:
        name = _resolved(name)
        if name in VALUES:
            return VALUES[name]()
        return External(name, None if node is None else vm.where(node))

    def call(self, vm: Machine, callee: External, call: Call) -> Value:
        name = callee.name
        handler = HANDLERS.get(name)
        if handler is not None:
            if not call.args and (name in registry.CLASS_METHODS or name.endswith(".__init__")):
                call = call.with_args([call.arg(0)])  # Handlers count on a receiver.
            return shaped(vm, name, call, handler(vm, call))
        if name in BASES:
            return instantiate(vm, callee, call)
        family = FAMILIES.get(name.partition(".")[0])
        if family is not None and (result := family(vm, name, call)) is not None:
            return shaped(vm, name, call, result)
        if any(value.symbolic() for value in call.values()):
            return unfollowed_call(vm, call)
        is_known = self.describes(name.partition(".")[0]) and name not in _MAKE_ANYTHING
        return (Opaque if is_known else Unread)(name, call, vm.where(call.node))

    def member(self, class_name: str, name: str) -> Value | None:
        return _member(class_name, name)

    def method_of(self, receiver: Value, class_name: str, name: str) -> Value | None:
        found = _member(class_name, name)
        return Bound(found.function, receiver) if isinstance(found, Descriptor) else None

    def lacks(self, vm: Machine, owner: str, name: str) -> bool:
        inventory = registry.INVENTORIES.get(owner.partition(".")[0])
        return inventory is not None and inventory.lacks(vm, owner, name)

    def is_closed(self, class_name: str) -> bool:
        return class_name in registry.CLOSED

    def ancestors(self, class_name: str) -> tuple[str, ...]:
        return registry.ancestors(class_name)

    def is_subclass(self, class_name: str, classes: list[Value]) -> Value:
        mine = (*registry.ancestors(class_name), "builtins.object")
        if class_name not in _UNHASHABLE:
            mine += ("collections.abc.Hashable",)
        if any(isinstance(cls, External) and cls.name in mine for cls in classes):
            return TRUE
        return FALSE if all(isinstance(cls, (Class, External)) for cls in classes) else Plain(bool)

    def may_share(self, cls: Class) -> bool:
        return is_layer_class(cls)

    def is_plumbing(self, wrapper: Function) -> bool:
        return wrapper.where.frame.namespace.module.name in registry.PLUMBING

    def enter(self, vm: Machine, manager: Value, node: ast.AST) -> tuple[Value, str]:
        if isinstance(manager, Instance):
            return manager.invoke(vm, "__enter__", [], node) or manager, SCOPES.get(manager.cls.name, "")
        if isinstance(manager, Iterator) and manager.kind == "generator":  # From `contextlib.contextmanager`.
            return join(manager.content.values), ""
        return manager, SCOPES.get(manager.name, "") if isinstance(manager, Opaque) else ""

    def used_as_key(self, vm: Machine, key: Value, container: Value, node: ast.AST) -> Value:
        if not isinstance(key, Tensor):
            return key
        mode_of(vm).use(vm, Use.KEY, key, node, container=container)
        return mode_of(vm).number(vm, key, node, "index") or key

    def unknown_attribute(self, vm: Machine, owner: Unknown, name: str, node: ast.AST) -> Value:
        tensor = tensor_behind(vm, owner, name, node)
        return (tensor and tensor.attribute(vm, name, node)) or owner

    def to_python(self, value: Value) -> Any:
        return to_python(value)


class _Method(Descriptor):
    """A described method. Unlike a described function kept on a class, it binds."""

    __slots__ = ()

    def bind(self, vm: Machine, receiver: Value, owner: Value, node: ast.AST) -> Value:
        return self.function if receiver is owner else Bound(self.function, receiver)


@cache
def _member(class_name: str, name: str) -> Value | None:
    for ancestor in registry.ancestors(class_name):
        qualified = f"{ancestor}.{name}"
        if qualified in PROPERTIES:
            return Descriptor("property", External(qualified))
        if qualified in registry.CLASS_METHODS:
            return Descriptor("classmethod", External(qualified))
        if qualified in HANDLERS:
            return _Method("method", External(qualified))
    return None


@cache
def _resolved(name: str) -> str:
    """The canonical name; for `nn.Conv2d.__init__`, that of the inherited method."""
    name = canonical(name)
    owner, _, last = name.rpartition(".")
    if name not in HANDLERS and owner in BASES and callable_name(last.strip("_")):
        found = _member(owner, last)
        if isinstance(found, _Method) and isinstance(found.function, External):
            return found.function.name
    return name
