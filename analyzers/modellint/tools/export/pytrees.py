"""What export can take apart: its inputs and outputs must be tensors and constants, in containers that it knows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from modellint import interpreter
from modellint.interpreter import NONE, Call, Class, Dict, Function, Instance, Machine, Seq, Value, Where
from modellint.interpreter.described import each, handles
from modellint.interpreter.objects import Opaque, payload
from modellint.libraries.transformers.bases import OUTPUT
from modellint.models.layers import is_layer
from modellint.models.measures import DEVICE, Device, value_of
from modellint.models.tensors import Kind, Tensor
from modellint.shapes.dtypes import DTYPES

_REGISTRARS = (
    *each("torch.export", "register_dataclass"),
    *each("torch._export.utils", "register_dataclass_as_pytree_node register_module_as_pytree_input_node"),
    *each("torch.utils._pytree", "register_pytree_node _register_pytree_node register_dataclass register_constant"),
    *each("torch.utils._cxx_pytree", "register_pytree_node"),
)
_WORDS = sorted({name.rpartition(".")[2] for name in _REGISTRARS})
_REGISTERED, _ANY_CLASS = "pytree node", "any class"
_ARRAY_MAKERS = each("numpy", "array asarray zeros ones empty full arange linspace random.rand random.randn")


@handles(*_REGISTRARS)
def _register(vm: Machine, call: Call) -> Value:
    cls = call.arg(0, "cls")
    vm.heap.write(vm.heap.origin, vm.heap.notes, (_REGISTERED, cls if isinstance(cls, Class) else _ANY_CLASS), cls)
    return NONE


class Stranger(NamedTuple):
    what: str
    made: Where | None = None
    maybe_registered: bool = False
    """Whether its class comes from another file, as a third one may then register it."""


def strangers(vm: Machine, value: Value, call: Where, is_input: bool, depth: int = 5) -> Iterator[Stranger]:
    """The parts of a value that are surely no pytree. `call` is the call of export."""
    if isinstance(value, Instance) and not _is_node(vm, value, call):
        if not (is_input and is_layer(value)):
            is_far = isinstance(value.cls, Class) and value.cls.where.path != call.path
            yield Stranger(f"an instance of `{value.class_name}`", value.where, is_far)
    elif what := _described(value):
        yield Stranger(what, value.where if isinstance(value, (Seq, Opaque, Function)) else None)
    for part in _parts(vm, value, call) if depth else ():
        yield from strangers(vm, part, call, is_input, depth - 1)


def _described(value: Value) -> str:
    if isinstance(value, Seq) and value.kind == "set":
        return "a set"
    if isinstance(value, interpreter.Iterator) and value.kind == "generator":
        return "a generator"
    if isinstance(value, Function):
        return "a function"
    known = None if isinstance(value, interpreter.Const) else value_of(value)
    if isinstance(value, Device) or known is DEVICE or (isinstance(value, Opaque) and value.name == "torch.device"):
        return "a device"
    if isinstance(known, str) and known in DTYPES:
        return "a dtype"
    if isinstance(value, Opaque) and value.name in _ARRAY_MAKERS and value.made_by.args:
        return "a numpy array"
    is_distribution = isinstance(value, Tensor) and value.kind is Kind.TENSOR and value.extra is DISTRIBUTION
    return "a `torch.distributions` object" if is_distribution else ""


DISTRIBUTION = "distribution"
"""The `extra` of what stands for one."""


def _parts(vm: Machine, value: Value, call: Where) -> list[Value]:
    if isinstance(value, Instance) and value.payload is None:
        is_output = value.is_a(vm, OUTPUT)
        return list(value.attrs.values()) if is_output else []
    inner = payload(value)
    if isinstance(value, Instance) and not _is_node(vm, value, call):
        return []
    if isinstance(inner, Seq) and inner.content.exact and inner.kind != "set":
        return list(inner.content.values)
    return list(inner.table.values()) if isinstance(inner, Dict) and inner.exact else []


def _is_node(vm: Machine, value: Instance, call: Where) -> bool:
    """Whether export may know its class."""
    cls = value.cls
    if not isinstance(cls, Class):
        return cls.name not in ("types.SimpleNamespace", "argparse.Namespace") and not is_layer(value)
    if value.is_a(vm, "typing.NamedTuple") or value.is_a(vm, OUTPUT):
        return True
    if any((_REGISTERED, key) in vm.heap.notes for key in (cls, _ANY_CLASS)):
        return True
    bases = [base for base in cls.mro if isinstance(base, Class)]
    is_plain = cls.is_closed(vm) or is_layer(value) or value.payload is not None
    if not is_plain or any(base.own(vm, "__init_subclass__") for base in bases):
        return True
    sources = {site.piece.source for site in (*(base.where for base in bases), call, *call.callers())}
    return any(source.index.users(prefix + word) for source in sources for word in _WORDS for prefix in ("", "."))
