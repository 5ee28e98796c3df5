"""Run an operator's shape rule on abstract values, and put what it finds on the result."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from modellint.interpreter import (
    NONE,
    Call,
    Const,
    External,
    Instance,
    Machine,
    OneOf,
    Plain,
    Seq,
    Slice,
    Value,
    tuple_of,
)
from modellint.interpreter.objects import Opaque
from modellint.models.measures import DEVICE, Array, Device, Numpy, measured, value_of
from modellint.models.sizing import facts_of, keep
from modellint.models.tensors import Kind, Origin, Tensor, mode_of, tensors_in
from modellint.shapes import OPAQUE, UNKNOWN, Context, Expr, Meta, Mismatch, Unknowable
from modellint.shapes.dtypes import FLOATS
from modellint.shapes.operators import RULES
from modellint.shapes.scalars import Real, is_scalar
from modellint.shapes.table import Rule

UNFIT = (Unknowable, TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
"""A rule is written for arguments that fit. These mean that it was given others, or ones that are not known."""
DEFAULT_DTYPE = "default dtype"
"""A key of the heap's notes."""
AUTOCAST = "autocast"
_DEEPEST = 4
_METHODS = {
    "Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod", "Pow": "pow",
    "MatMult": "matmul", "BitAnd": "and", "BitOr": "or", "BitXor": "xor", "LShift": "lshift", "RShift": "rshift",
    "USub": "neg", "UAdd": "pos", "Invert": "invert", "Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt",
    "GtE": "ge",
}  # fmt: skip
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_PYTHON_TYPES = {"builtins.float": "float64", "builtins.int": "int64", "builtins.bool": "bool"}


def argument(vm: Machine, value: Value, depth: int = _DEEPEST) -> Any:
    """A value as a rule takes it."""
    if isinstance(value, Const):
        return value.value
    if isinstance(value, Tensor):
        if value.kind is Kind.TENSOR:
            return value.meta
        if value.kind is Kind.SHAPE:
            return value.meta.sizes if value.meta.ranked else OPAQUE
        if isinstance(value.value, (int, float, str, Expr, list)) or value.kind is Kind.PARTS:
            return OPAQUE if value.value is None else value.value
        if isinstance(value.value, Real):
            return math.nan
        return value.meta.size(0) if value.kind is Kind.SIZE and value.value is None and not value.role else OPAQUE
    if isinstance(value, Instance) and isinstance(value.payload, Seq):
        value = value.payload
    if depth and isinstance(value, Seq) and value.content.exact:
        items = [argument(vm, item, depth - 1) for item in value.content.values]
        return tuple(items) if value.kind == "tuple" else items
    if isinstance(value, Slice):
        return slice(*[_bound(vm, part) for part in value.parts])
    if isinstance(value, OneOf):
        return _common([argument(vm, option, depth) for option, _ in value.feasible(vm)])
    if isinstance(value, Device) or (isinstance(value, Opaque) and value.name == "torch.device"):
        return DEVICE
    if isinstance(value, External) and value.name.endswith("Tensor"):
        return value.name
    if (known := value_of(value)) is not None:
        return math.nan if isinstance(known, Real) else known
    if isinstance(value, Array):
        return value.meta
    if isinstance(value, Numpy) and value.is_number:
        return math.nan if value.meta.dtype in FLOATS else UNKNOWN if value.meta.dtype == "int64" else OPAQUE
    if isinstance(value, Plain):
        return math.nan if value.type is float else OPAQUE
    return _PYTHON_TYPES.get(value.name, OPAQUE) if isinstance(value, External) else OPAQUE


def _bound(vm: Machine, part: Value) -> Any:
    if isinstance(part, Tensor) and part.kind is Kind.TENSOR and part.origin in (Origin.CONSTANT, Origin.SHAPE):
        return UNKNOWN  # The tool knows its value, so no data decides the size.
    bound = argument(vm, part)
    return UNKNOWN if bound is OPAQUE and type(part) is Plain else bound


def _common(arguments: list[Any]) -> Any:
    if len(arguments) == 1:
        return arguments[0]
    if all(isinstance(one, Meta) for one in arguments):
        return reduce(Meta.join, arguments)
    is_device = all(isinstance(one, str) and one.startswith(("cpu", "cuda", "mps", DEVICE)) for one in arguments)
    return DEVICE if is_device else OPAQUE


