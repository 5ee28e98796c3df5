"""Flattens what a model returns, and says how two such results differ."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from .frameworks import Framework

NOISE = 1e-7


def flatten(framework: Framework, output: Any) -> list[Any]:
    """Tensors and plain values, in order. Tools change the containers: a dataclass may come back as a dict."""
    if framework.is_tensor(output):
        return [framework.snapshot(output)]
    if output is None:
        return []
    if isinstance(output, (bool, int, float)):
        return [framework.snapshot(framework.library.full([], float(output), dtype=framework.library.float64))]
    if isinstance(output, Mapping):
        output = list(output.values())
    elif dataclasses.is_dataclass(output):
        output = [getattr(output, field.name) for field in dataclasses.fields(output)]
    elif type(output).__module__ == "numpy":
        return flatten(framework, output.tolist())
    if isinstance(output, (list, tuple)):
        return [leaf for item in output for leaf in flatten(framework, item)]
    return [repr(output) if isinstance(output, str) else f"a {type(output).__name__}"]


def difference(expected: list[Any], actual: list[Any], tolerance: float) -> str:
    """Empty when no element is further off than `tolerance` times the largest element of its tensor."""
    if len(expected) != len(actual):
        return f"there are {len(actual)} outputs instead of {len(expected)}"
    for number, (left, right) in enumerate(zip(expected, actual), 1):
        name = "the output" if len(expected) == 1 else f"output {number}"
        if isinstance(left, str) or isinstance(right, str):
            if _label(left) != _label(right):
                return f"{name} is {_label(right)} instead of {_label(left)}"
        elif tuple(left.shape) != tuple(right.shape):
            return f"{name} has shape {list(right.shape)} instead of {list(left.shape)}"
        elif gap := _gap(left.reshape(-1), right.reshape(-1), tolerance):
            return f"{name} {gap}"
    return ""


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
