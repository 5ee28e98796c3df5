"""Paddle's rules against Paddle."""

import functools
import re

import paddle

from modellint.shapes import OPAQUE, Meta
from modellint.shapes.operators import LAYERS, RULES
from tests.shapes.operators.comparing import attempt, calls, check_calls, main, state_of

NAMES = {"paddle": paddle, "nn": paddle.nn, "F": paddle.nn.functional}


def described(value):
    if isinstance(value, paddle.Tensor):
        return Meta(value.shape, str(value.dtype).removeprefix("paddle."), None)
    if isinstance(value, (tuple, list)):
        return list(map(described, value))
    return value if value is None or isinstance(value, Exception) else OPAQUE


def named(name):
    return functools.reduce(getattr, name.split(".")[1:], paddle)


def _run(expression, shapes):
    tensors = {name: paddle.rand(shape) for name, shape in zip("xyz", shapes)}
    return described(attempt(eval, expression, NAMES | tensors))


def table_of_calls(report, rng):
    check_calls(report, rng, "paddle", "paddle_calls.txt", _run)


def parameters(report, rng):
    for _, expression in calls("paddle_calls.txt"):
        if built := re.match(r"nn\.(\w+)(\(.*?\))\(", expression):
            real, mine = (eval(f"build{built[2]}", {"build": build}) for build in _builders(f"paddle.nn.{built[1]}"))
            expected = sorted(tuple(tensor.shape) for tensor in real.parameters())
            report.compare(built[0], sorted(shape for shape, _ in state_of(mine).values()), expected)


def _builders(name):
    return named(name), LAYERS[name]


def names(report, rng):
    for name in [*RULES, *LAYERS]:
        if name.startswith("paddle."):
            report.compare(name, True, not isinstance(attempt(named, name), AttributeError))


if __name__ == "__main__":
    main([names, table_of_calls, parameters])
