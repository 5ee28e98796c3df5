"""Turns an `assert`, or a test that guards a `raise`, into a call that a tracer records."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Const, Instance, Plain, Where
from modellint.lint import queries as common
from modellint.lint.attributes import self_attribute
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, require, text
from modellint.syntax.nodes import callee_name

_SYMBOLS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def assert_on_shape(where: Where, editor: Editor) -> Fix:
    test, holds, message, raised = parts_of(where)
    function = editor.name_for("torch._assert")
    lines = [f"{function}({part}, {message or quoted(part)})" for part in conjuncts(where, test, holds)]
    editor.replace(where.statement(), "\n".join(lines))
    return finish(editor, "_assert", raised)


def finish(editor: Editor, function: str, raised: str) -> Fix:
    """`raised` is the exception that the check had."""
    if (now := "AssertionError" if function == "_assert" else "RuntimeError") != raised:
        editor.changes(f"it raises {now}, not {raised}")
    return editor.safe(f"use `torch.{function}` ({SAME})")


def assert_on_values(where: Where, editor: Editor) -> Fix:
    test, holds, message, raised = parts_of(where)
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, holds = test.operand, not holds
    is_comparison = isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _SYMBOLS
    reduced = test.left if isinstance(test, ast.Compare) else test
    # Only a tensor will do, and the result of a hidden function may be a number.
    require(isinstance(reduced, ast.Call) and isinstance(reduced.func, ast.Attribute))
    require(callee_name(reduced) in (common.REDUCTIONS if is_comparison else ("all", "any")))
    require(all(callee_name(node) != "item" for node in ast.walk(test)))
    condition = bare(where, test) if holds else f"~{common.operand(where, test)}"
    call = f"{editor.name_for('torch._assert_async')}({condition}, {message or quoted(condition)})"
    editor.replace(where.statement(), call)
    return finish(editor, "_assert_async", raised)


def parts_of(where: Where, with_message: bool = True) -> tuple[ast.expr, bool, str, str]:
    """The test, the truth that it must have, the message, and the exception."""
    statement = where.statement()
    require(not common.is_elif(where.at(statement)))
    match statement:
        case ast.Assert(test=test, msg=message):
            return test, True, _message(where, message if with_message else None), "AssertionError"
        case ast.If(
            test=test, body=[ast.Raise(exc=ast.Call(func=kind, args=[] | [_] as given, keywords=[]))], orelse=[]
        ):
            return test, False, _message(where, given[0] if given and with_message else None), text(where, kind)
    raise NoFix


def _message(where: Where, node: ast.expr | None) -> str:
    """It will be built on every call, and once while tracing, where a traced value would read "Proxy(getitem_1)"."""
    if node is None:
        return ""
    for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
        is_text = isinstance(part, ast.Constant) and isinstance(part.value, str)
        require(is_text or (isinstance(part, ast.FormattedValue) and _is_setting(where, part.value)))
    return bare(where, node)


def _is_setting(where: Where, node: ast.expr) -> bool:
    """Whether it is a plain attribute of the model. A variable may be traced in another call."""
    owner, name = where.frame.receiver, self_attribute(node)
    return isinstance(owner, Instance) and isinstance(owner.attrs.get(name), (Const, Plain))


def quoted(condition: str) -> str:
    return '"expected {}"'.format(condition.replace("\\", "\\\\").replace('"', "'"))


def conjuncts(where: Where, test: ast.expr, holds: bool) -> list[str]:
    """Plain comparisons that together say that the test has this truth value. `and` and `not` would branch."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return conjuncts(where, test.operand, not holds)
        case ast.BoolOp(op=operator) if isinstance(operator, ast.And) == holds:
            return [part for value in test.values for part in conjuncts(where, value, holds)]
        case ast.Compare(
            ops=[ast.In() | ast.NotIn() as operator], comparators=[ast.Tuple() | ast.List() | ast.Set() as listed]
        ):
            require(0 < len(listed.elts) <= 3 and not any(isinstance(item, ast.Starred) for item in listed.elts))
            pairs = [(text(where, test.left), text(where, item)) for item in listed.elts]
            if isinstance(operator, ast.In) == holds:
                return [" | ".join(f"({left} == {right})" for left, right in pairs)]
            return [f"{left} != {right}" for left, right in pairs]
        case ast.Compare(ops=operators) if holds or len(operators) == 1:
            require(all(type(operator) in _SYMBOLS for operator in operators))
            sides = [text(where, side) for side in (test.left, *test.comparators)]
            symbols = [_SYMBOLS[type(operator)] for operator in operators]
            return [f"{a} {s if holds else _OPPOSITES[s]} {b}" for a, s, b in zip(sides, symbols, sides[1:])]
    raise NoFix
