"""Subscripts of tensors, tuples, lists, dicts and text."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.interpreter import Const
from modellint.syntax.nodes import dotted
from modellint.tools.torchscript.compiler.operators import operate
from modellint.tools.torchscript.compiler.terms import Term, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    INT,
    NONE,
    SLICE,
    STR,
    TENSOR,
    Type,
    accepts,
    element,
    optional,
    present,
)

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body


def item_of(body: Body, node: ast.Subscript, container: Type) -> Type:
    if container == TENSOR:
        return _of_tensor(body, node)
    if isinstance(node.slice, ast.Slice):
        bounds = slice_bounds(body, node.slice)
        if container.kind == "tuple" and all(isinstance(bound, Const) for bound in bounds):
            return Type("tuple", container.items[slice(*(bound.value for bound in bounds if isinstance(bound, Const)))])
        return container if container.kind in ("list", "str") else ANY
    key = body.evaluate(node.slice)
    if container.kind == "tuple" and isinstance(key, Const) and isinstance(key.value, int):
        return container.items[key.value] if -len(container.items) <= key.value < len(container.items) else ANY
    if container.kind == "tuple":
        return element(container) if type_of(key) in (INT, ANY) else ANY
    if container == ANY:
        return ANY
    return operate(body, node, "getitem", [(container, node.value), (type_of(key), node.slice)])


def slice_bounds(body: Body, node: ast.Slice) -> list[Term]:
    bounds: list[Term] = []
    for part in (node.lower, node.upper, node.step):
        bounds.append(Const(None) if part is None else body.evaluate(part))
        if part is not None and not accepts(optional(INT), given := type_of(bounds[-1])):
            body.reject("index-type", part, body.stored_at(part), given=str(given))
    return bounds


def _of_tensor(body: Body, node: ast.Subscript) -> Type:
    is_after_ellipsis = False
    for part in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
        if (isinstance(part, ast.Constant) and part.value is ...) or dotted(part) == "Ellipsis":  # As torch parses it.
            is_after_ellipsis = True
            continue
        given = type_of(body.evaluate(part))
        if given == STR:
            body.reject("tensor-as-container", node, name=body.vm.where(node.value).text, use="takes no text as a key")
            return ANY
        if present(given) == TENSOR or given.kind == "list":
            if is_after_ellipsis:
                body.reject("index-after-ellipsis", part)
        elif given == optional(INT):
            body.reject("maybe-none", part, body.stored_at(part))
        elif given not in (INT, NONE, SLICE, ANY):
            body.reject("index-type", part, body.stored_at(part), given=str(given))
    return TENSOR
