"""Questions about one node of a lowered tree."""

import ast

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def callee_name(node: ast.AST | None) -> str:
    """`pad` for `F.pad(...)` and for `pad(...)`."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else method_name(node)


def method_name(node: ast.AST | None) -> str:
    """`pad` for `F.pad(...)`, and nothing for `pad(...)`."""
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""
