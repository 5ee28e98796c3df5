"""Keeps a dynamic size a symbol."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, operand


def shape_for_len(where: Where, editor: Editor) -> Fix:
    """For an argument that is a tensor in this call, and that nothing shows to be one in every call."""
    match where.node:
        case ast.Call(args=[argument]) if common.is_builtin(where, where.node, "len"):
            code = f"{operand(where, argument)}.shape[0]"
            editor.replace(where, code)
            return editor.unsafe(f"use `{code}` ({SAME}; a list no longer works here)")
    raise NoFix
