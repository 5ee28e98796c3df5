"""What a model can ask of the tracer behind a Proxy: which layer is the root, and to record a call whole."""

import ast
from typing import TYPE_CHECKING, cast

from modellint.interpreter import Call, Dict, External, Instance, Machine, Plain, Seq, Value, constant, unfollowed_call
from modellint.interpreter.described import handles
from modellint.models.layers import is_layer

if TYPE_CHECKING:
    from modellint.tools.fx.mode import Fx

_TRACER = "modellint.tracer_of_proxy"


class TracerOfProxy(Plain):
    """`x.tracer`."""

    __slots__ = ("root",)

    def __init__(self, root: Value) -> None:
        super().__init__()
        self.root = root

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "root" and is_layer(self.root):
            return self.root
        is_described = name in ("path_of_module", "create_proxy")
        return External(f"{_TRACER}.{name}") if is_described else super().attribute(vm, name, node)


class _PathOfLayer(Plain):
    __slots__ = ("layer",)

    def __init__(self, layer: Instance) -> None:
        super().__init__(str)
        self.layer = layer


@handles(f"{_TRACER}.path_of_module")
def _path_of_module(vm: Machine, call: Call) -> Value:
    return _PathOfLayer(layer) if is_layer(layer := call.arg(0)) else Plain(str)


@handles(f"{_TRACER}.create_proxy")
def _create_proxy(vm: Machine, call: Call) -> Value:
    kind, target, args, kwargs = (call.get(*named) for named in enumerate(("kind", "target", "args", "kwargs")))
    if constant(kind) in ("get_attr", "call_function"):
        return cast("Fx", vm.observer).hidden(vm, call)
    if constant(kind) != "call_module" or not isinstance(target, _PathOfLayer) or not isinstance(args, Seq):
        return unfollowed_call(vm, call)
    keywords = {str(key): value for key, value in kwargs.table.items()} if isinstance(kwargs, Dict) else {}
    return cast("Fx", vm.observer).record_whole(vm, target.layer, Call([*args.content.values], keywords, call.node))
