"""The shape and dtype that a jaxtyping annotation gives a parameter, as in `Float[Tensor, "batch 3 height width"]`."""

import ast
from collections.abc import Iterator

from modellint.interpreter import Where
from modellint.shapes import UNKNOWN, Expr, Meta, Size, Source, Symbol
from modellint.shapes.dtypes import DTYPES
from modellint.shapes.scalars import calculate
from modellint.syntax.nodes import dotted

Symbols = dict[str, Symbol]
"""The axes of one signature, by name."""


def annotated_meta(where: Where, annotation: ast.expr | None, symbols: Symbols) -> Meta | None:
    """It may stand in an `Optional` or a union."""
    for node in _alternatives(annotation):
        match node:
            case ast.Subscript(value=kind, slice=ast.Tuple(elts=[array, ast.Constant(value=str(axes))])):
                package, _, name = where.piece.source.index.origin(dotted(kind)).rpartition(".")
                if package == "jaxtyping" and dotted(array).endswith("Tensor"):
                    return _meta(axes.split(), name.lower() if name.lower() in DTYPES else None, symbols)
    return None


def _alternatives(node: ast.expr | None) -> Iterator[ast.expr]:
    if isinstance(node, ast.BinOp):
        yield from (*_alternatives(node.left), *_alternatives(node.right))
    elif isinstance(node, ast.Subscript) and dotted(node.value).endswith("Optional"):
        yield node.slice
    elif node is not None:
        yield node


def _meta(axes: list[str], dtype: str | None, symbols: Symbols) -> Meta:
    """Of the axes around a `*batch` or `...`, those after it are kept."""
    variadic = [number for number, axis in enumerate(axes) if axis == "..." or axis.lstrip("#_").startswith("*")]
    sizes = [_axis(axis, symbols) for axis in axes[variadic[-1] + 1 if variadic else 0 :]]
    return Meta(sizes, dtype, None, UNKNOWN if variadic else None)


def _axis(text: str, symbols: Symbols) -> Size:
    """`#n` may also be 1, and `_n` is not checked. In `rows=4` the name is only a comment."""
    if text.startswith(("#", "_")):
        return UNKNOWN
    try:
        return _size(ast.parse(text.rpartition("=")[2], mode="eval").body, symbols)
    except (SyntaxError, ValueError, RecursionError):
        return UNKNOWN


def _size(node: ast.expr, symbols: Symbols) -> Size:
    if isinstance(node, ast.Name):
        return symbols.setdefault(node.id, Symbol(node.id, Source.INPUT))
    if isinstance(node, ast.BinOp):
        size = calculate(type(node.op).__name__, _size(node.left, symbols), _size(node.right, symbols))
        return size if isinstance(size, (int, Expr)) else UNKNOWN
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else UNKNOWN
