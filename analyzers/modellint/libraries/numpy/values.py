"""numpy's arrays and numbers. They pass for Python's in a model, and tools treat them quite differently."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from modellint.interpreter import (
    FALSE,
    NONE,
    Bound,
    Call,
    Const,
    External,
    Items,
    Machine,
    Plain,
    Seq,
    Slice,
    Value,
    Where,
    constant,
    tuple_of,
)
from modellint.interpreter.operators import COMPARISONS
from modellint.models.measures import Array, Numpy
from modellint.models.members import MOST_ROWS
from modellint.models.open_sizes import open_number
from modellint.models.tensors import mode_of
from modellint.shapes import ANY_TENSOR, UNKNOWN, DType, Meta, Size
from modellint.shapes.dtypes import FLOATS, INTEGERS

NUMBER, ARRAY = "numpy.generic", "numpy.ndarray"
"""The names of what an operator or an index gives."""
METHODS = ("astype", "copy", "flatten", "ravel", "reshape", "transpose")
_WHOLE = ("Add", "Sub", "Mult", "FloorDiv", "Mod", "USub", "UAdd")
_ARITHMETIC = (*_WHOLE, "Div", "Pow")
_PYTHON: dict[object, str] = {int: "int", bool: "int", float: "float"}


class _Numpy(Numpy):
    """An array or a number: its rank is not known."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        mode_of(vm).numpy_read(vm, self, name, node)
        if name == "shape" and self.meta.ranked:
            return tuple_of(vm, *[Const(size) if isinstance(size, int) else Plain(int) for size in self.meta.sizes])
        return Bound(External(f"{ARRAY}.{name}"), self) if name in METHODS else super().attribute(vm, name, node)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        mode_of(vm).numpy_tested(vm, self, node)
        known = open_number(self)
        return bool(known) if isinstance(known, (int, float)) else super().truth(vm, node)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        is_number = other is None or isinstance(constant(other), (int, float)) or _is_open_number(other)
        if not (is_number or isinstance(other, Numpy)) or not (operator in _ARITHMETIC or operator in COMPARISONS):
            return None
        operands = (self,) if other is None else (other, self) if reflected else (self, other)
        shaped = {one.meta.to(None) for one in operands if isinstance(one, Numpy) and not one.is_number}
        meta = Meta(()) if not shaped else shaped.pop() if len(shaped) == 1 else ANY_TENSOR
        is_array = any(isinstance(one, Array) for one in operands)
        is_test = operator in COMPARISONS
        result = made(meta.to(_dtype(operator, operands)), self.where if is_test else vm.where(node), is_array=is_array)
        result.formula = _formula(operator, operands) if result.is_number else None
        if not is_test or not isinstance(other, Const):
            return result
        self._derived = self._derived or {}  # One object for one test, so that its answers are seen to agree.
        return self._derived.setdefault((operator, reflected, other.value), result)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        if key.symbolic() or isinstance(constant(key), str):
            return super().item(vm, key, node)
        parts = key.content.values if isinstance(key, Seq) and key.kind == "tuple" else (key,)
        return made(_indexed(self.meta, parts), vm.where(node))

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        count = self._rows()
        is_exact = isinstance(count, int) and count <= MOST_ROWS
        meta, where = _indexed(self.meta, (Const(0),)), vm.where(node)
        return Items(tuple(made(meta, where) for _ in range(count if is_exact else 1)), is_exact)

    def length(self, vm: Machine, node: ast.AST) -> Value:
        return Const(count) if isinstance(count := self._rows(), int) else Plain(int)

    def _rows(self) -> Size:
        return self.meta.sizes[0] if self.meta.ranked and self.meta.sizes else UNKNOWN

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return FALSE

    def family(self) -> Hashable:
        return ARRAY if isinstance(self, Array) else NUMBER

    def merge(self, other: Value) -> Value | None:
        if not isinstance(other, _Numpy):
            return None
        return made(self.meta.join(other.meta), self.where, is_array=isinstance(self, Array))

    def outline(self) -> Hashable:
        return self.family(), self.meta, open_number(self)


class _Array(_Numpy, Array):
    __slots__ = ()


def made(meta: Meta, where: Where, name: str = "", call: Call | None = None, *, is_array: bool = False) -> Numpy:
    is_array = is_array or bool(meta.sizes)
    name, call = name or (ARRAY if is_array else NUMBER), call or Call([], {}, where.node)
    value = (_Array if is_array else _Numpy)(name, call, where)
    value.meta = meta
    return value


def _is_open_number(value: Value) -> bool:
    return type(value) is Plain and value.type in (None, int, float)


def _formula(operator: str, operands: tuple[Value, ...]) -> object:
    if operator not in COMPARISONS:
        return (operator, *operands)
    numbers = [open_number(one) for one in operands]
    return COMPARISONS[operator](*numbers) if all(isinstance(one, (int, float)) for one in numbers) else None


def _dtype(operator: str, operands: tuple[Value, ...]) -> DType:
    """Python's numbers take on numpy's type where they can."""
    if operator in COMPARISONS:
        return "bool"
    own = {one.meta.dtype for one in operands if isinstance(one, Numpy)}
    types = [type(one.value) if isinstance(one, Const) else getattr(one, "type", None) for one in operands]
    others = {_PYTHON.get(kind) for kind, one in zip(types, operands) if not isinstance(one, Numpy)}
    if "float64" in own:
        return "float64"
    if len(own) > 1 or (dtype := own.pop()) in FLOATS:
        return None if len(own) > 1 else dtype
    if dtype in INTEGERS and (operator == "Div" or "float" in others):
        return "float64"
    return dtype if dtype in INTEGERS and None not in others else None


def _indexed(meta: Meta, parts: tuple[Value, ...]) -> Meta:
    unknown = ANY_TENSOR.to(meta.dtype)
    if not meta.ranked or sum(part is not NONE for part in parts) > len(meta.sizes):
        return unknown
    left, sizes = list(meta.sizes), list[Size]()
    for part in parts:
        if part is NONE:
            sizes.append(1)
        elif isinstance(part, Slice):
            size, known = left.pop(0), part.known()
            sizes.append(len(range(size)[known]) if known and known.step != 0 and isinstance(size, int) else UNKNOWN)
        elif type(constant(part)) is int or getattr(part, "type", None) is int or getattr(part, "is_number", False):
            left.pop(0)
        else:
            return unknown
    return Meta([*sizes, *left], meta.dtype)