def run_rule(vm: Machine, name: str, rule: Rule, call: Call, layer: Instance | None = None) -> Any:
    """What the rule gives, or OPAQUE. The mode hears of its questions, and of a mismatch."""
    if call.rest is not None or call.more or vm.is_approximate:
        return OPAQUE
    mode, facts, node = mode_of(vm), facts_of(vm), call.node
    default = vm.heap.notes.get(DEFAULT_DTYPE)
    ctx = Context(facts, "float32" if default is None else _dtype(default), vm.where(node))
    args = [argument(vm, value) for value in call.args]
    keywords = {keyword: argument(vm, value) for keyword, value in call.kwargs.items()}
    try:
        outcome = rule(ctx, *args, **keywords)
    except Mismatch as mismatch:
        mode.mismatch(vm, mismatch, node, list(tensors_in(call.values())), name, layer)
        return OPAQUE
    except UNFIT:
        outcome = OPAQUE
    for question in ctx.questions:
        mode.asked(vm, question, node, name)
    for doubt in ctx.doubts:
        mode.mismatch(vm, doubt, node, list(tensors_in(call.values())), name, layer)
    for given, assumed in ctx.assumed:
        for tensor in tensors_in(call.values()):
            if tensor.meta is given:
                tensor.refine(vm, ctx.facts.resolve(assumed))
    if ctx.facts is not facts or ctx.made_symbols:  # The write also keeps a summary from giving one symbol twice.
        keep(vm, ctx.facts)
    return outcome


def _dtype(value: Value) -> str | None:
    dtype = value_of(value)
    return dtype if isinstance(dtype, str) else None


def shaped(vm: Machine, name: str, call: Call, result: Value) -> Value:
    """The result of a function or method, with the shape that its rule gives. With no rule that stays unknown."""
    if not isinstance(result, Tensor) or result.where.node is not call.node or result.kind not in _RULED:
        return result
    receiver = call.get(0)
    if name.startswith("paddle."):
        result.framework = "paddle"
    elif name.startswith("torch.Tensor.") and isinstance(receiver, Tensor):
        if receiver.kind is not Kind.TENSOR:
            return result
        name = f"{receiver.framework or 'torch'}{name.removeprefix('torch')}"
    rule = RULES.get(name)
    if rule is None or result is receiver:
        return result
    filled = fill(vm, result, run_rule(vm, name, rule, call))
    if isinstance(receiver, Tensor) and name.rpartition(".")[2] in _RESHAPE_IN_PLACE:
        receiver.change(vm, result.meta)
    if name.startswith("paddle.") and result.kind is Kind.PARTS and result.value and not vm.symbolic_run:
        return Seq(vm, "list", result.iterate(vm, call.node, "unpack"), call.node)  # Code may change it in place.
    return filled


_RULED = (Kind.TENSOR, Kind.PARTS)
_RESHAPE_IN_PLACE = frozenset(
    {"squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_", "resize_", "resize_as_", "set_"}
    | {"as_strided_", "reshape_", "flatten_"}
)


def operated(vm: Machine, operator: str, left: Value, right: Value | None, result: Tensor, node: ast.AST) -> Value:
    """Python's operator, where at least one side is a tensor."""
    method, operands = _METHODS[operator], [left] if right is None else [left, right]
    operands = [_untyped(one, operands) if type(one) is Plain and one.type is None else one for one in operands]
    if not (isinstance(left, Tensor) and left.kind is Kind.TENSOR):
        method, operands = _MIRRORED.get(method, f"r{method}"), operands[::-1]
    elif isinstance(node, ast.AugAssign) and f"{left.framework or 'torch'}.Tensor.__i{method}__" in RULES:
        method = f"i{method}"
    return shaped(vm, f"torch.Tensor.__{method}__", Call(operands, {}, node), result)


def _untyped(operand: Plain, operands: list[Value]) -> Plain:
    """One that is worked out is a number. Whether it is whole matters only beside a tensor that has no floats."""
    dtypes = {tensor.meta.dtype for tensor in tensors_in(operands)}
    return Plain(float if operand.formula is not None and dtypes <= {None, *FLOATS} else None)


def fill(vm: Machine, result: Tensor, outcome: object) -> Value:
    """Give a new tensor what a rule returned."""
    if isinstance(outcome, Meta):
        if outcome.is_sound:
            result.kind, result.meta = Kind.TENSOR, _autocast(vm, outcome)
    elif isinstance(outcome, (tuple, list)):
        metas = metas_in(outcome)
        if metas and all(meta.is_sound for meta in metas):
            result.kind, result.meta = Kind.PARTS, reduce(Meta.join, metas).blurred()
            result.value = None if AUTOCAST in vm.scopes else outcome
        elif not metas and outcome and all(map(is_scalar, outcome)):
            return tuple_of(vm, *[measured(vm, result, Kind.SIZE, size, result.where.node) for size in outcome])
    elif is_scalar(outcome):
        return measured(vm, result, Kind.SIZE, outcome, result.where.node)
    return result


def metas_in(outcome: Sequence[object]) -> list[Meta]:
    nested = [metas_in(part) if isinstance(part, (tuple, list)) else [part] for part in outcome]
    return [meta for part in nested for meta in part if isinstance(meta, Meta)]


def _autocast(vm: Machine, meta: Meta) -> Meta:
    return meta.to(None) if vm.scopes and meta.dtype in FLOATS and AUTOCAST in vm.scopes else meta


def part_of(vm: Machine, parts: Tensor, part: object, node: ast.AST) -> Value:
    """One of the things in a tuple that a rule returned."""
    if part is None:
        return NONE
    result = parts.derive(vm.where(node), Kind.PARTS if isinstance(part, (tuple, list)) else Kind.TENSOR)
    return fill(vm, result, part)
