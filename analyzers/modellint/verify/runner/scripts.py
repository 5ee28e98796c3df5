"""Runs a script up to its call of a tool, so that the model is tried as that call gets it, and with its options."""

from __future__ import annotations

import ast
import contextlib
import functools
import gc
import importlib
import importlib.machinery
import inspect
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from .frameworks import Example, Torch, Unavailable, seed
from .live import LiveSubject, LiveTrial
from .onnx_files import OnnxFile
from .outputs import difference, only_numbers
from .places import model_lines
from .subject import Unusable, examples_of, missing_module
from .trial import FIXED_SHAPES, Differs

# The target, where its function is, and the parameters for the model, the example and the example's keywords.
CALLS = (
    ("fx", "torch.fx:Tracer", "trace", ("root", "", "")),
    ("script", "torch.jit", "script", ("obj", "", "")),
    ("trace", "torch.jit", "trace", ("func", "example_inputs", "example_kwarg_inputs")),
    ("export", "torch.export", "export", ("mod", "args", "kwargs")),
    ("onnx", "torch.onnx", "export", ("model", "args", "kwargs")),
)


class Caught(NamedTuple):
    """A call that the script was about to make."""

    target: str
    function: Callable[..., Any]
    arguments: inspect.BoundArguments
    names: tuple[str, str, str]
    lines: list[tuple[str, int]]
    """Those that lead to it, innermost first."""
    prepared_with: Any
    """The example inputs of a `prepare_fx` around it."""

    def given(self, name: str) -> Any:
        return self.arguments.arguments.get(name)


def run(request: dict[str, Any], conclude: Callable[[Caught], NoReturn]) -> NoReturn:
    """`conclude` is called from inside the script, so that its `with` blocks and patches hold. Raises Unusable."""
    path, name = request["path"], os.path.basename(request["path"])
    sys.path[:0] = request["search_path"]
    sys.argv = [path, *ast.literal_eval(request["arguments"])]
    try:
        _intercept(request, conclude)
        seed(0)
        if "." in request["module"]:
            sys.path.append(os.path.dirname(path))
            runpy.run_module(request["module"], run_name="__main__", alter_sys=True)
        else:
            exec(_code(path), _main_namespace(path))
    except ModuleNotFoundError as error:
        raise missing_module(error) from error
    except (Exception, SystemExit) as error:
        if not (isinstance(error, SystemExit) and not error.code):
            hint = " Its command line is given with --arg." * isinstance(error, SystemExit)
            raise Unusable(f"{name} stopped before it handed a model to a tool.{hint}", error) from error
    wanted = " or ".join(request["targets"]) or "a tool that verify can run"
    place = f" on line {request['line']}" if request["line"] else ""
    raise Unusable(f"{name} came to its end, and handed no torch model to {wanted}{place}.")


def _code(path: str) -> Any:
    """Through the loader, which knows the texts of fixes that are being tried."""
    return importlib.machinery.SourceFileLoader("__main__", path).get_code("__main__")


def _main_namespace(path: str) -> dict[str, Any]:
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = path
    return vars(module)


def _intercept(request: dict[str, Any], conclude: Callable[[Caught], NoReturn]) -> None:
    torch, running = importlib.import_module("torch"), []

    def hook(target: str, function: Callable[..., Any], names: tuple[str, str, str]) -> Callable[..., Any]:
        @functools.wraps(function)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            running.append(target)
            try:
                # One tool calls another, and torch's compilers have tracers of their own.
                if len(running) == 1 and target in (request["targets"] or [target]) and not _is_internal(args):
                    arguments = inspect.signature(function).bind(*args, **kwargs)
                    stack = list(traceback.walk_stack(sys._getframe(1)))
                    lines = model_lines((frame.f_code.co_filename, row) for frame, row in stack)
                    is_chosen = not request["line"] or (request["path"], request["line"]) in lines
                    if is_chosen and isinstance(arguments.arguments.get(names[0]), torch.nn.Module):
                        around = [frame for frame, _ in stack if frame.f_code.co_name == "_prepare_fx"]
                        inputs = around[0].f_locals.get("example_inputs") if around else None
                        conclude(Caught(target, function, arguments, names, lines, inputs))
                return function(*args, **kwargs)
            finally:
                running.pop()

        return hooked

    for target, place, name, names in CALLS:
        module, _, cls = place.partition(":")
        with contextlib.suppress(ImportError, AttributeError):  # An older torch has fewer tools.
            owner = getattr(importlib.import_module(module), cls) if cls else importlib.import_module(module)
            setattr(owner, name, hook(target, getattr(owner, name), names))


def _is_internal(args: tuple[Any, ...]) -> bool:
    return bool(args) and type(args[0]).__module__.startswith(("torch.fx.experimental", "torch._"))


