"""Exports a model to ONNX, and runs the file in onnxruntime."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import tempfile
from typing import Any


def has_dynamo_default(torch: Any) -> bool:
    flag = inspect.signature(torch.onnx.export).parameters.get("dynamo")
    return flag is not None and flag.default is True


def missing_packages(torch: Any) -> list[str]:
    needed = ["onnx", "onnxruntime", *["onnxscript"] * has_dynamo_default(torch)]
    return [name for name in needed if importlib.util.find_spec(name) is None]


class OnnxFile:
    """It is called like the model. `axes` has a table from axis to `Dim` for the id of each tensor that varies.

    A script's `own` options take the place of those that follow from `axes`.
    """

    def __init__(
        self, torch: Any, model: Any, args: Any, kwargs: dict[str, Any], axes: dict[int, Any], own: Any = None
    ) -> None:
        self._torch = torch
        self._is_default = (own or {}).get("dynamo", has_dynamo_default(torch))
        inputs = self._inputs(args, kwargs)
        if self._is_default:
            shapes = torch.export.ShapesCollection()
            for tensor in inputs.values():
                if id(tensor) in axes:
                    shapes[tensor] = axes[id(tensor)]
            options = {"kwargs": kwargs, "dynamic_shapes": shapes.dynamic_shapes(model, args, kwargs) if axes else None}
            args = args if kwargs or not args or not isinstance(args[-1], dict) else (*args, {})
        else:
            options = {"dynamic_axes": {name: list(axes[id(one)]) for name, one in inputs.items() if id(one) in axes}}
            args = (*args, kwargs)
        options = {"input_names": list(inputs), **options} if own is None else {"kwargs": kwargs, **own}
        if own is not None and not self._is_default:
            del options["kwargs"]
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.onnx")
            try:
                torch.onnx.export(model, args, path, **{**options, "verbose": False})
            except torch.onnx.errors.OnnxExporterError as error:
                raise _cause(torch, error) from None
            runtime = importlib.import_module("onnxruntime")
            self._session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
        names = [one.name for one in self._session.get_inputs()]  # The file lacks the inputs that are not used.
        names = names if len(names) == len(inputs) else list(options.get("input_names") or names)
        self._keys = dict(zip(names, inputs))

    def _inputs(self, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        """The default exporter writes a number into the graph, and the legacy one makes an input of it."""
        kinds = (self._torch.Tensor,) if self._is_default else (self._torch.Tensor, int, float)
        leaves, _ = importlib.import_module("torch.utils._pytree").tree_flatten((args, kwargs))
        return {f"input_{n}": leaf for n, leaf in enumerate(leaves) if isinstance(leaf, kinds)}

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        given, torch = self._inputs(args, kwargs), self._torch
        wanted = {one.name: given[self._keys[one.name]] for one in self._session.get_inputs()}
        feed = {name: torch.as_tensor(value).detach().cpu().numpy() for name, value in wanted.items()}
        return [torch.as_tensor(array) for array in self._session.run(None, feed)]


def _cause(torch: Any, error: BaseException) -> BaseException:
    """The default exporter's own errors say only which of its steps failed."""
    while isinstance(error, torch.onnx.errors.OnnxExporterError) and error.__cause__ is not None:
        error = error.__cause__
    return error
