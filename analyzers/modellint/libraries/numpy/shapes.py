"""The shapes and dtypes of what numpy's functions give, and their values on known numbers. Both often reach a model."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from modellint.interpreter import NONE, Call, Const, External, Machine, Plain, Seq, Value, tuple_of
from modellint.interpreter.described import handles
from modellint.interpreter.objects import Opaque
from modellint.libraries.numpy.values import ARRAY, METHODS, made
from modellint.models.measures import Array, Numpy, sizes_in
from modellint.models.open_sizes import open_number
from modellint.models.operations import UNFIT, argument
from modellint.models.sizing import facts_of
from modellint.shapes import ANY_TENSOR, UNKNOWN, Context, DType, Expr, Meta, Mismatch, rule
from modellint.shapes.dtypes import DTYPES, FLOATS
from modellint.shapes.operators import RULES

_FLOATING: dict[str, Callable[[Any], float]] = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh")},
    "rint": lambda number: float(round(number)),
}
_ROUNDING: dict[str, Callable[[Any], float]] = {"ceil": math.ceil, "floor": math.floor, "round": round, "abs": abs}
"""Whether these keep an integer one depends on numpy's version."""
_REDUCING: dict[str, Callable[[Any], float]] = {"prod": math.prod, "sum": sum, "max": max, "min": min}
_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mult", "divide": "Div", "true_divide": "Div", "power": "Pow",
    "floor_divide": "FloorDiv", "mod": "Mod",
}  # fmt: skip
_AS_IN_TORCH = {
    "array": "tensor", "asarray": "tensor", "arange": "arange", "linspace": "linspace", "eye": "eye", "full": "full",
}  # fmt: skip
"""torch's rule gives the same shape, on positional arguments."""
_FILLED = ("zeros", "ones", "empty")
_OTHER_ARRAYS = frozenset(
    """concatenate stack hstack vstack tile repeat triu tril outer diag pad sort argsort unique identity logspace
    zeros_like ones_like cumprod hanning hamming""".split()  # noqa: SIM905
)
_DRAWN = {"random": 0, "standard_normal": 0, "normal": 2, "uniform": 2}
"""The position of `size`."""
_PYTHON_TYPES = {"float": "float64", "int": "int64", "long": "int64"}
rule("torch.from_numpy")(lambda ctx, ndarray: ndarray)


def made_by(vm: Machine, name: str, call: Call) -> Opaque:
    where, (package, _, last) = vm.where(call.node), name.rpartition(".")
    if package == "numpy" and len(call.args) == 1 and not call.kwargs and (computed := _computed(vm, last, call)):
        is_array = isinstance(call.args[0], Array) and last not in _REDUCING
        result = made(computed[0], where, name, call, is_array=is_array)
        result.formula = computed[1]
        return result
    if package == "numpy" and last in _OPERATORS and (operated := _operated(vm, _OPERATORS[last], call)):
        return operated
    meta = _new_array(vm, last, call) if package == "numpy" else _drawn(vm, last, call) if "numpy" in package else None
    if meta is None:
        return Opaque(name, call, where)
    return made(ANY_TENSOR if call.rest or call.more else meta, where, name, call, is_array=True)


def _computed(vm: Machine, name: str, call: Call) -> tuple[Meta, object] | None:
    """For a function of one argument: the shape and dtype of its result, and its value if that is known."""
    given, function = call.args[0], _FLOATING.get(name) or _ROUNDING.get(name) or _REDUCING.get(name)
    if not (function or name in DTYPES) or not (isinstance(given, (Const, Seq, Numpy)) or type(given) is Plain):
        return None
    meta = _of_data(vm, given) if isinstance(given, (Seq, Numpy)) else Meta((), _of_data(vm, given).dtype)
    if name in _REDUCING:
        meta = Meta((), meta.dtype if meta.dtype in FLOATS or meta.dtype == "int64" else None)
    elif name in _FLOATING:
        meta = meta.to(meta.dtype if meta.dtype in FLOATS else "float64" if meta.dtype or not meta.sizes else None)
    else:
        meta = meta.to(name if name in DTYPES else meta.dtype if meta.dtype in FLOATS else None)
    items = given.content.values if isinstance(given, Seq) and given.content.exact else (given,)
    numbers: Any = [open_number(item) for item in items]
    if meta.sizes or not all(isinstance(number, (int, float)) for number in numbers):
        return meta, None
    with suppress(TypeError, ValueError, ArithmeticError):
        value = (function or (float if name in FLOATS else int))(numbers if name in _REDUCING else numbers[0])
        return meta, float(value) if meta.dtype in FLOATS else value
    return meta, None


