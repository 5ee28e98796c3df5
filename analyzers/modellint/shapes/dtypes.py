"""Element types by name, and how arithmetic promotes them. `None` is a dtype that is not known."""

from __future__ import annotations

from typing import TypeAlias

DType: TypeAlias = "str | None"

INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
FLOATS = ("bfloat16", "float16", "float32", "float64")
COMPLEX = ("complex32", "complex64", "complex128")
DTYPES = ("bool", *INTEGERS, *FLOATS, *COMPLEX)
ALIASES = {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "chalf": "complex32",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
COMPLEX_OF = {"bfloat16": "complex64", "float16": "complex32", "float32": "complex64", "float64": "complex128"}
_MIXED = {frozenset({"uint8", "int8"}): "int16", frozenset({"bfloat16", "float16"}): "float32"}


def dtype_named(name: str) -> DType:
    """The dtype of `torch.<name>`."""
    return name if name in DTYPES else ALIASES.get(name)


def category(dtype: str) -> int:
    """Booleans, integers, floats and complex numbers, in that order."""
    return 3 if dtype in COMPLEX else 2 if dtype in FLOATS else int(dtype != "bool")


def promote(first: DType, second: DType) -> DType:
    """`torch.promote_types`."""
    if first == second:
        return first
    if first not in DTYPES or second not in DTYPES:
        return None
    low, high = sorted((first, second), key=DTYPES.index)
    if high in COMPLEX and low in FLOATS:
        return promote(COMPLEX_OF[low], high)
    return _MIXED.get(frozenset({low, high}), high)


def promote_weakly(strong: DType, weak: DType) -> DType:
    """A number or a tensor with no axes changes the dtype of its partner only if it is of a higher category."""
    if strong is None or weak is None:
        return None
    if category(weak) <= category(strong):
        return strong
    return COMPLEX_OF[strong] if strong in FLOATS else weak
