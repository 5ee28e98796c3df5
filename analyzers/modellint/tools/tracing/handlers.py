"""A tracer raises ordinary exceptions inside `forward`, so the model's own `except` can catch them."""

import ast

from modellint.interpreter import Frame, Where


def handler_of(raised: tuple[str, ...], where: Where, outside: Frame) -> Where | None:
    """What swallows an exception of these classes, short of the frame that calls the tracer."""
    names = {*raised, "Exception", "BaseException"}
    for site in (where, *where.callers()):
        if site.frame is outside:
            break
        inner = site.node
        for outer in site.enclosing():
            if isinstance(outer, (ast.FunctionDef, ast.Lambda)):
                break
            if isinstance(outer, (ast.Try, ast.With)) and inner in outer.body and (found := _catching(outer, names)):
                return None if any(isinstance(node, ast.Raise) for node in ast.walk(found)) else site.at(found)
            inner = outer
    return None


def _catching(block: ast.Try | ast.With, names: set[str]) -> ast.AST | None:
    if isinstance(block, ast.Try):
        return next((one for one in block.handlers if one.type is None or _mentions([one.type], names)), None)
    calls = [item.context_expr for item in block.items if isinstance(item.context_expr, ast.Call)]
    return next((call for call in calls if _mentions([call.func], {"suppress"}) and _mentions(call.args, names)), None)


def _mentions(nodes: list[ast.expr], names: set[str]) -> bool:
    return any(getattr(part, "id", getattr(part, "attr", "")) in names for node in nodes for part in ast.walk(node))
