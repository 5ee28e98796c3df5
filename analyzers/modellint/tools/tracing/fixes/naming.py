"""Names a helper for what its code does."""

import ast
from collections.abc import Iterable, Sequence

from modellint.lint.queries import walk
from modellint.syntax.nodes import callee_name

_ASPECTS = {"shape": "shape", "size": "shape", "ndim": "rank", "dim": "rank", "dtype": "dtype", "device": "device"}
_SAY_LITTLE = {"size", "dim", "len", "int", "float", "list", "tuple", "array", "range", "isinstance", "contiguous"}
_VERBS = {"to": "convert", "type": "convert", "cat": "concatenate", "view": "reshape"}
_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "scale", ast.Div: "divide", ast.MatMult: "multiply"}


def of_statement(statement: ast.AST, subject: str) -> str:
    """`subject` is the variable that it gives, or else the first tensor that it takes."""
    if not isinstance(statement, (ast.If, ast.Assert)):
        return _joined(_action([statement]) or "compute", subject)
    aspect = _aspect(statement.test)
    if isinstance(statement, ast.Assert) or (not statement.orelse and isinstance(statement.body[-1], ast.Raise)):
        return _joined("check", subject, aspect)
    return _choice(_action(statement.body), _action(statement.orelse), subject, aspect)


def of_expression(node: ast.expr, subject: str) -> str:
    if isinstance(node, ast.IfExp):
        return _choice(_action([node.body]), _action([node.orelse]), subject, _aspect(node.test))
    return _joined(callee_name(node).strip("_")) if callee_name(node) else _joined(_action([node]) or "pick", subject)


def _choice(one: str, other: str, subject: str, aspect: str) -> str:
    if one and other and one != other:
        return _joined(one, "or", other)
    if one != other:
        return _joined(one or other, "if_needed")
    return _joined(one or "choose", subject, aspect and f"by_{aspect}")


def _action(block: Sequence[ast.AST]) -> str:
    """The outermost operation of the last statement that has one."""
    for node in walk(block[::-1]):
        if (name := callee_name(node).strip("_").lower()) and name not in _SAY_LITTLE:
            is_helper = callee_name(node).startswith("_")  # Perhaps one of these, whose name is a phrase already.
            return name.partition("_")[0] if is_helper else _VERBS.get(name, name)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            return "write_into"
        if isinstance(node, ast.Subscript) and not _aspect(node.value):
            return "crop" if any(isinstance(part, ast.Slice) for part in ast.walk(node.slice)) else "index"
        if isinstance(node, (ast.BinOp, ast.AugAssign)) and type(node.op) in _OPERATORS and not _has_call([node]):
            return _OPERATORS[type(node.op)]
    return ""


def _has_call(nodes: Iterable[ast.AST]) -> bool:
    return any(callee_name(node) and callee_name(node) not in _SAY_LITTLE for node in walk(nodes))


def _aspect(test: ast.AST) -> str:
    """What of a tensor it asks about."""
    return next((_ASPECTS[name] for node in walk([test]) if (name := getattr(node, "attr", "")) in _ASPECTS), "")


def _joined(*words: str) -> str:
    return "_" + "_".join(dict.fromkeys(filter(None, words)))
