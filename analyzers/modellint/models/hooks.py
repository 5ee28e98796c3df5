"""Registering and removing a layer's hooks."""

import ast

from modellint.interpreter import ABSENT, NONE, Bound, Call, External, Instance, Machine, Plain, Value
from modellint.interpreter.described import describe_class, handles
from modellint.models.layers import HOOK_TABLES, LAYER, Hook, hooks, method

HANDLE = "modellint.HookHandle"
_FORGET = "modellint.forget_hooks"
describe_class(HANDLE, closed=True)


def add_hook(kind: str, *names: str) -> None:
    @method(*names)
    def register(vm: Machine, layer: Instance, call: Call) -> Value:
        hook = Hook(kind, call.arg(0, "hook"), vm.where(call.node))
        layer.note(vm, "hooks", (*hooks(layer), hook))
        for name in HOOK_TABLES.keys() & layer.attrs.keys():
            vm.heap.write(layer.epoch, layer.attrs, name, ABSENT)
        handle = Instance(vm, External(HANDLE), call.node)
        handle.notes.update(layer=layer, hook=hook)
        return handle


add_hook("pre", "register_forward_pre_hook")
add_hook("post", "register_forward_hook", "register_forward_post_hook")
add_hook("other", "register_backward_hook", "register_full_backward_hook", "register_full_backward_pre_hook")


method(f"{HANDLE}.__enter__")(lambda vm, handle, call: None)


@method(f"{HANDLE}.remove", f"{HANDLE}.__exit__")
def _remove_hook(vm: Machine, handle: Instance, call: Call) -> Value:
    if layer := handle.notes.get("layer"):
        layer.note(vm, "hooks", tuple(hook for hook in hooks(layer) if hook is not handle.notes["hook"]))
    return NONE


class _Table(Plain):
    """`layer._forward_hooks`. Which hook a key stands for is not known, so to remove one is to forget them all."""

    __slots__ = ("kind", "layer")

    def __init__(self, layer: Instance, kind: str) -> None:
        super().__init__(dict)
        self.layer = layer
        self.kind = kind

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        removes = name in ("clear", "pop", "popitem")
        return Bound(External(_FORGET), self) if removes else super().attribute(vm, name, node)

    def delete_item(self, vm: Machine, key: Value, node: ast.AST) -> None:
        self.layer.note(vm, "hooks", tuple(hook for hook in hooks(self.layer) if hook.kind != self.kind))


@handles(_FORGET)
def _forget(vm: Machine, call: Call) -> Value:
    call.args[0].delete_item(vm, NONE, call.node)
    return Plain()


def _table_of(name: str, kind: str) -> None:
    @handles(f"{LAYER}.{name}", is_property=True)
    def table(vm: Machine, call: Call) -> Value:
        return _Table(layer, kind) if isinstance(layer := call.args[0], Instance) else Plain(dict)


for _name, _kind in HOOK_TABLES.items():
    _table_of(_name, _kind)