def _operated(vm: Machine, operator: str, call: Call) -> Numpy | None:
    """The function that stands for an operator makes Python's number one of numpy's."""
    left = call.arg(0)
    if len(call.args) != 2 or call.kwargs or not (isinstance(left, (Const, Numpy)) or type(left) is Plain):
        return None
    if not isinstance(left, Numpy):
        number = made(Meta((), _of_data(vm, left).dtype), vm.where(call.node))
        number.formula, left = open_number(left), number
    result = left.operate(vm, operator, call.args[1], call.node, False)
    return result if isinstance(result, Numpy) else None


def _as_in_torch(vm: Machine, name: str, values: list[Value]) -> Meta:
    try:
        context = Context(facts_of(vm), "float64", vm.running())
        meta: Meta = RULES[f"torch.{name}"](context, *[_argument(vm, value) for value in values])
    except (Mismatch, *UNFIT):
        return ANY_TENSOR
    return meta if meta.ranked and not meta.data_dependent else ANY_TENSOR


def _argument(vm: Machine, value: Value) -> Any:
    if isinstance(value, Seq) and value.content.exact:
        return [one.meta if isinstance(one, Numpy) else argument(vm, one) for one in value.content.values]
    return argument(vm, value)


def _of_data(vm: Machine, data: Value) -> Meta:
    if isinstance(data, Numpy):
        return data.meta
    is_nested = isinstance(data, Seq) and any(isinstance(one, Array) for one in data.content.values)
    return ANY_TENSOR if is_nested else _as_in_torch(vm, "tensor", [data])


def _new_array(vm: Machine, name: str, call: Call) -> Meta | None:
    if name in _FILLED:
        return _shaped(vm, call.arg(0, "shape"), _dtype(call.get(1, "dtype"), "float64"))
    if name in ("array", "asarray"):
        meta = ANY_TENSOR if call.kwargs.keys() - {"dtype"} else _of_data(vm, call.arg(0))
        return meta.to(_dtype(call.get(1, "dtype"), meta.dtype))
    if name in _AS_IN_TORCH:
        is_plain = call.kwargs.keys() <= {"dtype"} and len(call.args) <= (2 if name in ("eye", "full") else 3)
        meta = _as_in_torch(vm, _AS_IN_TORCH[name], call.args) if is_plain else ANY_TENSOR
        meta = Meta((UNKNOWN,)) if name in ("arange", "linspace") and not meta.ranked else meta
        return meta.to(_dtype(call.get(None, "dtype"), "float64" if name == "linspace" else meta.dtype))
    if name == "cumsum" and len(call.values()) == 1:
        meta = _of_data(vm, call.arg(0))
        return Meta((meta.numel,), meta.dtype if meta.dtype in (*FLOATS, "int64") else None)
    return ANY_TENSOR if name in _OTHER_ARRAYS or name == "cumsum" else None


def _drawn(vm: Machine, name: str, call: Call) -> Meta | None:
    if name in ("rand", "randn") and call.args:
        return _shaped(vm, tuple_of(vm, *call.args), "float64")
    size = call.get(_DRAWN[name], "size") if name in _DRAWN else None
    return None if size is None or size is NONE else _shaped(vm, size, "float64")


def _shaped(vm: Machine, shape: Value, dtype: DType) -> Meta:
    given = sizes_in(shape) if isinstance(shape, Seq) else None
    if isinstance(size := argument(vm, shape), (int, Expr)):
        return Meta((size,), dtype)
    return (given or ANY_TENSOR).to(dtype)


def _dtype(value: Value | None, default: DType = None) -> DType:
    if value is None or value is NONE:
        return default
    name = value.name.rpartition(".")[2] if isinstance(value, External) else getattr(value, "value", "")
    return name if name in DTYPES else _PYTHON_TYPES.get(name) if isinstance(name, str) else None


def _method(name: str) -> None:
    @handles(f"{ARRAY}.{name}")
    def method(vm: Machine, call: Call) -> Value:
        array = call.arg(0)
        if not isinstance(array, Numpy):
            return Plain()
        meta, is_array = array.meta, isinstance(array, Array)
        if name == "astype":
            meta = meta.to(_dtype(call.get(1, "dtype")))
        elif name in ("flatten", "ravel"):
            meta = Meta((meta.numel,), meta.dtype)
        elif name != "copy":
            meta = ANY_TENSOR.to(meta.dtype)
        result = made(meta, vm.where(call.node), array.name if is_array else "", array.made_by, is_array=is_array)
        if name == "astype" and isinstance(known := open_number(array), (int, float)) and math.isfinite(known):
            result.formula = float(known) if meta.dtype in FLOATS else int(known) if meta.dtype == "int64" else None
        return result


for _name in METHODS:
    _method(_name)
