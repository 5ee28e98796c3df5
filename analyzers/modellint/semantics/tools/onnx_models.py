"""ONNX models as they travel through `onnx`, onnxsim, bytes and files."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Bound,
    Call,
    Const,
    Dict,
    External,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    Where,
    constant,
    tuple_of,
)  # fmt: skip
from modellint.semantics.objects import Opaque, python_or
from modellint.semantics.registry import PACKAGES, alias, each, handles, passes_through

if TYPE_CHECKING:
    from modellint.semantics.tools.twins import ReusedTwin

PACKAGES.update(("onnxsim", "onnxslim", "onnxoptimizer"))
alias(r"onnxsim\.onnx_simplifier\.simplify", "onnxsim.simplify")
_MUTATORS = frozenset({"append", "extend", "insert", "remove", "pop", "add", "ClearField", "CopyFrom", "Clear"})
_READ, _WRITE = External("modellint.file.read"), External("modellint.file.write")


class Freeze(NamedTuple):
    """onnxsim's `overwrite_input_shapes`."""

    where: Where
    inputs: frozenset[str] | None
    """The inputs that it covers, or None when that is not known."""


class OnnxModel(Plain):
    """A model, or its bytes. `where` is the call that made or loaded it."""

    __slots__ = ("freeze", "inputs", "twins", "where")

    def __init__(self, where: Where) -> None:
        super().__init__()
        self.where = where
        self.inputs: dict[str, tuple[str, ...]] | None = None
        """The symbolic dimensions of each input before any freeze, or None when they are not known."""
        self.freeze: Freeze | None = None
        self.twins: tuple[ReusedTwin, ...] = ()

    def copy(self) -> OnnxModel:
        model = OnnxModel(self.where)
        model.inputs, model.freeze, model.twins = self.inputs, self.freeze, self.twins
        return model

    def forget(self, vm: Machine) -> None:
        for field, value in (("inputs", None), ("freeze", None), ("twins", ())):
            vm.heap.set_field(vm.heap.origin, self, field, value)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return Const(False)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "SerializeToString":
            return Bound(External("modellint.onnx.copy"), self)
        return _Part(self) if name == "graph" else Plain()

    def merge(self, other: Value) -> Value | None:
        return None


class _Part(Plain):
    """Something inside a model's graph. Changing it by hand makes the model unknown."""

    __slots__ = ("model",)

    def __init__(self, model: OnnxModel) -> None:
        super().__init__()
        self.model = model

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in _MUTATORS:
            self.model.forget(vm)
        return _Part(self.model)

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        self.model.forget(vm)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return _Part(self.model)

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        return Items((_Part(self.model),), False)


class _File(Opaque):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("read", "getvalue", "write"):
            return Bound(_WRITE if name == "write" else _READ, self)
        return super().attribute(vm, name, node)


def _opener(name: str) -> None:
    handles(name)(lambda vm, call: _File(name, call, vm.where(call.node)))


_opener("builtins.open")
_opener("io.BytesIO")


def _place(path: Value) -> Hashable:
    if isinstance(path, Opaque) and path.name == "builtins.open":
        path = path.made_by.arg(0, "file")
    text = constant(path)
    return ("onnx", posixpath.normpath(text) if isinstance(text, str) else path)


def write(vm: Machine, path: Value | None, model: Value) -> None:
    if path is None or path is UNKNOWN or path is NONE:
        return
    vm.heap.write(vm.heap.origin, vm.heap.notes, _place(path), model.copy() if isinstance(model, OnnxModel) else model)
    if type(path) is Plain:
        path.set_attribute(vm, "read_bytes", Bound(_READ, path), vm.frame.call or ast.Pass())


def read(vm: Machine, source: Value, node: ast.AST) -> Value:
    """The model that this is or names. Of a file that was not seen being written, nothing is known."""
    if isinstance(source, OneOf):
        return source.each(vm, lambda one: read(vm, one, node))
    found = source if isinstance(source, OnnxModel) else vm.heap.notes.get(_place(source))
    if isinstance(found, OneOf):
        return read(vm, found, node)
    return found.copy() if isinstance(found, OnnxModel) else OnnxModel(vm.where(node))


@handles(_READ.name, "builtins.str.read_bytes")
def _read_file(vm: Machine, call: Call) -> Value:
    return read(vm, call.arg(0), call.node) if _place(call.arg(0)) in vm.heap.notes else Plain()


@handles(_WRITE.name, "builtins.str.write_bytes")
def _write_file(vm: Machine, call: Call) -> Value:
    if isinstance(call.arg(1), OnnxModel) or _place(call.arg(0)) in vm.heap.notes:
        write(vm, call.arg(0), call.arg(1))
    return Plain(int)


@handles(*each("onnx", "load load_model load_from_string load_model_from_string"), "modellint.onnx.copy")
def _load(vm: Machine, call: Call) -> Value:
    return read(vm, call.arg(0, "f", "s"), call.node)


@handles("onnx.save", "onnx.save_model")
def _save(vm: Machine, call: Call) -> Value:
    write(vm, call.get(1, "f"), call.arg(0, "proto"))
    return NONE


passes_through("onnx.shape_inference.infer_shapes", "onnx.version_converter.convert_version")


@handles("onnx.helper.make_model")
def _make_model(vm: Machine, call: Call) -> Value:
    model, graph = OnnxModel(vm.where(call.node)), call.arg(0, "graph")
    inputs = graph.made_by.get(2, "inputs") if isinstance(graph, Opaque) else None
    if isinstance(inputs, Seq) and inputs.content.exact:
        calls = [value.made_by for value in inputs.content.values if isinstance(value, Opaque)]
        shapes = {constant(made.get(0, "name")): python_or(made.get(2, "shape")) for made in calls}
        if len(shapes) == len(inputs.content.values) and all(
            isinstance(s, (list, tuple)) and None not in s for s in shapes.values()
        ):
            model.inputs = {
                name: tuple(size for size in shape if isinstance(size, str)) for name, shape in shapes.items()
            }
    return model


@handles("onnxsim.simplify")
def _simplify(vm: Machine, call: Call) -> Value:
    """It also folds away the Identity nodes that stand for equal parameters."""
    names = ("overwrite_input_shapes", "input_shapes")
    version = vm.world.project.version("onnxsim")
    shapes = call.get(4, *names) or NONE
    if version and version < (0, 4):
        shapes = UNKNOWN

    def simplified(model: Value, given: Value) -> Value:
        if isinstance(model, OneOf):
            return model.each(vm, lambda one: simplified(one, given))
        if isinstance(given, OneOf):
            return given.each(vm, lambda one: simplified(model, one))
        assert isinstance(model, OnnxModel)
        result = model.copy()
        result.twins = ()
        if call.more or given is UNKNOWN or _keeps_some(given):
            result.inputs = result.freeze = None
        elif given.truth(vm, call.node) is not False:
            is_known = isinstance(given, Dict) and given.exact and None not in given.table
            covered = frozenset(map(str, given.table)) if is_known and isinstance(given, Dict) else None
            result.freeze = Freeze(vm.where(call.node_of(4, *names)), covered)
        return result

    return tuple_of(vm, simplified(read(vm, call.arg(0, "model"), call.node), shapes), Plain(bool))


def _keeps_some(shapes: Value) -> bool:
    """Newer versions leave a dimension alone when its size is not positive."""
    lists = [shape for shape in shapes.table.values() if isinstance(shape, Seq)] if isinstance(shapes, Dict) else []
    return any(isinstance(n := constant(size), int) and n <= 0 for shape in lists for size in shape.content.values)