class ScriptSubject(LiveSubject):
    def __init__(self, request: dict[str, Any], caught: Caught) -> None:
        self._request, self._caught = request, caught
        self.framework, model = Torch(), caught.given(caught.names[0])
        self.is_training = bool(model.training)
        self.call_lines = caught.lines
        examples = self._examples(model, self._given(model))
        try:
            super().__init__(self.framework, model, [self._with_concrete(model, example) for example in examples])
        except ValueError as error:
            raise Unusable(str(error)) from None
        self.file = request["path"]
        self.only_target = caught.target
        original = _adapted_from(model)
        self.root_class = type(model if original is None else original)
        self.original = LiveSubject(self.framework, original, self.examples) if original is not None else None

    def _given(self, model: Any) -> list[Example]:
        caught = self._caught
        args, kwargs = caught.given(caught.names[1]), caught.given(caught.names[2])
        if args is None and kwargs is None:
            args = caught.prepared_with
        if args is None and kwargs is None:
            return []
        if self._request["inputs"] and caught.target != "fx":
            raise Unusable(f"The call of {caught.target} has its own example inputs. Leave out --input.")
        args = args if isinstance(args, tuple) else () if args is None else (args,)
        if caught.target == "onnx" and args and isinstance(args[-1], dict) and not kwargs:
            *args, kwargs = args
        first = Example(examples_of(tuple(args))[0].args, dict(kwargs or {}))
        return [first, first.map(lambda value: value * -2 if self.framework.is_float(value) else value)]

    def _bound(self, model: Any, example: Example) -> Example:
        concrete = self._caught.given("concrete_args")
        if not example.values and not self._request["inputs"]:
            advice = "Give one --input for each tensor, such as --input 2x3x224x224."
            raise Unusable(f"The script's call has no example inputs. {advice}")
        return example if concrete else super()._bound(model, example)

    def _with_concrete(self, model: Any, example: Example) -> Example:
        """The graph still takes what `concrete_args` fixed, by position: FX renames those parameters."""
        concrete = self._caught.given("concrete_args")
        if not isinstance(concrete, dict):
            return example
        placeholder = importlib.import_module("torch.fx").PH
        fixed = {name: value for name, value in concrete.items() if value is not placeholder}
        signature = inspect.signature(model.forward)
        free = signature.replace(parameters=[one for one in signature.parameters.values() if one.name not in fixed])
        try:
            bound = signature.bind(**{**fixed, **free.bind(*example.args, **example.kwargs).arguments})
        except TypeError as error:
            raise Unusable(f"The inputs do not fit forward({', '.join(free.parameters)}): {error}.") from error
        bound.apply_defaults()
        return Example(bound.args, bound.kwargs)

    def convert(self, target: str, model: Any, example: Example, *, any_batch: bool = False) -> Any:
        caught, torch = self._caught, self.framework.library
        if target == "onnx":
            options = {
                name: value for name, value in caught.arguments.arguments.items() if name not in (*caught.names, "f")
            }
            return OnnxFile(torch, model, *self.examples[0], {}, options)
        result = caught.function(*caught.arguments.args, **caught.arguments.kwargs)
        if target == "fx":
            return torch.fx.GraphModule(caught.given("self").root, result)
        return result.module() if target == "export" else result

    def frees_batch(self) -> bool:
        """Whether the call declares that the first axis of its first input varies."""
        axes = self._caught.given("dynamic_axes")
        declared = self._caught.given("dynamic_shapes") or axes
        names = self._caught.given("input_names") if axes else None
        first = declared.get(names[0]) if names and isinstance(declared, dict) else next(_entries(declared), None)
        if isinstance(first, dict):
            return first.get(0) is not None and getattr(first[0], "name", "") != "STATIC"
        return isinstance(first, (list, tuple)) and bool(first) and (0 in first if axes else first[0] is not None)


def _entries(declared: Any) -> Iterator[Any]:
    return iter(
        declared.values() if isinstance(declared, dict) else declared if isinstance(declared, (list, tuple)) else ()
    )


def _adapted_from(model: Any) -> Any:
    """The model of which this is a copy with other classes and the very same weights, as a fix makes for FX."""
    weights = [id(parameter) for parameter in model.parameters()]
    classes = [type(layer) for layer in model.modules()]
    for other in gc.get_objects() if weights else ():
        if type(other) in classes[0].__mro__ and type(other) is not object and "_modules" in vars(other):
            theirs = [type(layer) for layer in other.modules()]
            is_ancestor = theirs != classes and len(theirs) == len(classes) and all(map(issubclass, classes, theirs))
            if is_ancestor and [id(parameter) for parameter in other.parameters()] == weights:
                return other
    return None


class ScriptTrial(LiveTrial):
    _subject: ScriptSubject

    def _convert(self, example: Example, *, training: bool = False, any_batch: bool = False) -> Any:
        is_recorded = self._target in ("trace", "export") and self._subject.is_training
        return super()._convert(example, training=training or is_recorded)

    def _outputs(self) -> None:
        super()._outputs()
        if (original := self._subject.original) is not None and self._baseline.repeatable:
            self._when = "Compared with the model that the script adapted, "
            expected = original.call(original.build(), self._first)
            actual = self._subject.call(self._convert(self._first), self._first)
            if gap := difference(only_numbers(expected), only_numbers(actual), self._tolerance, is_flat=True):
                raise Differs(gap)

    def _modes(self) -> None:
        if self._target == "fx" and not self._subject.is_training:
            raise Unavailable("the script traces it in eval mode")
        super()._modes()

    def _batch(self) -> None:
        if self._target in FIXED_SHAPES and not self._subject.frees_batch():
            raise Unavailable("the script's call does not let the first axis vary")
        super()._batch()
