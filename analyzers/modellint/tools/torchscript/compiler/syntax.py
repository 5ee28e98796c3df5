"""The syntax that TorchScript's front end refuses. It reads a whole function, whichever branches are compiled later."""

import ast
from functools import lru_cache

_REFUSED: dict[type[ast.AST], str] = {
    ast.Try: "`try`",
    ast.Lambda: "a lambda",
    ast.FunctionDef: "a nested function",
    ast.AsyncFunctionDef: "a nested function",
    ast.ClassDef: "a nested class",
    ast.Import: "an import inside a function",
    ast.ImportFrom: "an import inside a function",
    ast.Global: "`global`",
    ast.Nonlocal: "`nonlocal`",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.NamedExpr: "`:=`",
    ast.Match: "`match`",
    ast.Yield: "`yield`",
    ast.YieldFrom: "`yield`",
}
_OWN_SCOPE = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@lru_cache(maxsize=1024)
def refused_syntax(function: ast.FunctionDef) -> list[tuple[ast.AST, str]]:
    """Each refused node with the name of its construct, in source order."""
    found = []
    pending: list[ast.AST] = [*reversed(function.body)]
    while pending:
        node = pending.pop()
        if construct := _REFUSED.get(type(node)) or _refused_form(node):
            found.append((node, construct))
        if not isinstance(node, _OWN_SCOPE):
            pending += reversed(list(ast.iter_child_nodes(node)))
    return found


def _refused_form(node: ast.AST) -> str:
    match node:
        case ast.keyword(arg=None):
            return "`**` in a call"
        case ast.Dict(keys=keys) if None in keys:
            return "`**` in a dict"
        case ast.ListComp() | ast.DictComp() | ast.GeneratorExp() if len(node.generators) > 1:
            return "a comprehension with two loops"
        case ast.ListComp() | ast.DictComp() | ast.GeneratorExp() if node.generators[0].ifs:
            return "`if` in a comprehension"
        case ast.For(orelse=[_, *_]) | ast.While(orelse=[_, *_]):
            return "`else` on a loop"
        case ast.FormattedValue() if node.format_spec is not None or node.conversion != -1:
            return "a format or conversion in an f-string"
        case ast.UnaryOp(op=ast.UAdd()):
            return "unary `+`"
        case ast.Constant(value=bytes()):
            return "a bytes literal"
        case ast.AnnAssign(value=None):
            return "an annotation with no value"
    return ""
