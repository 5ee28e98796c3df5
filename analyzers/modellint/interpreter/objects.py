"""Results of described calls that need no handler of their own, and Python objects as abstract values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from modellint.interpreter.classes import Instance
from modellint.interpreter.containers import ANY, HEAVIEST, Seq, Slice
from modellint.interpreter.dicts import Dict
from modellint.interpreter.values import Call, Const, Foreign, Items, Made, Plain, Value
from modellint.interpreter.where import Where

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


class Opaque(Made):
    """What a described function without a handler returned: `open(...)`, `threading.Lock()`, `np.zeros(3)`."""

    __slots__ = ("made_by", "name")

    def __init__(self, name: str, made_by: Call, where: Where) -> None:
        super().__init__(where)
        self.name = name
        self.made_by = made_by


class Unread(Opaque, Foreign):
    """What a function returned whose package is neither installed nor described."""

    __slots__ = ()


def to_python(value: Value) -> Any:
    """The Python object for a value that is known in full. Raises ValueError otherwise.

    A shared part counts each time that it occurs, as comparing or printing the result would visit it each time.
    """
    left = HEAVIEST

    def convert(part: Value) -> Any:
        nonlocal left
        left -= 1
        if isinstance(part, Const):
            return part.value
        if left > 0 and isinstance(part, Seq) and part.content.exact:
            items = [convert(item) for item in part.content.values]
            return tuple(items) if part.kind == "tuple" else items
        if left > 0 and isinstance(part, Dict) and part.exact:
            return {key: convert(item) for key, item in part.table.items()}
        if isinstance(part, Slice) and (known := part.known()):
            return known
        raise ValueError

    return convert(value)


def python_or(value: Value | None, default: Any = None) -> Any:
    try:
        return default if value is None else to_python(value)
    except ValueError:
        return default


def from_python(vm: Machine, thing: Any) -> Value:
    if isinstance(thing, (list, tuple)):
        kind = "list" if isinstance(thing, list) else "tuple"
        return Seq(vm, kind, Items(tuple(from_python(vm, item) for item in thing[:256]), len(thing) <= 256))
    if isinstance(thing, int) and thing.bit_length() > 128:
        return Plain(int)
    return Const(thing) if thing is None or isinstance(thing, (int, float, str, bytes)) else Plain()


def payload(value: Value) -> Value:
    """The dict, list or tuple that an instance of a subclass is; any other value as it is."""
    return value.payload if isinstance(value, Instance) and value.payload is not None else value


def text_key(value: Value) -> str:
    """An attribute's name, or ANY."""
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else ANY
