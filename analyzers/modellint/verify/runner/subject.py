"""Imports and builds the model under test, and calls it repeatably."""

from __future__ import annotations

import ast
import difflib
import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import linecache
import os
import sys
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

from .frameworks import Example, framework_of, seed
from .outputs import recorded
from .places import UNSAVED, fault


class Unusable(Exception):
    """The model cannot be imported, built or called, so there is nothing to compare with."""

    def __init__(self, message: str, cause: BaseException | None = None) -> None:
        super().__init__(message)
        found = fault(cause) if cause else {"message": "", "lines": []}
        self.fault = {"message": f"{message} {found['message']}".strip(), "lines": found["lines"]}


def overlay(texts: dict[str, str]) -> None:
    """Import these texts in place of the files on disk. TorchScript and Paddle read them through linecache."""
    loader = importlib.machinery.SourceFileLoader
    from_disk = loader.get_code

    def get_code(self: Any, fullname: str) -> CodeType | None:
        text = texts.get(os.path.realpath(self.path))
        if text is None:
            return from_disk(self, fullname)
        lines = [f"{line}\n" for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]
        UNSAVED.add(os.path.realpath(self.path))
        linecache.cache[self.path] = (len(text), None, lines, self.path)
        return compile(text, self.path, "exec", dont_inherit=True)

    loader.get_code = get_code  # type: ignore[method-assign]
    sys.meta_path.append(_NewFiles(texts))


class _NewFiles:
    """Finds the modules that a fix would create."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> Any:
        files = (os.path.realpath(os.path.join(one, f"{fullname.rpartition('.')[2]}.py")) for one in path or sys.path)
        found = next((file for file in files if file in self._texts), None)
        return found and importlib.util.spec_from_file_location(fullname, found)


class Subject:
    call_lines: Sequence[tuple[str, int]] = ()
    """For a script, those that lead to its call of the tool."""
    only_target = ""
    """And that call's target."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._name: str = request["name"]
        module = _import(request)
        self.file = getattr(module, "__file__", None)
        self._make = _find(module, self._name)
        self.weights: dict[str, Any] = {}
        """Loaded into each model that is built, where a fix may have changed the order of initialisation."""
        model, given = self._construct()
        framework = framework_of(model)
        if framework is None:
            raise Unusable(f"{self._name} returns {type(model).__name__}, not a torch.nn.Module or a paddle.nn.Layer.")
        self.framework = framework
        self.framework.leaves = request["leaves"]
        self.root_class = type(model)
        self.examples = self._examples(model, given)
        self.varied: Example | None = None
        """An example in which each axis that is declared to vary has another size."""
        self.varied_sizes = ""
        if any(spec["axes"] for spec in request["inputs"]):
            self._vary(model, request["inputs"])

    def _vary(self, model: Any, specs: list[dict[str, Any]]) -> None:
        self.varied = self._bound(model, self._random_example(model, varied=True))
        sizes = {name: size for spec in specs for _, name, _, _, size in spec["axes"]}
        self.varied_sizes = ", ".join(f"{name} {size}" for name, size in sizes.items())
        self.framework.declared = self._bound(model, _arranged(specs, [spec["axes"] for spec in specs])).values

    def build(self, *, training: bool = False) -> Any:
        model = self._construct()[0]
        self.restore(model, self.weights)
        model.train() if training else model.eval()
        return model

    def convert(self, target: str, model: Any, example: Example, *, any_batch: bool = False) -> Any:
        return self.framework.convert(target, model, example, any_batch=any_batch)

    def call(self, model: Any, example: Example, number: int = 0) -> list[Any]:
        """The output, for `difference`. Calls with the same number draw the same random values."""
        args, kwargs = example.map(lambda value: value.clone() if self.framework.is_tensor(value) else value)
        seed(100 + number)
        return recorded(self.framework, model(*args, **kwargs))

    def state(self, model: Any) -> dict[str, Any]:
        tensors = model.state_dict().items()
        return {key: self.framework.saved(value) for key, value in tensors if self._holds_data(value)}

    def restore(self, model: Any, state: dict[str, Any]) -> None:
        for key, value in model.state_dict().items() if state else ():
            if key in state and self._holds_data(value) and tuple(value.shape) == tuple(state[key].shape):
                self.framework.assign(value, state[key])

    def _holds_data(self, value: Any) -> bool:
        lazy = type(value).__name__.startswith("Uninitialized")
        return self.framework.is_tensor(value) and not lazy and not getattr(value, "is_quantized", False)

    def _construct(self) -> tuple[Any, list[Example]]:
        """The model, and the example calls of a factory that returns `(model, inputs)`."""
        args, kwargs = ast.literal_eval(self._request["arguments"])
        seed(0)
        try:
            made = self._make(*args, **kwargs)
        except (Exception, SystemExit) as error:
            hint = "" if fault(error)["lines"] else " (constructor arguments are given with --arg)"
            raise Unusable(f"{self._name} could not be built{hint}.", error) from error
        if not (isinstance(made, tuple) and len(made) == 2):
            return made, []
        return made[0], examples_of(made[1])

    def _examples(self, model: Any, given: list[Example]) -> list[Example]:
        seed(1)
        if self._request["inputs"]:
            first, second = (self._random_example(model) for _ in range(2))
            # The opposite sign takes the other side of most branches on tensor values.
            examples = [first, second, first.map(lambda value: value * -2 if self.framework.is_float(value) else value)]
        else:
            examples = given or [Example((), {})]
        return [self._bound(model, example) for example in examples]

    def _random_example(self, model: Any, *, varied: bool = False) -> Example:
        def value(spec: dict[str, Any]) -> Any:
            if spec["value"]:
                return ast.literal_eval(spec["value"])
            other = {axis[0]: axis[-1] for axis in spec["axes"] if varied}
            shape = [other.get(index, size) for index, size in enumerate(spec["shape"])]
            return self.framework.random(shape, spec["dtype"], spec["limit"], model)

        return _arranged(self._request["inputs"], [value(spec) for spec in self._request["inputs"]])

    def _bound(self, model: Any, example: Example) -> Example:
        """The example with as many arguments positional as can be, since not every tool takes keywords."""
        signature = inspect.signature(model.forward)
        try:
            bound = signature.bind(*example.args, **example.kwargs)
        except TypeError as error:
            names = ", ".join(signature.parameters)
            advice = "Give one --input for each tensor, such as --input 2x3x224x224."
            raise Unusable(f"The inputs do not fit forward({names}): {error}. {advice}") from error
        return Example(bound.args, bound.kwargs)


