"""The shapes and dtypes of new numpy arrays, and numpy's arithmetic on known numbers. Both often reach a model."""

import ast
import math
from collections.abc import Callable
from typing import Any

from modellint.interpreter import NONE, Bound, Call, Const, External, Machine, Seq, Value, constant
from modellint.interpreter.described import handles
from modellint.interpreter.objects import Opaque, python_or
from modellint.models.measures import Array, sizes_in
from modellint.models.operations import argument
from modellint.shapes import ANY_TENSOR, UNKNOWN, DType, Expr, Meta, rule
from modellint.shapes.dtypes import DTYPES, FLOATS

_NUMBERS: dict[str, Callable[[Any], float]] = {
    "numpy.prod": math.prod, "numpy.sqrt": math.sqrt, "numpy.log2": math.log2, "numpy.log": math.log,
    "numpy.ceil": lambda number: float(math.ceil(number)), "numpy.floor": lambda number: float(math.floor(number)),
    "numpy.rint": lambda number: float(round(number)), "numpy.round": lambda number: type(number)(round(number)),
}  # fmt: skip
_FILLED = ("numpy.zeros", "numpy.ones", "numpy.empty")
_DRAWN = {"random": 0, "standard_normal": 0, "normal": 2, "uniform": 2}
"""The position of `size`."""
_KEEPING = ("Add", "Sub", "Mult", "Div", "Pow", "USub")
rule("torch.from_numpy")(lambda ctx, ndarray: ndarray)


class _Array(Array):
    __slots__ = ()

    def like(self, meta: Meta) -> Array:
        return _array(self.name, self.made_by, self, meta)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External("numpy.ndarray.astype"), self) if name == "astype" else super().attribute(vm, name, node)

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        is_number = other is None or isinstance(constant(other), (int, float))
        return self.like(self.meta) if is_number and operator in _KEEPING and self.meta.dtype in FLOATS else None

    def outline(self) -> Meta:
        return self.meta


def _array(name: str, call: Call, place: Opaque, meta: Meta) -> Array:
    array = _Array(name, call, place.where)
    array.meta = meta
    return array


def made_by(vm: Machine, name: str, call: Call) -> Opaque:
    result = Opaque(name, call, vm.where(call.node))
    if name in _NUMBERS and len(call.values()) == 1:
        try:
            result.formula = _NUMBERS[name](python_or(call.get(0)))
        except (TypeError, ValueError, ArithmeticError):
            return result
    meta = None if call.rest or call.more else _new_array(vm, name, call)
    return result if meta is None else _array(name, call, result, meta)


def _new_array(vm: Machine, name: str, call: Call) -> Meta | None:
    package, _, last = name.rpartition(".")
    if name in _FILLED:
        return _shaped(vm, call.arg(0, "shape"), _dtype(call.get(1, "dtype"), "float64"))
    if package == "numpy.random" and last in ("rand", "randn") and call.args:
        sizes = [argument(vm, size) for size in call.args]
        return Meta([size if isinstance(size, (int, Expr)) else UNKNOWN for size in sizes], "float64")
    size = call.get(_DRAWN[last], "size") if package == "numpy.random" and last in _DRAWN else None
    return None if size is None or size is NONE else _shaped(vm, size, "float64")


def _shaped(vm: Machine, shape: Value, dtype: DType) -> Meta:
    given = sizes_in(shape) if isinstance(shape, Seq) else None
    if isinstance(size := argument(vm, shape), (int, Expr)):
        return Meta((size,), dtype)
    return (given or ANY_TENSOR).to(dtype)


def _dtype(value: Value | None, default: DType = None) -> DType:
    if value is None or value is NONE:
        return default
    name = (
        value.name.rpartition(".")[2]
        if isinstance(value, External)
        else value.value
        if isinstance(value, Const)
        else ""
    )
    return name if name in DTYPES else "float64" if name == "float" else None


@handles("numpy.ndarray.astype")
def _astype(vm: Machine, call: Call) -> Value:
    array = call.arg(0)
    return array.like(array.meta.to(_dtype(call.get(1, "dtype")))) if isinstance(array, _Array) else array
