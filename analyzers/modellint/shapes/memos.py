"""Arithmetic that is remembered, because like layers do the same again and again."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Result = TypeVar("Result")

_REMEMBERED = 2048
_clears: list[Callable[[], None]] = []


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    memo = lru_cache(_REMEMBERED, typed=True)(function)
    _clears.append(memo.cache_clear)
    return memo


def forget_arithmetic() -> None:
    """A remembered size holds its symbols, and their origins hold whole modules."""
    for clear in _clears:
        clear()
