"""The rules of operators and stock layers, by qualified name.

A rule is a pure function `rule(ctx, <the framework's own parameters>)`. Tensors arrive as `Meta`, integers as `int` or
`Expr`, dtypes and devices as `str`, and lists, tuples, slices, None, floats and strings as themselves. What is not
known arrives as `OPAQUE`. It returns the same kinds of thing. A method's tensor is its first argument.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Rule)
_Layer = TypeVar("_Layer", bound="type[Layer]")

RULES: dict[str, Rule] = {}
LAYERS: dict[str, type[Layer]] = {}


class Layer:
    """A stock layer. `__init__` takes the real constructor's parameters and sets the real attributes.

    An attribute that is a `Meta` is a parameter unless `buffers` names it, and one that is a `Layer` is a child.
    `forward(self, ctx, ...)` is a rule. It sees the attributes as the user's code has left them.
    """

    buffers: tuple[str, ...] = ()
    forward: Rule


def rule(*names: str) -> Callable[[_Rule], _Rule]:
    """Register under `torch.cat`, `torch.Tensor.view`, `torch.nn.functional.linear` and the like.

    Python's operators are `torch.Tensor.__add__`, `__radd__`, `__lt__`, `__getitem__`, `__setitem__` and so on, and a
    property such as `torch.Tensor.T` is a rule with no further parameters.
    """

    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def layer(*names: str) -> Callable[[_Layer], _Layer]:
    def register(cls: _Layer) -> _Layer:
        LAYERS.update(dict.fromkeys(names, cls))
        return cls

    return register
