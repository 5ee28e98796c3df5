"""The builtins and `math` functions that make a number, of a constant or of a tensor."""

import math
from collections.abc import Callable
from typing import Any

from modellint.interpreter import Call, Machine, Plain, Value
from modellint.interpreter.described import FAMILIES, HANDLERS, Handler, each, handles
from modellint.interpreter.python.scalars import folded
from modellint.models.tensors import Kind, Tensor, Use, combine, mode_of, tensors_in

_MATH = "sqrt ceil floor log log2 log10 exp sin cos tan tanh pow gcd prod isqrt trunc fabs isnan isinf isclose"


def _number(name: str, function: Callable[..., Any], result: type | None) -> Handler:
    def convert(vm: Machine, call: Call) -> Value:
        tensor = next(tensors_in(call.args), None)
        if tensor is None:
            return folded(vm, function, call, result)
        return mode_of(vm).to_number(vm, tensor, name, call.node)

    return convert


def _round(number: Any, digits: int | None = None) -> Any:
    return round(number, None if digits is None else max(-32, min(digits, 32)))


for _name, _function, _result in (("int", int, int), ("float", float, float), ("round", _round, None)):
    HANDLERS[f"builtins.{_name}"] = _number(_name, _function, _result)
HANDLERS["builtins.divmod"] = _number("divmod", divmod, tuple)
HANDLERS["operator.index"] = _number("operator.index", int, int)


@handles("builtins.abs")
def _abs(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    return vm.operate("USub", value, None, call.node) if isinstance(value, Tensor) else folded(vm, abs, call, None)


@handles("builtins.format")
def _format(vm: Machine, call: Call) -> Value:
    if isinstance(value := call.arg(0), Tensor) and len(call.args) > 1:
        mode_of(vm).use(vm, Use.FORMAT, value, call.node)
    return Plain(str)


def _math(vm: Machine, name: str, call: Call) -> Value | None:
    tensors = [tensor for tensor in tensors_in(call.values()) if tensor.traced]
    if not tensors:
        known = name in each("math", _MATH)
        return folded(vm, getattr(math, name.removeprefix("math.")), call, None) if known else Plain()
    mode_of(vm).use(vm, Use.MATH, tensors[0], call.node, name)
    return combine(vm, tensors, call.node, Kind.NUMBER if any(t.holds_data for t in tensors) else Kind.SIZE)


FAMILIES["math"] = _math
