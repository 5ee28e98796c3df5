"""Names a helper for what its code does."""

import ast
from collections.abc import Iterable, Sequence

from modellint.lint.queries import walk
from modellint.syntax.nodes import callee_name

_ASPECTS = {
    "shape": "shape", "size": "shape", "ndim": "rank", "dim": "rank", "ndimension": "rank", "dtype": "dtype",
    "device": "device", "isinstance": "type", "is_tensor": "type", "is_complex": "dtype", "is_floating_point": "dtype",
}  # fmt: skip
_SAY_LITTLE = frozenset(
    """size dim len int float list tuple array range isinstance contiguous zip enumerate slice clone apply ceil floor
    min max dict""".split()  # noqa: SIM905
)
_MOVE_AXES = frozenset({"reshape", "permute", "transpose", "flatten", "rearrange"})
_VERBS = {"to": "convert", "type": "convert", "cat": "concatenate", "view": "reshape"}
_MAKERS = frozenset({"tensor", "zeros", "ones", "empty", "full", "arange"})
_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "scale", ast.Div: "divide", ast.MatMult: "multiply"}


def of_statement(statement: ast.AST, subject: str) -> str:
    """`subject` is the variable that it gives, or else the first tensor that it takes."""
    if _only_checks(statement):
        return _joined(
            "check", subject, _aspect(getattr(statement, "test", None) or getattr(statement, "iter", statement))
        )
    if isinstance(statement, ast.If):
        return _choice(_action(statement.body), _action(statement.orelse), subject, _aspect(statement.test))
    is_formula = isinstance(getattr(statement, "value", None), ast.BinOp)
    action = "" if is_formula else _action([statement])
    is_said_twice = subject and (action.rstrip("e") in subject or action.endswith(f"_{subject}"))
    return _joined("compute" if is_said_twice or not action else action, subject)


def of_expression(node: ast.expr, subject: str) -> str:
    if isinstance(node, ast.IfExp):
        return _choice(_action([node.body]), _action([node.orelse]), subject, _aspect(node.test))
    if not (name := callee_name(node).strip("_")):
        return _joined(_action([node]) or "pick", subject)
    return _joined("to" if name in ("int", "float") else "make" if name in _MAKERS else "", name)


def _only_checks(statement: ast.AST) -> bool:
    if isinstance(statement, ast.For):
        return all(map(_only_checks, statement.body))
    if isinstance(statement, ast.If):
        return not statement.orelse and (
            isinstance(statement.body[-1], ast.Raise) or all(map(_only_checks, statement.body))
        )
    return isinstance(statement, ast.Assert)


def _choice(one: str, other: str, subject: str, aspect: str) -> str:
    if one and other and one != other:
        return _joined(one, "or", other)
    if one != other:
        return _joined(one or other, "if_needed")
    return _joined(one or "choose", subject, aspect and f"by_{aspect}")


def _action(block: Sequence[ast.AST]) -> str:
    """The outermost operation of the last statement that has one. Moving axes counts only if nothing else is called."""
    calls = [name for node in walk(block[::-1]) if (name := _verb(node))]
    for node in walk(block[::-1]):
        if name := _verb(node):
            return next((one for one in calls if one not in _MOVE_AXES), name)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            return "write_into"
        if isinstance(node, ast.Subscript) and not _aspect(node.value) and not _has_call([node]):
            if isinstance(node.slice, ast.Constant) and node.slice.value is None:
                return "unsqueeze"
            return "crop" if any(isinstance(part, ast.Slice) for part in ast.walk(node.slice)) else "index"
        if isinstance(node, (ast.BinOp, ast.AugAssign)) and type(node.op) in _OPERATORS and not _has_call([node]):
            return _OPERATORS[type(node.op)]
    return ""


def _verb(node: ast.AST) -> str:
    name = callee_name(node).strip("_").lower()
    if not name or name in _SAY_LITTLE or name.endswith("error"):
        return ""
    is_helper = callee_name(node).startswith("_")  # Perhaps one of these, whose name is a phrase already.
    return name.partition("_")[0] if is_helper else _VERBS.get(name, name)


def _has_call(nodes: Iterable[ast.AST]) -> bool:
    return any(map(_verb, walk(nodes)))


def _aspect(test: ast.AST) -> str:
    """What of a tensor it asks about."""
    words = (getattr(node, "attr", "") or callee_name(node) for node in walk([test]))
    return next((_ASPECTS[word] for word in words if word in _ASPECTS), "")


def _joined(*words: str) -> str:
    return "_" + "_".join(dict.fromkeys(filter(None, words))).lower()
