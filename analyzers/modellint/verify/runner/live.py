"""Works on a model that exists already, where the runner otherwise builds one for each trial."""

from __future__ import annotations

import contextlib
import copy
import random
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from typing import Any

from .frameworks import Example, Framework
from .subject import Subject
from .trial import COPIES, Trial

_CONTAINERS = (dict, OrderedDict, defaultdict, list, set)


class LiveSubject(Subject):
    """A fresh model is the same one, put back as it was. A copy would hide the very faults that copying shows."""

    def __init__(self, framework: Framework, model: Any, examples: list[Example]) -> None:
        self.framework = framework
        self.root_class = type(model)
        self.file = self.varied = None
        self.weights = {}
        self.examples = [self._bound(model, example) for example in examples or [Example((), {})]]
        if any(type(parameter).__name__.startswith("Uninitialized") for parameter in model.parameters()):
            raise ValueError("The model has lazy layers without weights yet. Call it once first.")
        self._model = model
        self._attributes = [(module, dict(vars(module))) for _, module in framework.children(model)]
        held = [value for _, attributes in self._attributes for value in attributes.values()]
        self._contents = [(value, copy.copy(value)) for value in held if type(value) in _CONTAINERS]
        held += [item for _, items in self._contents for item in (items.values() if isinstance(items, dict) else items)]
        tensors = {id(value): value for value in held if self._holds_data(value) and _is_leaf(value)}
        self._tensors = [(tensor, framework.saved(tensor)) for tensor in tensors.values()]

    def build(self, *, training: bool = False) -> Any:
        self.reset()
        self.restore(self._model, self.weights)
        self._model.train() if training else self._model.eval()
        return self._model

    def reset(self) -> None:
        for module, attributes in self._attributes:
            vars(module).clear()
            vars(module).update(attributes)
        for container, items in self._contents:
            container.clear()
            container.extend(items) if isinstance(container, list) else container.update(items)
        for tensor, saved in self._tensors:
            self.framework.assign(tensor, saved)


class LiveTrial(Trial):
    def _converts(self) -> None:
        super()._converts()
        if self._target in COPIES:  # The original was wiped, and then rebuilt. A true copy must work without it.
            self._converted = self._convert(self._first)

    def _breaks(self) -> list[dict[str, Any]]:
        """They fail no test, and counting them would call the model that the compiled one wraps."""
        return []


def _is_leaf(tensor: Any) -> bool:
    """One that can be written back: no result of an operation, and no view that repeats its elements."""
    return bool(tensor.is_leaf) and (not hasattr(tensor, "stride") or tensor.is_sparse or 0 not in tensor.stride())


@contextlib.contextmanager
def same_draws_afterwards() -> Iterator[None]:
    """The runner seeds the global generators, which the rest of a test suite shares."""
    generators = [(random.getstate, random.setstate)] + [
        (getattr(module, f"get_{state}"), getattr(module, f"set_{state}"))
        for name, state in (("numpy.random", "state"), ("torch", "rng_state"), ("paddle", "rng_state"))
        if (module := sys.modules.get(name))
    ]
    with contextlib.ExitStack() as stack:
        for get, put in generators:
            stack.callback(put, get())
        yield
