"""The sizes of its inputs that a call declares free to vary, and the symbols that stand for them while a tool runs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import zip_longest

from modellint.interpreter import NONE, Call, Dict, Instance, Seq, Value, Where
from modellint.interpreter.objects import python_or
from modellint.models.inputs import with_symbols
from modellint.models.tensors import Tensor, meta_of
from modellint.shapes import Size, Symbol

SMALLEST = 2
"""torch takes a dynamic size to be at least this, and fixes one whose example is smaller."""


class Freedom(Enum):
    NAMED = "Dim"
    """The code must run alike for every size in the range."""
    DYNAMIC = "Dim.DYNAMIC"
    """The code may narrow the range, but not fix the size."""
    AUTO = "Dim.AUTO"
    """The code may fix the size."""


@dataclass(frozen=True)
class Dim:
    """The size is `scale * n + offset`, where `n` has this name and lies from `low` to `high`."""

    freedom: Freedom
    name: str = ""
    low: float = 0
    high: float = math.inf
    scale: int = 1
    offset: int = 0
    where: Where | None = None
    """The call that made it."""

    def root_of(self, size: int) -> int | None:
        """The `n` that gives this size."""
        root, rest = divmod(size - self.offset, self.scale)
        return None if rest else root

    def __str__(self) -> str:
        scaled = self.name if self.scale == 1 else f"{self.scale} * {self.name}"
        shift = f" {'+' if self.offset > 0 else '-'} {abs(self.offset)}" if self.offset else ""
        return scaled + shift if self.name else self.freedom.value


@dataclass(frozen=True, eq=False)
class DynamicAxis:
    input: str
    """As the root's `forward` would spell it: `x`, or `batch['ids']`."""
    example: Tensor
    axis: int
    dim: Dim

    @property
    def size(self) -> int | None:
        """That of the example."""
        meta = meta_of(self.example)
        size = meta.sizes[self.axis] if meta.ranked and -meta.ndim <= self.axis < meta.ndim else None
        return size if isinstance(size, int) else None

    def __str__(self) -> str:
        return f"axis {self.axis} of `{self.input}`" + (f" (`{self.dim}`)" if self.dim.name else "")


@dataclass(frozen=True)
class Dynamic:
    axes: tuple[DynamicAxis, ...] = ()
    exact: bool = True
    """Whether all of the declaration was read. If not, any other axis may be dynamic too."""
    smallest: int = SMALLEST
    """The ONNX exporter makes no exception of the size 1."""

    def sizes(self) -> dict[DynamicAxis, Size]:
        """One symbol for each name, and for each axis without one. A symbol's `origin` is its first axis."""
        roots: dict[object, Symbol] = {}
        sizes: dict[DynamicAxis, Size] = {}
        for declared in self.axes:
            dim, size = declared.dim, declared.size
            root = None if size is None else dim.root_of(size)
            if not meta_of(declared.example).ranked or (size is not None and (root is None or root < self.smallest)):
                continue
            is_named = dim.freedom is Freedom.NAMED
            key = dim.name if is_named else (declared.example, declared.axis)
            if key not in roots or roots[key].example != root:
                is_inside = is_named and (root is None or dim.low <= root <= dim.high)
                low, high = (max(dim.low, self.smallest), dim.high) if is_inside else (self.smallest, math.inf)
                name = dim.name or f"{declared.input}.shape[{declared.axis}]"
                roots[key] = Symbol(name, low=low, high=high, example=root, origin=declared)
            sizes[declared] = dim.scale * roots[key] + dim.offset
        return sizes


def by_input_name(given: Call, input_names: Value | None, dynamic_axes: Value | None) -> Dynamic:
    """ONNX's `dynamic_axes`. `input_names` names the example's tensors in order, and any other key is an output."""
    declared, names = python_or(dynamic_axes or NONE, ...), python_or(input_names or NONE, ...)
    if not declared:
        return Dynamic()
    inputs = [leaf for value in given.values() for _, leaf in leaves(value) if leaf is not NONE]
    if not isinstance(declared, dict) or not isinstance(names, (list, tuple)):
        return Dynamic(exact=False)
    axes, exact = [], True
    for name, example in zip_longest(names, inputs):
        spec = declared.get(name, ()) if isinstance(name, str) else ()
        if not isinstance(example, Tensor) or not isinstance(spec, (dict, list, tuple)):
            exact &= not spec
            continue
        labels = spec if isinstance(spec, dict) else {axis: "" for axis in spec if type(axis) is int}
        axes += [
            DynamicAxis(name, example, axis, Dim(Freedom.AUTO, str(label)))
            for axis, label in labels.items()
            if type(axis) is int
        ]
    return Dynamic(tuple(axes), exact)


def declare(call: Call, sizes: dict[DynamicAxis, Size]) -> None:
    """Put the symbols on the tensors that stand for the examples in a call of the root."""
    for value in call.values() if sizes else ():
        for _, tensor in leaves(value):
            if isinstance(tensor, Tensor) and tensor.traced:
                own = {one.axis: size for one, size in sizes.items() if any(one.example is o for o in tensor.operands)}
                with_symbols(tensor, own)


def leaves(value: Value, path: str = "", depth: int = 6) -> Iterator[tuple[str, Value]]:
    """What tuples, lists and dicts hold, in order, each with its subscripts."""
    inner = value.payload if isinstance(value, Instance) and value.payload is not None else value
    if depth and isinstance(inner, Seq) and inner.kind != "set":
        for number, item in enumerate(inner.content.values):
            yield from leaves(item, f"{path}[{number}]", depth - 1)
    elif depth and isinstance(inner, Dict):
        for key, item in inner.table.items():
            yield from leaves(item, f"{path}[{key!r}]", depth - 1)
    else:
        yield path, value
