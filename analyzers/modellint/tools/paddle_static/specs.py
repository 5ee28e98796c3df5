"""`InputSpec`, and the example inputs that a list of them stands for."""

import ast
from typing import Literal

from modellint.interpreter import FALSE, NONE, Call, Dict, Items, Machine, Plain, Seq, Value, Where, constant, options
from modellint.interpreter.described import alias, handles
from modellint.models.events import ScriptFact
from modellint.models.operations import argument
from modellint.models.tensors import Origin, Tensor
from modellint.shapes import ANY_TENSOR, UNKNOWN, Meta, Symbol, is_known
from modellint.shapes.operators.common import as_dtype, as_size
from modellint.tools.paddle_static.sizes import FLOAT

alias(r"paddle\.(?:static\.input|jit|jit\.api)\.InputSpec", "paddle.static.InputSpec")


class BadSpec(ScriptFact):
    problem: Literal["not a list", "not a dict", "too few", "too many", "other methods", "no self"]
    name: str = ""
    """The parameter or method concerned."""
    definition: Where | None = None


class InputSpec(Plain):
    __slots__ = ("meta", "where")

    def __init__(self, meta: Meta, where: Where) -> None:
        super().__init__()
        self.meta = meta
        self.where = where

    def truth(self, vm: Machine, node: ast.AST) -> bool | None:
        return True

    def is_none(self, vm: Machine, node: ast.AST) -> Value:
        return FALSE


@handles("paddle.static.InputSpec")
def _input_spec(vm: Machine, call: Call) -> Value:
    """Of `[None, 3] if args.shape is None else args.shape`, the shape that is written out, under its condition."""
    ways = [(_meta(shape), held) for shape, held in options(call.arg(0, "shape"))]
    meta, held = max(ways, key=lambda way: sum(isinstance(size, Symbol) and is_known(size) for size in way[0].sizes))
    dtype = as_dtype(argument(vm, call.get(1, "dtype") or NONE), FLOAT)
    return InputSpec(meta.to(dtype), Where(vm.frame, call.node, vm.conditions + held))


def _meta(shape: Value) -> Meta:
    """Each axis that is left open is a symbol."""
    if not isinstance(shape, Seq) or not shape.content.exact:
        return ANY_TENSOR
    sizes = [constant(size, UNKNOWN) for size in shape.content.values]
    names = ["batch", *[f"axis{axis}" for axis in range(1, len(sizes))]]
    return Meta([Symbol(name) if size in (None, -1) else as_size(size) for name, size in zip(names, sizes)])


def given(spec: Value | None) -> Value | None:
    return None if spec is NONE else spec


def example_for(vm: Machine, spec: Value | None, node: ast.AST) -> Call | None:
    """The call that a spec describes. Its tensors have the role `spec` and sit where their spec was written."""
    if not isinstance(spec, Seq) or not spec.content.exact:
        return None
    return Call([_argument(vm, item, {}) for item in spec.content.values], {}, node)


def _argument(vm: Machine, item: Value, done: dict[int, Value]) -> Value:
    if isinstance(item, InputSpec):
        tensor = Tensor(item.where, Origin.INPUT)
        tensor.meta, tensor.role, tensor.framework = item.meta, "spec", "paddle"
        return tensor
    if id(item) not in done:
        done[id(item)] = item  # A container may hold itself.
        if isinstance(item, Seq):
            parts = tuple(_argument(vm, part, done) for part in item.content.values)
            done[id(item)] = Seq(vm, item.kind, Items(parts, item.content.exact))
        elif isinstance(item, Dict):
            done[id(item)] = Dict(vm, {key: _argument(vm, part, done) for key, part in item.table.items()})
    return done[id(item)]