def _arranged(specs: list[dict[str, Any]], values: list[Any]) -> Example:
    pairs = [(spec["name"], value) for spec, value in zip(specs, values)]
    return Example(tuple(value for name, value in pairs if not name), {name: value for name, value in pairs if name})


def examples_of(inputs: Any) -> list[Example]:
    """One call's inputs, or a list of calls."""
    calls = inputs if isinstance(inputs, list) and all(isinstance(i, (tuple, dict)) for i in inputs) else [inputs]
    return [_example(call) for call in calls]


def _example(call: Any) -> Example:
    if isinstance(call, dict):
        return Example((), call)
    return Example(tuple(call) if isinstance(call, (tuple, list)) else (call,), {})


def _import(request: dict[str, Any]) -> ModuleType:
    name, path = request["module"], request["path"]
    if request["folder"]:
        os.chdir(request["folder"])
    sys.path[:0] = request["search_path"]
    sys.argv = [path or name]
    try:
        if not path or _leads_to(name, path):
            return importlib.import_module(name)
        name = "_model_under_test"  # The file's own name is taken, or is no module name.
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    except ModuleNotFoundError as error:
        raise missing_module(error) from error
    except SystemExit as error:
        advice = 'Put its script under `if __name__ == "__main__":`.'
        raise Unusable(f"{name} exits while it is imported. {advice}", error) from error
    except Exception as error:
        raise Unusable(f"{name} could not be imported.", error) from error


def missing_module(error: ModuleNotFoundError) -> Unusable:
    missing = (error.name or "").partition(".")[0]
    what = f"{missing} is not installed" if missing in ("torch", "paddle") else f"There is no module {error.name}"
    problem = Unusable(f"{what} in {sys.executable}. Install it, or choose another environment with --python.")
    problem.fault["lines"] = fault(error)["lines"]
    return problem


def _leads_to(name: str, path: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return False
    return spec is not None and os.path.realpath(spec.origin or "") == path


def _find(module: ModuleType, name: str) -> Any:
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        close = difflib.get_close_matches(name, names, 1)
        hint = f" Did you mean {close[0]}?" if close else f" It defines: {', '.join(names[:12])}." if names else ""
        raise Unusable(f"{module.__name__} has no {name}.{hint}") from None
    if framework_of(found) or not callable(found):
        advice = "Name one that builds a fresh model on each call, or name the file alone if it calls a tool."
        raise Unusable(f"{name} is not a class or a function. {advice}")
    return found
