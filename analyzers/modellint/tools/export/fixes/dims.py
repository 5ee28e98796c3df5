"""Changes to a `Dim`, so that it promises no more than the code allows."""

import ast
import math

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import require, text
from modellint.lint.references import references
from modellint.syntax.nodes import callee_name
from modellint.tools.tracing.dynamic import SMALLEST, Dim


def _call_of(dim: Dim) -> tuple[Where, ast.Call]:
    where = dim.where
    if where is None or not isinstance(where.node, ast.Call) or callee_name(where.node) != "Dim":
        raise NoFix
    require(len(where.node.args) == 1 and all(keyword.arg for keyword in where.node.keywords))
    return where, where.node


def with_range(editor: Editor, dims: list[Dim], low: int, high: float) -> Fix:
    """`dims` are all those of one name."""
    for dim in dims:
        where, call = _call_of(dim)
        bounds = {keyword.arg: text(where, keyword.value) for keyword in call.keywords}
        bounds |= {"min": str(low)} if low > max(dim.low, SMALLEST) else {}
        bounds |= {"max": str(int(high))} if high < dim.high else {}
        keywords = [f"{name}={bounds[name]}" for name in ("min", "max") if name in bounds]
        editor.replace(where, f"{text(where, call.func)}({', '.join([text(where, call.args[0]), *keywords])})")
    limits = f"from {low} up" if high == math.inf else f"from {low} to {int(high)}"
    return editor.unsafe(f"declare `{dims[0].name}` {limits} (the program rejects other sizes)")


def as_hint(editor: Editor, dims: list[Dim]) -> Fix:
    """Nothing can be derived from a hint, so the `Dim` must be in no arithmetic."""
    for where, call in map(_call_of, dims):
        holder = common.parent(where)
        names = [name.id for target in common.targets_of(holder) for name in common.bound_by(target)] if holder else []
        uses = [where, *(use for name in names for use in references(where, name))]
        if function := where.frame.function:
            uses = [use for use in uses if use.piece is where.piece and common.is_within(use.node, function.node)]
        require(not any(isinstance(common.parent(use), (ast.BinOp, ast.Attribute)) for use in uses))
        editor.replace(where, f"{text(where, call.func)}.DYNAMIC")
    return editor.unsafe("use `Dim.DYNAMIC` (the program rejects the sizes for which the code would differ)")


def as_other(editor: Editor, dim: Dim, other: Dim) -> Fix:
    """`Dim`s of one name are one size."""
    (where, _), (model, call) = _call_of(dim), _call_of(other)
    require(model.path == where.path and (dim.scale, dim.offset) == (other.scale, other.offset))
    require(all(isinstance(node, ast.Constant) for node in (*call.args, *(one.value for one in call.keywords))))
    editor.replace(where, text(model, call))
    return editor.unsafe(f"call both sizes `{other.name}` (the program then takes them only when they are equal)")
