"""Counts the graph breaks of a plain `torch.compile` call."""

from __future__ import annotations

import contextlib
import importlib
import traceback
from collections.abc import Iterator
from typing import Any

from .frameworks import Unavailable

Frames = list[tuple[str, "int | None"]]


def site(error: BaseException) -> tuple[str, Frames]:
    """The kind of a break, and the frames that lead to it, innermost first."""
    cause = error  # Dynamo wraps a break that it cannot resume from.
    while getattr(inner := cause.__cause__ or cause.__context__, "gb_type", None) and inner is not None:
        cause = inner
    traced = getattr(cause, "real_stack", None) or getattr(error, "real_stack", None) or []
    frames = [*traceback.extract_stack(), *traceback.extract_tb(error.__traceback__), *traced]
    kind = getattr(cause, "gb_type", None) or str(cause).partition("\n")[0]
    return kind, [(frame.filename, frame.lineno) for frame in reversed(frames)]


@contextlib.contextmanager
def recorded() -> Iterator[list[tuple[str, Frames]]]:
    """Dynamo's own counters and `explain` leave out branches, or the breaks that cost a whole function."""
    translator = importlib.import_module("torch._dynamo.symbolic_convert").InstructionTranslatorBase
    original = getattr(translator, "log_graph_break", None)
    if original is None or "exc" not in original.__code__.co_varnames:
        raise Unavailable("this version of torch does not tell where the graph breaks")
    found: list[tuple[str, Frames]] = []

    def record(self: Any, *args: Any, **kwargs: Any) -> None:
        found.extend(site(one) for one in (*args, *kwargs.values()) if isinstance(one, BaseException))

    translator.log_graph_break = record
    try:
        yield found
    finally:
        translator.log_graph_break = original
