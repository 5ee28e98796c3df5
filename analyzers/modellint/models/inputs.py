"""The arguments that a root is called with: the examples in sight, or else what its signature suggests."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from modellint.interpreter import (
    ANY,
    TAINTED,
    Bound,
    Call,
    Const,
    Dict,
    Function,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    Where,
)  # fmt: skip
from modellint.models.annotations import Symbols, annotated_meta
from modellint.models.tensors import Origin, Tensor, meta_of
from modellint.shapes import Meta, Size

_SCALARS: dict[str, type] = {"int": int, "float": float, "bool": bool, "str": str}
_WORD = re.compile(r"\w+")


class Parameter(NamedTuple):
    name: str
    where: Where
    position: int | None
    """None for a keyword-only one."""
    default: Value | None
    annotation: list[str]
    """The words in it."""
    meta: Meta | None = None
    """What its annotation says of its shape."""


def unwrapped(callee: Value) -> Function | None:
    """The function whose signature a tool sees."""
    function = callee.function if isinstance(callee, Bound) else callee
    for _ in range(8):
        if isinstance(function, Function) and isinstance(inner := function.attrs.get("__wrapped__"), (Function, Bound)):
            function = inner.function if isinstance(inner, Bound) else inner
    return function if isinstance(function, Function) else None


def parameters(vm: Machine, callee: Value) -> list[Parameter]:
    """The named parameters, without `self`."""
    function = unwrapped(callee)
    if function is None:
        return []
    arguments, defaults = function.node.args, function.defaults(vm)
    positional = [*arguments.posonlyargs, *arguments.args]
    is_method = isinstance(callee, Bound) or (function is not callee and function.owner is not None)
    positional = positional[is_method:]
    symbols: Symbols = {}

    def describe(node: ast.arg, position: int | None) -> Parameter:
        words = _WORD.findall(function.where.piece.text_of(node.annotation)) if node.annotation else []
        meta = annotated_meta(function.where, node.annotation, symbols)
        return Parameter(node.arg, function.where.at(node), position, defaults.get(node.arg), words, meta)

    return [describe(n, i) for i, n in enumerate(positional)] + [describe(n, None) for n in arguments.kwonlyargs]


def input_tensor(where: Where, name: str, like: Tensor | None = None) -> Tensor:
    tensor = Tensor(where, Origin.INPUT)
    tensor.traced, tensor.source = True, (where, f"`{name}` is an input")
    if like is not None:
        tensor.meta, tensor.framework = meta_of(like).settled(), like.framework
        tensor.operands = (like,)
    return tensor


def as_input(vm: Machine, value: Value, where: Where, name: str, depth: int = 3) -> Value:
    """An example as a tool sees it: the same structure, with every tensor traced."""
    if isinstance(value, Tensor):
        return input_tensor(where, name, value)
    if depth and isinstance(value, Seq):
        items = tuple(as_input(vm, item, where, name, depth - 1) for item in value.content.values)
        return Seq(vm, value.kind, Items(items, value.content.exact))
    if depth and isinstance(value, Dict):
        return Dict(vm, {key: as_input(vm, item, where, name, depth - 1) for key, item in value.table.items()})
    return value


def guess(vm: Machine, parameter: Parameter) -> Value:
    """A value for a parameter that no example gives."""
    words = [word.lower() for word in parameter.annotation]
    if parameter.default is not None and (parameter.position != 0 or not isinstance(parameter.default, Const)):
        return parameter.default
    tensor = input_tensor(parameter.where, parameter.name)
    if parameter.meta is not None:
        tensor.meta = parameter.meta
        return tensor
    if not words:
        return tensor if parameter.position == 0 else TAINTED
    words = [word for word in words if word not in ("torch", "paddle", "typing", "optional", "none", "union")] or [""]
    holds_tensors = any(word.endswith("tensor") for word in words)
    if words[0] in ("list", "tuple", "sequence"):
        return Seq(vm, "list" if words[0] == "list" else "tuple", Items((tensor if holds_tensors else Plain(),), False))
    if words[0] in ("dict", "mapping", "ordereddict"):
        return Dict(vm, {ANY: tensor if holds_tensors else TAINTED})
    if holds_tensors:
        return tensor
    return Plain(_SCALARS[words[0]], parameter.name) if words[0] in _SCALARS else TAINTED


def given(example: Call | None, parameter: Parameter) -> Value | None:
    return None if example is None else example.get(parameter.position, parameter.name)


def root_call(vm: Machine, callee: Value, examples: list[Call], where: Where) -> Call:
    """The call that a tool makes when it runs a model on real inputs."""
    example = examples[0] if examples else None
    named = parameters(vm, callee)
    call = Call([], {}, where.node)
    for parameter in named:
        value = given(example, parameter)
        if isinstance(value, (Tensor, Seq, Dict, Const, Instance)):
            value = as_input(vm, value, parameter.where, parameter.name)
        else:
            value = guess(vm, parameter if value is None else parameter._replace(default=None))
        if parameter.position is None:
            call.kwargs[parameter.name] = value
        else:
            call.args.append(value)
    extra = example.args[len(call.args) :] if example else []
    call.args += [as_input(vm, value, where, "the input") for value in extra]
    if not call.args:
        function = unwrapped(callee)
        if function is None:
            call.args.append(input_tensor(where, "input"))
        elif function.node.args.vararg is not None:
            call.rest = input_tensor(function.where.at(function.node.args.vararg), function.node.args.vararg.arg)
    return call


def with_symbols(tensor: Tensor, symbols: Mapping[int, Size]) -> None:
    """Let these axes of a tool's input vary, as in `{0: Symbol("batch", low=2, example=4)}`. Call it before the run."""
    meta = tensor.meta
    if meta.ranked:
        sizes = [symbols.get(axis, symbols.get(axis - meta.ndim, size)) for axis, size in enumerate(meta.sizes)]
        tensor.meta = meta.new(sizes)


def varying_axes(examples: list[Call]) -> set[int]:
    """The axes, counted from either end, along which the example inputs differ."""
    axes: set[int] = set()
    for other in examples[1:]:
        for first, second in zip(examples[0].args, other.args):
            one, another = meta_of(first), meta_of(second)
            for axis, sizes in enumerate(zip(one.sizes, another.sizes)) if one.ranked and another.ranked else ():
                if all(isinstance(size, int) for size in sizes) and sizes[0] != sizes[1]:
                    axes |= {axis, axis - one.ndim}
    return axes
