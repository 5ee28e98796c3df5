"""Questions about one node of a lowered tree."""

import ast
from collections.abc import Iterable, Iterator

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Trees = ast.AST | Iterable[ast.AST]


def callee_name(node: ast.AST | None) -> str:
    """`pad` for `F.pad(...)` and for `pad(...)`."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else method_name(node)


def method_name(node: ast.AST | None) -> str:
    """`pad` for `F.pad(...)`, and nothing for `pad(...)`."""
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for that chain of attributes, and nothing for any other expression."""
    attributes = ""
    while isinstance(node, ast.Attribute):
        attributes, node = f".{node.attr}{attributes}", node.value
    return node.id + attributes if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST | None) -> str:
    """`a` for `a.b[0].c()`."""
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def child_nodes(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but faster."""
    found, fields = [], node.__dict__
    for name in node._fields:
        value = fields.get(name)
        if type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def walk(trees: Trees) -> Iterator[ast.AST]:
    """As `ast.walk`, and for a list of statements too."""
    for tree in [trees] if isinstance(trees, ast.AST) else trees:
        for node in (pending := [tree]):
            pending += child_nodes(node)
            yield node


def occurrences(trees: Trees, name: str) -> Iterator[ast.Name | ast.Attribute]:
    """Where `name` is read, written or deleted: a variable `x`, a chain `self.x`, or `.x` of anything."""
    owner, dot, last = name.rpartition(".")
    for node in walk(trees):
        if isinstance(node, ast.Name):
            if node.id == name:
                yield node
        elif isinstance(node, ast.Attribute) and dot and node.attr == last and owner in ("", dotted(node.value)):
            yield node


def uses(trees: Trees, name: str) -> bool:
    return any(occurrences(trees, name))


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    match body:
        case [ast.Expr(value=ast.Constant(value=str())) as docstring, *rest]:
            nothing = ast.Pass()
            nothing.col_offset, nothing.end_col_offset = docstring.col_offset, docstring.end_col_offset
            return rest or [nothing]
    return body


def span_text_parts(node: ast.JoinedStr, start: int, end: int) -> None:
    """The text of an f-string takes the room that its fields leave."""
    for index, part in enumerate(node.values):
        if isinstance(part, ast.Constant):
            part.col_offset = node.values[index - 1].end_col_offset or 0 if index else start
            part.end_col_offset = node.values[index + 1].col_offset if index + 1 < len(node.values) else end
