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
    Condition,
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
    join_options,
    options,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.described import PACKAGES, alias, each, handles, passes_through
from modellint.interpreter.objects import Opaque, python_or
from modellint.interpreter.python.documents import Contents, File

if TYPE_CHECKING:
    from modellint.tools.onnx.twins import ReusedTwin

PACKAGES.update(("onnxsim", "onnxslim", "onnxoptimizer"))
alias(r"onnxsim\.onnx_simplifier\.simplify", "onnxsim.simplify")
_MUTATORS = frozenset({"append", "extend", "insert", "remove", "pop", "add", "ClearField", "CopyFrom", "Clear"})
_LAST_FROZEN = "the last ONNX model that was saved with frozen shapes"
_READ, _WRITE = External("modellint.file.read"), External("modellint.file.write")


class Freeze(NamedTuple):
    """onnxsim's `overwrite_input_shapes`."""

    where: Where
    inputs: frozenset[str] | None
    """The inputs that it covers, or None when that is not known."""


class OnnxModel(Value):
    """A model, or its bytes. `where` is the call that made or loaded it."""

    __slots__ = ("freeze", "inputs", "source", "twins", "where")

    def __init__(self, where: Where) -> None:
        self.where = where
        self.inputs: dict[str, tuple[str, ...]] | None = None
        """The symbolic dimensions of each input before any freeze, or None when they are not known."""
        self.freeze: Freeze | None = None
        self.twins: tuple[ReusedTwin, ...] = ()
        self.source: Value | None = None
        """The module that it was exported from."""

    def copy(self) -> OnnxModel:
        model = OnnxModel(self.where)
        model.inputs, model.freeze, model.twins, model.source = self.inputs, self.freeze, self.twins, self.source
        return model

    def forget(self, vm: Machine) -> None:
        for field, value in (("inputs", None), ("freeze", None), ("twins", ())):
            vm.heap.set_field(vm.heap.origin, self, field, value)

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "SerializeToString":
            return Bound(External("modellint.onnx.copy"), self)
        return _Part(self) if name == "graph" else Plain()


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


class _File(File):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("read", "getvalue", "write"):
            return Bound(_WRITE if name == "write" else _READ, self)
        return super().attribute(vm, name, node)


def _opener(name: str) -> None:
    handles(name)(lambda vm, call: _File(name, call, vm.where(call.node)))


_opener("builtins.open")
_opener("io.BytesIO")


def _path_of(file: Value) -> Value:
    return file.made_by.arg(0, "file") if isinstance(file, Opaque) and file.name == "builtins.open" else file


def _was_written(vm: Machine, file: Value) -> bool:
    return any(_place(path) in vm.heap.notes for path, _ in options(_path_of(file)))


def _place(path: Value) -> Hashable:
    text = constant(path)
    return ("onnx", posixpath.normpath(text) if isinstance(text, str) else path)


def write(vm: Machine, path: Value | None, model: Value) -> None:
    if path is None or path is UNKNOWN or path is NONE:
        return
    if isinstance(path := _path_of(path), OneOf):
        for one, _ in path.feasible(vm):
            write(vm, one, model)
        return
    vm.heap.write(vm.heap.origin, vm.heap.notes, _place(path), model.copy() if isinstance(model, OnnxModel) else model)
    if isinstance(model, OnnxModel) and model.freeze is not None and not isinstance(path, Const):
        vm.heap.write(vm.heap.origin, vm.heap.notes, _LAST_FROZEN, model.copy())
    if type(path) is Plain:
        path.set_attribute(vm, "read_bytes", Bound(_READ, path), vm.frame.call or ast.Pass())


def read(vm: Machine, source: Value, node: ast.AST) -> Value:
    """The model that this is or names. Of a file that was not seen being written, nothing is known."""
    if isinstance(source := _path_of(source), OneOf):
        return source.each(vm, lambda one: read(vm, one, node))
    found = source if isinstance(source, OnnxModel) else vm.heap.notes.get(_place(source))
    if isinstance(found, OneOf):
        return read(vm, found, node)
    return found.copy() if isinstance(found, OnnxModel) else OnnxModel(vm.where(node))


@handles(_READ.name, "builtins.str.read_bytes", "pathlib.Path.read_bytes")
def _read_file(vm: Machine, call: Call) -> Value:
    file = call.arg(0)
    if _was_written(vm, file):
        return read(vm, file, call.node)
    frozen = vm.heap.notes.get(_LAST_FROZEN)
    if frozen is None or isinstance(_path_of(file), Const):
        return Contents(_path_of(file))
    # A path that went through a branch is no longer recognisable.
    guess = Condition(vm.where(call.node), Plain(bool), True, "the file that is read is the simplified one")
    return join_options([(frozen, (guess,)), (Plain(), ())])


@handles(_WRITE.name, "builtins.str.write_bytes", "pathlib.Path.write_bytes")
def _write_file(vm: Machine, call: Call) -> Value:
    if isinstance(call.arg(1), OnnxModel) or _was_written(vm, call.arg(0)):
        write(vm, call.arg(0), call.arg(1))
    return Plain(int)


@handles(*each("onnx", "load load_model load_from_string load_model_from_string"), "modellint.onnx.copy")
def _load(vm: Machine, call: Call) -> Value:
    source = call.arg(0, "f", "s")
    model = read(vm, source, call.node)
    if type(source) is Plain and not _was_written(vm, source):
        write(vm, source, model)  # So that a second read is seen to be of this file.
    return model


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
