"""Lets `torch.jit.trace` record the operations of an `autograd.Function` in place of a call into Python."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Where
from modellint.interpreter.where import span
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix, as_operand, one_line
from modellint.lint.queries import SAME, require
from modellint.syntax.nodes import dotted


def plain_while_tracing(where: Where, editor: Editor, cls: Class) -> Fix:
    """`where` is the call of `apply`. A function with its own `symbolic` needs that call for ONNX."""
    call, members = where.node, cls.piece.bindings if cls.piece else {}
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or "forward" not in members:
        raise NoFix
    require(
        call.func.attr == "apply" and not call.keywords and members.keys().isdisjoint(("symbolic", "setup_context"))
    )
    forward = common.at_piece(where, members["forward"][-1])
    if not isinstance(forward.node, ast.FunctionDef) or not forward.node.args.args:
        raise NoFix
    context, *names = (parameter.arg for parameter in forward.node.args.args)
    *before, last = forward.node.body[ast.get_docstring(forward.node) is not None :]
    arguments = [common.bare(where, one) for one in call.args]
    if context not in [name.id for name in common.loads(forward.node.body)] and (
        before or cls.where.path != where.path
    ):
        plain = f"{common.text(where, call.func.value)}.forward({', '.join(['None', *arguments])})"
    elif isinstance(last, ast.Return) and last.value and all(_only_saves(one, context) for one in before):
        require(cls.where.path == where.path and len(names) == len(arguments))
        plain = _inlined(forward.at(last.value), dict(zip(names, arguments)), context, where)
        read = [name.id for name in common.loads([last])]
        require(
            all(
                dotted(one) or read.count(name) == 1 or isinstance(one, ast.Constant)
                for name, one in zip(names, call.args)
            )
        )
    else:
        raise NoFix
    code = f"{plain} if {editor.name_for('torch.jit.is_tracing')}() else {common.text(where, call)}"
    editor.replace(where, code if isinstance(common.parent(where), (ast.Assign, ast.Return)) else f"({code})")
    return editor.unsafe(f"use plain operations while tracing ({SAME}; the traced module loses the custom gradient)")


def _only_saves(statement: ast.stmt, context: str) -> bool:
    match statement:
        case (
            ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))) | ast.Assign(targets=[ast.Attribute(value=owner)])
        ):
            return dotted(owner) == context
    return False


def _inlined(result: Where, given: dict[str, str], context: str, site: Where) -> str:
    """The expression with the call's arguments in place of the parameters."""
    code, start = result.piece.text_of(result.node), span(result.node)[0]
    require(not isinstance(result.node, (ast.Tuple, ast.IfExp, ast.Lambda)))
    for name in reversed(common.loads([result.node])):
        require(name.id in given or (name.id != context and name.id not in site.frame.vars))
        value = given.get(name.id, name.id)
        is_plain = not isinstance(common.parent(result.at(name)), ast.Attribute) and value.replace(".", "").isdigit()
        code = (
            code[: span(name)[0] - start] + (value if is_plain else as_operand(value)) + code[span(name)[1] - start :]
        )
    return one_line(code)
