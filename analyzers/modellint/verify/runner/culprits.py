"""Names the attributes that stop a copy. pickle's own traceback never passes through the user's code."""

from __future__ import annotations

import contextlib
import copy
import functools
import io
import pickle
import types
from collections.abc import Callable, Iterator
from typing import Any

from .places import Watch, fault, model_lines
from .subject import Subject


def culprits(subject: Subject, target: str) -> list[dict[str, Any]]:
    """One fault for each attribute that cannot be copied on its own."""
    with Watch().on() as watch:
        model = subject.build()
        subject.call(model, subject.examples[0])
    children = subject.framework.children(model)
    modules = {id(module): module for _, module in children}
    attempt = functools.partial(_deepcopy if target == "deepcopy" else _pickle, modules=modules)
    faults = []
    for prefix, module in children:
        stores = watch.stores.get(id(module), {})
        for name, value, error in _failing(module, attempt):
            newest = next(reversed(stores.values()), [])  # Such as the parametrization that replaced its class.
            stored = stores.get("hooks" if name.endswith("_hooks") else name, newest)
            found = fault(error)
            path = ".".join(part for part in ("model", prefix, name) if part)
            lines = model_lines([*stored[:1], *_definitions(value), *stored[1:], *found["lines"]])
            faults.append({"message": f"{path}: {found['message']}", "lines": lines})
    return faults


def _failing(module: Any, attempt: Callable[[Any], object]) -> Iterator[tuple[str, Any, Exception]]:
    try:
        state = module.__getstate__() if hasattr(module, "__getstate__") else vars(module)
        attempt(type(module))
    except Exception as error:
        yield "", None, error
        return
    for name, value in state.items() if isinstance(state, dict) else ():
        try:
            attempt(value)
        except Exception as error:
            yield name, value, error


def _deepcopy(value: Any, modules: dict[int, Any]) -> object:
    return copy.deepcopy(value, dict(modules))


def _pickle(value: Any, modules: dict[int, Any]) -> object:
    """A round trip that stops at other modules, so that a reference to the parent is not blamed for its faults."""

    class Writer(pickle.Pickler):
        def persistent_id(self, item: object) -> int | None:
            return id(item) if id(item) in modules else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return modules[key]

    stream = io.BytesIO()
    Writer(stream, protocol=2).dump(value)
    stream.seek(0)
    return Reader(stream).load()


def _definitions(value: Any, depth: int = 3) -> list[tuple[str, int]]:
    """Where the functions inside a value are defined."""
    if isinstance(value, types.FunctionType):
        return model_lines([(value.__code__.co_filename, value.__code__.co_firstlineno)])
    inner: list[Any] = []
    with contextlib.suppress(Exception):
        if isinstance(value, functools.partial):
            inner = [value.func, *value.args]
        elif isinstance(value, types.MethodType):
            inner = [value.__func__]
        elif isinstance(value, dict):
            inner = [*value.values(), getattr(value, "default_factory", None)]
        elif isinstance(value, (list, tuple, set)):
            inner = list(value)
    return [line for item in inner if depth for line in _definitions(item, depth - 1)]
