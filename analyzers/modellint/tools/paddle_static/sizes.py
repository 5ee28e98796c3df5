"""Shapes while Paddle builds a graph. A size that is left open until run time is one that depends on data."""

from modellint.interpreter import Const, Items, Machine, Plain, Seq, Slice, Value
from modellint.models.tensors import Kind, Tensor
from modellint.shapes import ANY_TENSOR, Expr, Meta, Source, Symbol, depends_on_data, is_known

FLOAT = "float32"
NUMBER = Meta(())


def open_size() -> Symbol:
    """Paddle does not relate two open sizes, even if they are one tensor's."""
    return Symbol("n", Source.DATA, low=0)


def opened(meta: Meta) -> Meta:
    """An input's shape, with an open size for each axis that its spec leaves open."""
    sizes = [open_size() if isinstance(size, Expr) and is_spec_axis(size) else size for size in meta.sizes]
    return Meta(sizes, meta.dtype, None, meta.rest)


def is_spec_axis(size: Expr) -> bool:
    return is_known(size) and all(symbol.source is Source.INPUT for symbol in size.symbols)


def graph_meta(value: Value | None) -> Meta:
    if isinstance(value, Tensor):
        return value.meta
    kind = type(value.value) if isinstance(value, Const) else value.type if isinstance(value, Plain) else None
    return NUMBER if kind in (bool, int, float) else ANY_TENSOR


def has_open_length(tensor: Tensor) -> bool:
    meta = tensor.meta
    return meta.ranked and bool(meta.sizes) and depends_on_data(meta.sizes[0])


def with_kind(tensor: Tensor, kind: Kind) -> Tensor:
    """Say what a new graph value would be in eager mode. A number is an open size wherever a size is needed."""
    tensor.kind, tensor.value = kind, open_size() if kind in (Kind.SIZE, Kind.NUMBER) else None
    return tensor


def as_tensor(value: Value) -> Value:
    """To Paddle's operators, every graph value is a tensor."""
    return with_kind(value.fresh(), Kind.TENSOR) if isinstance(value, Tensor) else value


def as_size(vm: Machine, value: Value) -> Value:
    """A graph value that stands for a size, alone or in a list or a slice."""
    if isinstance(value, Seq):
        return Seq(vm, value.kind, Items(tuple(as_size(vm, one) for one in value.content.values), value.content.exact))
    if isinstance(value, Slice):
        return Slice(*[as_size(vm, part) for part in value.parts])
    return with_kind(value.fresh(), Kind.SIZE) if isinstance(value, Tensor) else value


def as_index(vm: Machine, key: Value) -> Value:
    if isinstance(key, Seq) and key.kind == "tuple":
        return Seq(vm, key.kind, Items(tuple(as_index(vm, one) for one in key.content.values), key.content.exact))
    return as_size(vm, key) if isinstance(key, Slice) else as_tensor(key)
