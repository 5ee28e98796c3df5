"""The builtins and `math` functions that make a number, of a constant or of a tensor."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from modellint.interpreter import Call, Const, Machine, Plain, Value, constant, tuple_of
from modellint.interpreter.described import FAMILIES, HANDLERS, Handler, each, handles
from modellint.interpreter.operators import worked_out
from modellint.interpreter.python import iteration  # noqa: F401  # Its `min` and `max` are extended here.
from modellint.interpreter.python.scalars import folded
from modellint.models.measures import Numpy, sizes_in, value_of
from modellint.models.open_sizes import open_number
from modellint.models.sizing import facts_of
from modellint.models.tensors import Kind, Tensor, Use, combine, mode_of, tensors_in
from modellint.shapes import Expr, Facts, Size, le, maximum, minimum
from modellint.shapes.scalars import Real, approximate, symbols_of

_MATH = "sqrt ceil floor log log2 log10 exp sin cos tan tanh pow gcd lcm prod isqrt trunc fabs isnan isinf isclose"


def _number(name: str, function: Callable[..., Any], result: type | None) -> Handler:
    def convert(vm: Machine, call: Call) -> Value:
        tensor = next(tensors_in(call.args), None)
        if tensor is None and name == "int" and len(call.args) == 1 and isinstance(call.args[0], Plain):
            whole = worked_out(int, "int", call.args[0])
            return Const(number) if isinstance(number := open_number(whole), int) else whole
        if tensor is None:
            return folded(vm, function, _without_numpy(call), result)
        return mode_of(vm).to_number(vm, tensor, name, call.node)

    return convert


def _without_numpy(call: Call) -> Call:
    """The call with Python's number for each of numpy's that is known."""
    numbers = [open_number(value) if isinstance(value, Numpy) else None for value in call.args]
    known = [Const(number) if isinstance(number, (int, float)) else one for number, one in zip(numbers, call.args)]
    return call.with_args(known)


def _round(number: Any, digits: int | None = None) -> Any:
    return round(number, None if digits is None else max(-32, min(digits, 32)))


for _name, _function, _result in (("int", int, int), ("float", float, float), ("round", _round, None)):
    HANDLERS[f"builtins.{_name}"] = _number(_name, _function, _result)
HANDLERS["operator.index"] = _number("operator.index", int, int)


@handles("builtins.abs")
def _abs(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if not isinstance(value, Tensor):
        return folded(vm, abs, call, None)
    result = vm.operate("USub", value, None, call.node)
    if isinstance(result, Tensor):
        result.value = maximum(value.value, -value.value) if isinstance(value.value, (int, Expr)) else None
    return result


def _picked(facts: Facts, pick: Callable[[Size, Size], Size], first: Size, second: Size) -> Size:
    for low, high in ((first, second), (second, first)):
        if facts.prove(le(low, high)):
            return low if pick is minimum else high
    return pick(first, second)


def _extreme(name: str, pick: Callable[[Size, Size], Size]) -> None:
    """Of sizes it is an expression, as export and Dynamo make it."""
    plain = HANDLERS[name]

    @handles(name)
    def extreme(vm: Machine, call: Call) -> Value:
        result = plain(vm, call)
        if not isinstance(result, Tensor) or not result.traced or result.kind is Kind.TENSOR:
            return result
        shape = sizes_in(call.arg(0) if len(call.args) == 1 else tuple_of(vm, *call.args))
        is_known = shape is not None and shape.ranked and shape.sizes and not call.kwargs and call.rest is None
        result.value = reduce(partial(_picked, facts_of(vm), pick), shape.sizes) if shape and is_known else None
        return result


_extreme("builtins.min", minimum)
_extreme("builtins.max", maximum)


@handles("builtins.divmod")
def _divmod(vm: Machine, call: Call) -> Value:
    tensor = next(tensors_in(call.args), None)
    if tensor is None:
        return folded(vm, divmod, call, tuple)
    result = mode_of(vm).to_number(vm, tensor, "divmod", call.node)
    if not isinstance(result, Tensor) or result.kind is not Kind.SIZE:
        return result
    return tuple_of(vm, *[vm.operate(name, call.arg(0), call.arg(1), call.node) for name in ("FloorDiv", "Mod")])


@handles("builtins.format")
def _format(vm: Machine, call: Call) -> Value:
    if isinstance(value := call.arg(0), Tensor) and len(call.args) > 1:
        mode_of(vm).use(vm, Use.FORMAT, value, call.node)
    return Plain(str)


def _math(vm: Machine, name: str, call: Call) -> Value | None:
    tensors = [tensor for tensor in tensors_in(call.values()) if tensor.traced]
    if not tensors:
        known = name in each("math", _MATH)
        return folded(vm, getattr(math, name.removeprefix("math.")), _without_numpy(call), None) if known else Plain()
    mode_of(vm).use(vm, Use.MATH, tensors[0], call.node, name)
    holds_data = any(tensor.holds_data and tensor.kind not in (Kind.SIZE, Kind.SHAPE) for tensor in tensors)
    result = combine(vm, tensors, call.node, Kind.NUMBER if holds_data else Kind.SIZE)
    result.value = _of_sizes(vm, name.removeprefix("math."), call) if name in each("math", _MATH) else None
    return result


def _of_sizes(vm: Machine, name: str, call: Call) -> object:
    if name == "prod":
        shape = sizes_in(call.arg(0))
        return shape and shape.numel
    values: list[Any] = [value_of(value) for value in call.args]
    if not all(isinstance(value, (int, float, Expr, Real)) for value in values):
        return None
    if not any(map(symbols_of, values)):
        return constant(folded(vm, getattr(math, name), call.with_args(list(map(Const, values))), None))
    if name in ("ceil", "floor", "trunc"):
        return mode_of(vm).rounded(vm, values[0], name, call.node)
    real = approximate(getattr(math, name), values)
    return (
        mode_of(vm).rounded(vm, real, "int", call.node)
        if name in ("isqrt", "gcd", "lcm")
        else None
        if "is" in name
        else real
    )


FAMILIES["math"] = _math
