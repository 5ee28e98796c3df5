"""`torch.func`: the function runs, but on other shapes than its caller's, or with another result."""

from collections.abc import Callable
from functools import partial

from modellint.interpreter import Call, Dict, Items, Machine, Seq, Value
from modellint.interpreter.described import each, handles
from modellint.interpreter.python.wrappers import Wrapped
from modellint.models.tensors import Kind, Tensor, Use, mode_of, tensors_in
from modellint.shapes import Meta, Size

_MAPS = ("torch.vmap", "torch.func.vmap")


class Transformed(Wrapped):
    __slots__ = ("is_plain",)
    is_plain: bool
    """Whether it is a `vmap` over the first axis of every input."""

    def call(self, vm: Machine, call: Call) -> Value:
        if traced := next((tensor for tensor in tensors_in(call.args) if tensor.traced), None):
            mode_of(vm).use(vm, Use.CONCRETE_ARGUMENT, traced, call.node, self.wrapper)
        if self.wrapper not in _MAPS:
            return _changed(vm, super().call(vm, call), Meta.blurred)
        metas = [tensor.meta for tensor in tensors_in(call.args)]
        is_known = self.is_plain and metas and all(meta.ranked and meta.sizes for meta in metas)
        inward = _row if is_known else Meta.blurred
        result = super().call(vm, call.with_args([_changed(vm, value, inward) for value in call.args]))
        return _changed(vm, result, partial(_stacked, metas[0].sizes[0]) if is_known else Meta.blurred)


def _row(meta: Meta) -> Meta:
    return Meta(meta.sizes[1:], meta.dtype, None)


def _stacked(count: Size, meta: Meta) -> Meta:
    return Meta((count, *meta.sizes), meta.dtype, None) if meta.ranked else meta.blurred()


def _changed(vm: Machine, value: Value, change: Callable[[Meta], Meta], depth: int = 3) -> Value:
    if isinstance(value, Tensor) and value.kind in (Kind.TENSOR, Kind.PARTS):
        copy = value.fresh()
        copy.meta, copy.value = change(value.meta), None
        return copy
    if depth and isinstance(value, Seq):
        items = tuple(_changed(vm, item, change, depth - 1) for item in value.content.values)
        return Seq(vm, value.kind, Items(items, value.content.exact))
    if depth and isinstance(value, Dict):
        return Dict(vm, {key: _changed(vm, item, change, depth - 1) for key, item in value.table.items()})
    return value


def _describe(name: str) -> None:
    @handles(name)
    def transform(vm: Machine, call: Call) -> Value:
        transformed = Transformed(name, call.arg(0), vm.where(call.node))
        transformed.is_plain = len(call.values()) == 1 and not call.more
        return transformed


for _name in (*_MAPS, *each("torch.func", "grad jacrev jacfwd")):
    _describe(_name)
