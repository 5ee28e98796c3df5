"""What differs between torch and Paddle: tensors, seeds, and how each target is run."""

from __future__ import annotations

import copy
import importlib
import inspect
import io
import os
import pickle
import random
import sys
import tempfile
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from .onnx_files import OnnxFile


class Example(NamedTuple):
    """The arguments of one call."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def values(self) -> list[Any]:
        return [*self.args, *self.kwargs.values()]

    def map(self, change: Any) -> Example:
        return Example(tuple(map(change, self.args)), {name: change(value) for name, value in self.kwargs.items()})


class Unavailable(Exception):
    """The target cannot be tried here, which says nothing about the model."""


def seed(number: int) -> None:
    random.seed(number)
    for name, setter in (("numpy.random", "seed"), ("torch", "manual_seed"), ("paddle", "seed")):
        if name in sys.modules:
            getattr(sys.modules[name], setter)(number)


class Framework:
    name: str
    targets: tuple[str, ...]
    on_request: tuple[str, ...] = ()
    """Further targets, which need other packages."""

    def __init__(self) -> None:
        self.library: Any = importlib.import_module(self.name)
        self.declared: list[Any] = []
        """For each value of an example, the axes that a deployment declares to vary. See `request.Input`."""
        self.leaves: list[str] = []
        """The setting `fx-leaves`."""

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self.library.Tensor)

    def is_float(self, value: Any) -> bool:
        return self.is_tensor(value) and bool(value.is_floating_point())

    def batch_of(self, example: Example) -> int | None:
        return next((int(v.shape[0]) for v in example.values if self.is_tensor(v) and len(v.shape)), None)

    def is_batched(self, value: Any, example: Example) -> bool:
        return self.is_tensor(value) and len(value.shape) > 0 and value.shape[0] == self.batch_of(example)

    def resized(self, example: Example, size: int) -> Example:
        """The example with another batch size, in every input that starts with the first input's batch size."""

        def resize(value: Any) -> Any:
            if not self.is_batched(value, example):
                return value
            return self.library.stack([value[index % value.shape[0]] for index in range(size)])

        return example.map(resize)

    def convert(self, target: str, model: Any, example: Example, *, any_batch: bool = False) -> Any:
        if target == "deepcopy":
            return copy.deepcopy(model)
        return pickle.loads(pickle.dumps(model))

    def random(self, shape: list[int], dtype: str, limit: int, model: Any) -> Any:
        raise NotImplementedError

    def children(self, model: Any) -> list[tuple[str, Any]]:
        """The model and all modules inside it, by dotted name."""
        raise NotImplementedError

    def snapshot(self, tensor: Any) -> Any:
        """A picklable copy that has `shape`, `abs`, `max` and arithmetic."""
        raise NotImplementedError

    def saved(self, tensor: Any) -> Any:
        """A picklable copy of a weight, for `assign`."""
        return self.snapshot(tensor)

    def assign(self, tensor: Any, saved: Any) -> None:
        raise NotImplementedError


