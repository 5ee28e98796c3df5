"""Results of described calls that need no handler of their own, and Python objects as abstract values."""

from typing import Any

from modellint.interpreter import ANY, Call, Const, Dict, Instance, Items, Machine, Plain, Seq, Slice, Value, Where

DEEPEST = 8


class Opaque(Plain):
    """What a described function without a handler returned: `open(...)`, `threading.Lock()`, `np.zeros(3)`."""

    __slots__ = ("made_by", "name", "where")

    def __init__(self, name: str, made_by: Call, where: Where) -> None:
        super().__init__()
        self.name = name
        self.made_by = made_by
        self.where = where


def to_python(value: Value, depth: int = 0) -> Any:
    """The Python object for a value that is known in full. Raises ValueError otherwise."""
    if isinstance(value, Const):
        return value.value
    if depth < DEEPEST:
        if isinstance(value, Seq) and value.content.exact:
            items = [to_python(item, depth + 1) for item in value.content.values]
            return tuple(items) if value.kind == "tuple" else items
        if isinstance(value, Dict) and value.exact:
            return {key: to_python(item, depth + 1) for key, item in value.table.items()}
        if isinstance(value, Slice) and (known := value.known()):
            return known
    raise ValueError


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
