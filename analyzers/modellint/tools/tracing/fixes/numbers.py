"""Keeps a size, or a number from a tensor, a symbol where Python would ask for its value."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, operand, require
from modellint.models.tensors import Tensor


def item_for_number(where: Where, editor: Editor, tensor: Tensor) -> Fix:
    match where.node:
        case ast.Call(func=ast.Name(id=kind), args=[argument]) if common.is_builtin(where, where.node, "int", "float"):
            require((tensor.meta.dtype or "").startswith(kind))
            editor.replace(where, f"{operand(where, argument)}.item()")
            return editor.unsafe(f"use `.item()` ({SAME}; the argument must always be such a tensor)")
    raise NoFix


def symbolic_function(where: Where, editor: Editor) -> Fix:
    """`int`, `float`, `min` and `max` each have a twin that takes a symbol."""
    match where.node:
        case ast.Call(func=ast.Name(id=name) as function, args=arguments, keywords=[]):
            require(common.is_builtin(where, where.node, "int", "float", "min", "max"))
            require(len(arguments) == (2 if name in ("min", "max") else 1))
            editor.replace(function, editor.name_for(f"torch.sym_{name}"))
            return editor.safe(f"use `torch.sym_{name}` ({SAME})")
    raise NoFix


def power_for_root(where: Where, editor: Editor) -> Fix:
    match where.node:
        case ast.Call(args=[argument], keywords=[]) if not isinstance(argument, ast.Starred):
            code, holder = f"{operand(where, argument)} ** 0.5", common.parent(where)
            is_tight = isinstance(holder, ast.Attribute) or isinstance(getattr(holder, "op", None), ast.Pow)
            editor.replace(where, f"({code})" if is_tight else code)
            return editor.unsafe(f"use `{code}` ({SAME}, but for rounding)")
    raise NoFix