class Torch(Framework):
    name = "torch"
    targets = ("fx", "script", "trace", "export", "compile", "pickle", "deepcopy")
    on_request = ("onnx",)

    def convert(self, target: str, model: Any, example: Example, *, any_batch: bool = False) -> Any:
        torch = self.library
        if target == "fx":
            return self._traced(model)
        if target == "script":
            return torch.jit.script(model)
        if target == "trace":
            if not example.kwargs:
                return torch.jit.trace(model, example.args, check_trace=False)
            named = inspect.signature(model.forward).bind(*example.args, **example.kwargs).arguments
            return torch.jit.trace(model, example_kwarg_inputs=dict(named), check_trace=False)
        if target in ("export", "compile") and not hasattr(torch, target):
            raise Unavailable(f"torch {torch.__version__} has no torch.{target}")
        if target == "export":
            shapes = self._batch_dims(example) if any_batch else self._declared_dims(example)
            return torch.export.export(model, example.args, example.kwargs, dynamic_shapes=shapes).module()
        if target == "onnx":
            return OnnxFile(torch, model, example.args, example.kwargs, self._onnx_axes(example, any_batch))
        if target == "compile":
            importlib.import_module("torch._dynamo").reset()
            return torch.compile(model, fullgraph=True, backend="eager")
        if target == "pickle":
            torch.save(model, io.BytesIO())  # Its older protocol rejects a few things that pickle accepts.
        return super().convert(target, model, example)

    def _traced(self, model: Any) -> Any:
        fx = importlib.import_module("torch.fx")
        tracer = fx.Tracer()
        is_stock_leaf = tracer.is_leaf_module

        def is_leaf(layer: Any, path: str) -> bool:
            names = (type(layer).__name__, f"{type(layer).__module__}.{type(layer).__qualname__}")
            return is_stock_leaf(layer, path) or any(fnmatchcase(name, glob) for glob in self.leaves for name in names)

        tracer.is_leaf_module = is_leaf
        graph = tracer.trace(model)
        return fx.GraphModule(tracer.root, graph, type(model).__name__)

    def _onnx_axes(self, example: Example, any_batch: bool) -> dict[int, Any]:
        """The legacy exporter needs no `Dim`, and a torch that has only that exporter may have none."""
        free = getattr(getattr(getattr(self.library, "export", None), "Dim", None), "DYNAMIC", None)
        if any_batch:
            return {id(value): {0: free} for value in example.values if self.is_batched(value, example)}
        dims = self._dims() if free else {}
        pairs = zip(example.values, self.declared)
        return {id(value): {index: dims.get(name) for index, name, *_ in axes} for value, axes in pairs if axes}

    def _dims(self) -> dict[str, Any]:
        """An axis with a range must keep all of it. One without may be narrowed, but not fixed."""
        export = self.library.export
        return {
            name: export.Dim(name, min=low, max=high) if low or high else export.Dim.DYNAMIC
            for axes in self.declared
            for _, name, low, high, _ in axes
        }

    def _declared_dims(self, example: Example) -> Any:
        if not self.declared:
            return None
        export = self.library.export
        if not hasattr(export.Dim, "DYNAMIC"):
            raise Unavailable(f"torch {self.library.__version__} has no Dim.DYNAMIC")
        dims, shapes = self._dims(), export.ShapesCollection()
        for value, axes in zip(example.values, self.declared):
            if axes:
                shapes[value] = {index: dims[name] for index, name, *_ in axes}
        return shapes

    def _batch_dims(self, example: Example) -> Any:
        export = self.library.export
        if not hasattr(export.Dim, "AUTO"):
            raise Unavailable(f"torch {self.library.__version__} cannot infer dynamic dimensions")
        shapes = export.ShapesCollection()
        for value in example.values:
            if self.is_batched(value, example):
                shapes[value] = {0: export.Dim.AUTO}
        return shapes

    def random(self, shape: list[int], dtype: str, limit: int, model: Any) -> Any:
        torch = self.library
        kind = getattr(torch, dtype)
        tensor = torch.randn(shape) if kind.is_floating_point else torch.randint(0, limit, shape)
        return tensor.to(next(model.parameters(), tensor).device, kind)

    def children(self, model: Any) -> list[tuple[str, Any]]:
        return list(model.named_modules())

    def snapshot(self, tensor: Any) -> Any:
        tensor = tensor.detach().cpu()
        tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense() if tensor.is_sparse else tensor
        return tensor.clone() if tensor.is_complex() else tensor.double().clone()

    def saved(self, tensor: Any) -> Any:
        return tensor.detach().cpu().clone()

    def assign(self, tensor: Any, saved: Any) -> None:
        tensor.data.copy_(saved)


class Paddle(Framework):
    name = "paddle"
    targets = ("to-static", "pickle", "deepcopy")

    def convert(self, target: str, model: Any, example: Example, *, any_batch: bool = False) -> Any:
        if target != "to-static":
            return super().convert(target, model, example)
        if example.kwargs:
            raise Unavailable("paddle.jit.save takes its inputs in order: give --input for every earlier parameter")
        paddle = self.library

        def spec(position: int, value: Any) -> Any:
            if free := [axis[0] for axes in self.declared[position : position + 1] for axis in axes]:
                shape = [None if index in free else size for index, size in enumerate(value.shape)]
                return paddle.static.InputSpec(shape, value.dtype)
            if any_batch and self.is_batched(value, example):
                return paddle.static.InputSpec([None, *value.shape[1:]], value.dtype)
            return value

        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model")
            specs = [spec(position, value) for position, value in enumerate(example.args)]
            paddle.jit.save(paddle.jit.to_static(model, full_graph=True), path, input_spec=specs)
            return paddle.jit.load(path)

    def random(self, shape: list[int], dtype: str, limit: int, model: Any) -> Any:
        paddle = self.library
        return (paddle.randn(shape) if "float" in dtype else paddle.randint(0, limit, shape)).astype(dtype)

    def children(self, model: Any) -> list[tuple[str, Any]]:
        return list(model.named_sublayers(include_self=True))

    def snapshot(self, tensor: Any) -> Any:
        return (tensor if tensor.is_complex() else tensor.astype("float64")).numpy()

    def assign(self, tensor: Any, saved: Any) -> None:
        tensor.set_value(self.library.to_tensor(saved).astype(tensor.dtype))


def framework_of(model: object) -> Framework | None:
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return Torch()
    if "paddle" in sys.modules and isinstance(model, sys.modules["paddle"].nn.Layer):
        return Paddle()
    return None
