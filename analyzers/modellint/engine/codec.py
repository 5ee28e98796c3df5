"""Results to JSON and back. Decoding checks every type, because a cache folder may come from anywhere."""

import json
import sys
import types
import typing
from collections.abc import Callable
from enum import EnumType
from functools import cache
from typing import Any

Decoder = Callable[[Any], Any]


class Malformed(ValueError):
    """The text is not what `dumps` wrote for this type."""


def dumps(value: object) -> str:
    """For nested named tuples, tuples and frozen sets of plain values."""
    return json.dumps(value, separators=(",", ":"), default=sorted, check_circular=False)


def loads(text: str | bytes, kind: Any) -> Any:
    try:
        return _decoder(kind)(json.loads(text))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Malformed(str(error)) from None


@cache
def _decoder(kind: Any) -> Decoder:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is str:
        return sys.intern  # Rejects all other types, and one path recurs in thousands of findings.
    if kind in (int, bool, float):
        return lambda value: value if type(value) is kind else _reject(value)
    if isinstance(kind, EnumType):
        return kind
    if origin is typing.Literal:
        return lambda value: arguments[arguments.index(value)]
    if origin in (types.UnionType, typing.Union):
        choices = [argument for argument in arguments if argument is not types.NoneType]
        if len(choices) > 1:  # Only plain values can be told apart.
            return lambda value: value if type(value) in arguments else _reject(value)
        present = _decoder(choices[0])
        return lambda value: None if value is None else present(value)
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda value: dict(zip(value, map(item, value.values())))
    if origin is frozenset or (origin is tuple and arguments[-1] is ...):
        item = _decoder(arguments[0])
        return lambda value: origin(map(item, value)) if type(value) is list else _reject(value)
    if origin is tuple:
        return _record(tuple, arguments)
    return _record(kind, tuple(typing.get_type_hints(kind).values()))


def _record(kind: type[tuple[Any, ...]], fields: tuple[Any, ...]) -> Decoder:
    decoders = [_decoder(field) for field in fields]
    new = tuple.__new__
    return lambda value: new(kind, [decode(item) for decode, item in zip(decoders, value, strict=True)])


def _reject(value: object) -> typing.NoReturn:
    raise TypeError(f"unexpected {type(value).__name__}")
