"""Indexing and iterating what is no tensor but comes from one (shapes, parts, lists), and a tensor's rows."""

from __future__ import annotations

import ast

from modellint.interpreter import Items, Machine, Slice, Value
from modellint.models.measures import first_axis, shape_item, shape_items, value_of
from modellint.models.operations import part_of
from modellint.models.sizing import facts_of, keep
from modellint.models.tensors import Kind, Origin, Tensor, mode_of
from modellint.shapes import UNKNOWN, Meta, Source, Symbol
from modellint.shapes.dtypes import COMPLEX, FLOATS
from modellint.shapes.scalars import Real, Scalar

MOST_ROWS = 32
"""A loop over more rows or numbers than this is one of unknown length."""


def number_in(vm: Machine, tensor: Tensor, function: str, node: ast.AST) -> Scalar | None:
    """A number that is taken out of a tensor is a new symbol, if the tool cannot see the values."""
    if tensor.origin in (Origin.CONSTANT, Origin.UNKNOWN, Origin.SHAPE):
        return UNKNOWN if function == "int" else None
    is_truth = tensor.meta.dtype == "bool"
    low, high = (0, 1) if is_truth else (float("-inf"), float("inf"))
    symbol = Symbol("n", Source.DATA, low=low, high=high, origin=vm.where(node))
    keep(vm, facts_of(vm))  # A summary of this call must not give the same symbol again.
    is_float = function == "float" or (function != "int" and tensor.meta.dtype in FLOATS + COMPLEX)
    return Real(symbol.symbols, None, (symbol, 1)) if is_float else symbol


def item(vm: Machine, whole: Tensor, key: Value, node: ast.AST) -> Value:
    kind, parts = whole.kind, whole.value
    if kind is Kind.SHAPE:
        return shape_item(vm, whole, key, node)
    index = key.known() if isinstance(key, Slice) else value_of(key)
    if kind is Kind.PARTS and isinstance(parts, (tuple, list)):
        if isinstance(index, slice) or (isinstance(index, int) and -len(parts) <= index < len(parts)):
            return part_of(vm, whole, parts[index], node)
        if not isinstance(key, Slice) and all(isinstance(part, Meta) for part in parts) and len(set(parts)) == 1:
            return part_of(vm, whole, parts[0], node)
    return whole.derive(vm.where(node), kind) if isinstance(key, Slice) else _member(vm, whole, node)


def items(vm: Machine, whole: Tensor, node: ast.AST, how: str) -> Items:
    if whole.kind is Kind.SHAPE:
        return shape_items(vm, whole, node, how)
    if whole.kind is Kind.PARTS and isinstance(whole.value, (tuple, list)):
        return Items(tuple(part_of(vm, whole, part, node) for part in whole.value))
    if whole.kind not in (Kind.TENSOR, Kind.LIST) or not whole.meta.ranked:
        return Items((_member(vm, whole, node),), False)
    count = mode_of(vm).concrete(vm, first_axis(whole), node, "iteration")
    is_exact = isinstance(count, int) and count <= MOST_ROWS
    return Items(tuple(_member(vm, whole, node) for _ in range(count if is_exact else 1)), is_exact)


def _member(vm: Machine, whole: Tensor, node: ast.AST) -> Tensor:
    kind, meta = whole.kind, whole.meta
    is_nested = kind is Kind.LIST and meta.ranked and meta.ndim > 1
    kind = Kind.TENSOR if kind is Kind.PARTS else Kind.NUMBER if kind is Kind.LIST and not is_nested else kind
    result = whole.derive(vm.where(node), kind)
    if (whole.kind is Kind.TENSOR or is_nested) and meta.ranked:
        result.meta = meta.new(meta.sizes[1:])
    elif whole.kind is Kind.LIST:
        result.meta, result.value = Meta(()), number_in(vm, whole, "tolist", node)
    return result
