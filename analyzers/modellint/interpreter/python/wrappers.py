"""Callables that hold on to something which a copy does not follow: wrapped functions and weak references."""

import ast

from modellint.interpreter import Call, External, Function, Machine, Partial, Value, Where
from modellint.interpreter.described import FAMILIES, HANDLERS, SCOPES, Handler, handles
from modellint.interpreter.objects import Opaque


class Wrapped(Partial):
    """What a library's decorator returns when called by hand. `pickle` knows it only by the inner function's name."""

    __slots__ = ("wrapper",)

    def __init__(self, wrapper: str, function: Value, where: Where) -> None:
        super().__init__(function, Call([], {}, where.node), where)
        self.wrapper = wrapper

    def call(self, vm: Machine, call: Call) -> Value:
        scopes = vm.scopes
        if self.wrapper in SCOPES:
            vm.scopes += (SCOPES[self.wrapper],)
        try:
            return self.function.call(vm, call)
        finally:
            vm.scopes = scopes

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return self.function if name == "__wrapped__" else Opaque(name, Call([], {}, node), vm.where(node))

    def type_name(self) -> str:
        return "builtins.function"


class Decorator(Opaque):
    """`lru_cache(8)` or `torch.no_grad()`, which may yet be applied to a function."""

    __slots__ = ()

    def call(self, vm: Machine, call: Call) -> Value:
        return wrap(vm, self.name, call, call.node is self.where.node)


def wrap(vm: Machine, wrapper: str, call: Call, is_decorator: bool = False) -> Value:
    """With `@`, the wrapper takes over the function's name and so pickles as the function would."""
    function = call.arg(0)
    if not is_decorator and isinstance(call.node, ast.Call) and call.node.args:
        return Wrapped(wrapper, function, vm.where(call.node))
    if isinstance(function, Function) and wrapper in SCOPES:
        function.scopes += (SCOPES[wrapper],)
    return function


def _decorator(name: str) -> Handler:
    def handler(vm: Machine, call: Call) -> Value:
        first = call.get(0)
        if first is not None and (isinstance(first, External) or first.type_name() in _CALLABLES):
            return wrap(vm, name, call)
        return Decorator(name, call, vm.where(call.node))

    return handler


_CALLABLES = ("builtins.function", "builtins.method", "functools.partial")
for _name in ("functools.lru_cache", "functools.cache", "torch.no_grad", "torch.inference_mode", "torch.enable_grad"):
    HANDLERS[_name] = _decorator(_name)
HANDLERS["paddle.no_grad"] = _decorator("paddle.no_grad")


@handles("torch.autocast")
def _autocast(vm: Machine, call: Call) -> Value:
    FAMILIES["torch"](vm, "torch.autocast", call)  # It rejects a traced device type.
    return Decorator("torch.autocast", call, vm.where(call.node))


class WeakReference(Value):
    __slots__ = ("referent", "where")

    def __init__(self, referent: Value, where: Where) -> None:
        self.referent = referent
        self.where = where

    def call(self, vm: Machine, call: Call) -> Value:
        return self.referent

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def type_name(self) -> str:
        return "weakref.ref"


handles("weakref.ref")(lambda vm, call: WeakReference(call.arg(0), vm.where(call.node)))
