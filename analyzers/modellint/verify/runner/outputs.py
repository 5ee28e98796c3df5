"""Flattens what a model returns, and says how two such results differ."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from .frameworks import Framework

NOISE = 1e-7
_PLAIN_CONTAINERS = ("builtins", "collections", "torch", "torch.fx.immutable_collections")


def recorded(framework: Framework, output: Any) -> list[Any]:
    """The output's type, then each tensor or plain value in it, with its dtype if it has one."""
    return [_type_of(framework, output), *_leaves(framework, output)]


def only_numbers(output: list[Any]) -> list[Any]:
    """What was recorded, without the objects that cannot be compared."""
    return [output[0], *(leaf for leaf in output[1:] if not isinstance(leaf[0], str))]


def _parts(output: Any) -> dict[Any, Any] | None:
    if isinstance(output, Mapping):
        return dict(output)
    if dataclasses.is_dataclass(output):
        return {field.name: getattr(output, field.name) for field in dataclasses.fields(output)}
    return dict(enumerate(output)) if isinstance(output, (list, tuple)) else None


def _leaves(framework: Framework, output: Any) -> list[tuple[Any, str]]:
    if framework.is_tensor(output):
        return [(framework.snapshot(output), str(output.dtype))]
    if isinstance(output, (bool, int, float)):
        return [(framework.snapshot(framework.library.full([], float(output), dtype=framework.library.float64)), "")]
    if type(output).__module__ == "numpy":
        return _leaves(framework, output.tolist())
    if output is None:
        return []
    if (parts := _parts(output)) is not None:
        return [leaf for part in parts.values() for leaf in _leaves(framework, part)]
    return [(repr(output) if isinstance(output, str) else f"a {type(output).__name__}", "")]


def _type_of(framework: Framework, output: Any) -> str:
    """What a caller could tell apart. A list passes for a tuple, and a tool's own kind of dict or list for any."""
    kind, parts = type(output), _parts(output)
    if parts is None:
        return "Tensor" if framework.is_tensor(output) else "None" if output is None else kind.__name__
    is_plain = kind.__module__ in _PLAIN_CONTAINERS and not hasattr(output, "_fields")
    name, types = "" if is_plain else kind.__name__, {key: _type_of(framework, one) for key, one in parts.items()}
    if isinstance(output, (list, tuple)):
        return f"{name}({', '.join(types.values())})"
    return f"{name}{{{', '.join(f'{key!r}: {text}' for key, text in types.items())}}}"


def difference(expected: list[Any], actual: list[Any], tolerance: float, *, is_flat: bool = False) -> str:
    """Empty when the types agree, and no element is further off than `tolerance` times the largest of its tensor."""
    (old_type, *expected), (new_type, *actual) = expected, actual
    if len(expected) != len(actual):
        return f"there are {len(actual)} outputs instead of {len(expected)}"
    for number, ((left, old_dtype), (right, new_dtype)) in enumerate(zip(expected, actual), 1):
        name = "the output" if len(expected) == 1 else f"output {number}"
        if isinstance(left, str) or isinstance(right, str):
            if _label(left) != _label(right):
                return f"{name} is {_label(right)} instead of {_label(left)}"
        elif tuple(left.shape) != tuple(right.shape):
            return f"{name} has shape {list(right.shape)} instead of {list(left.shape)}"
        elif gap := _gap(left.reshape(-1), right.reshape(-1), tolerance):
            return f"{name} {gap}"
        elif old_dtype and new_dtype and old_dtype != new_dtype:
            return f"{name} has the dtype {new_dtype} instead of {old_dtype}"
    return "" if is_flat or old_type == new_type else f"the output's type is {new_type} instead of {old_type}"


def _label(leaf: Any) -> str:
    return leaf if isinstance(leaf, str) else "a tensor"


def _gap(left: Any, right: Any, tolerance: float) -> str:
    finite = abs(left) < math.inf
    alike = (left == right) | ((left != left) & (right != right))
    if not (alike | (finite & (abs(right) < math.inf))).all():
        return "has NaN or infinity in other places"
    if not finite.any():
        return ""
    gap, scale = float(abs(left[finite] - right[finite]).max()), float(abs(left[finite]).max())
    return f"is off by {gap:.3g}, on values up to {scale:.3g}" if gap > tolerance * scale + NOISE else ""
