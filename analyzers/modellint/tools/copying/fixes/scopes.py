"""Which names a piece of code takes from the functions around it."""

import ast
import re
from collections.abc import Iterator

from modellint.interpreter import Where
from modellint.interpreter.where import span
from modellint.lint.editor import NoFix
from modellint.lint.queries import parent
from modellint.lint.references import references
from modellint.syntax import Piece
from modellint.syntax.nodes import COMPREHENSIONS
from modellint.text.lines import LINE_END

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def _targets(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, (ast.Tuple, ast.List, ast.Starred)):
        for child in ast.iter_child_nodes(node):
            yield from _targets(child)


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            return [name for target in targets for name in _targets(target)]
        case ast.AugAssign() | ast.AnnAssign() | ast.For() | ast.AsyncFor() | ast.NamedExpr():
            return list(_targets(node.target))
        case ast.With(items=items) | ast.AsyncWith(items=items):
            return [name for item in items if item.optional_vars for name in _targets(item.optional_vars)]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            return [name]
    return []


def bindings(scope: ast.AST) -> list[tuple[str, ast.AST]]:
    """Each name that a function or comprehension binds, with the node that does."""
    if isinstance(scope, COMPREHENSIONS):
        return [(name, scope) for generator in scope.generators for name in _targets(generator.target)]
    if not isinstance(scope, FUNCTIONS):
        return []
    found: list[tuple[str, ast.AST]] = [(n.arg, n) for n in ast.iter_child_nodes(scope.args) if isinstance(n, ast.arg)]
    pending: list[ast.AST] = [scope.body] if isinstance(scope, ast.Lambda) else list(scope.body)
    while pending:
        node = pending.pop()
        found += [(name, node) for name in _bound_by(node)]
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)
    return found


def free_names(node: ast.AST) -> list[ast.Name]:
    """The uses of names that it does not bind itself, in the order of the text."""
    if isinstance(node, ast.Name):
        return [node]
    own = {name for name, _ in bindings(node)}
    found = []
    for child in ast.iter_child_nodes(node):
        is_outside = isinstance(child, ast.arguments)
        found += [name for name in free_names(child) if is_outside or name.id not in own]
    return sorted(found, key=span)


def local_names(where: Where) -> dict[str, list[ast.AST]]:
    """The local variables that code at this place can see, with the nodes that bind each."""
    visible: dict[str, list[ast.AST]] = {}
    for scope in reversed(where.enclosing()):
        own: dict[str, list[ast.AST]] = {}
        for name, node in bindings(scope):
            own.setdefault(name, []).append(node)
        visible |= own
    return visible


def locals_used(where: Where) -> set[str]:
    return {name.id for name in free_names(where.node)} & local_names(where).keys()


def is_defined_above(where: Where, node: ast.AST) -> bool:
    """Whether the globals in `node` exist before the top-level statement that holds this place starts."""
    top = where.piece
    while top.parent is not None:
        top = top.parent
    pieces = [piece for name in free_names(node) for piece in top.source.bindings.get(name.id, ())]
    return all(piece.start < top.start for piece in pieces)


def own_method(where: Where) -> tuple[Piece, ast.FunctionDef]:
    """The class and the ordinary method in which this place lies."""
    piece = where.piece
    method = next(iter(piece.tree()), None)
    if piece.parent is None or not isinstance(method, ast.FunctionDef):
        raise NoFix
    if [parameter.arg for parameter in method.args.args[:1]] != ["self"]:
        raise NoFix
    if any(isinstance(node, ast.ClassDef) for node in where.enclosing()):
        raise NoFix
    return piece.parent, method


def assigned_attribute(store: Where | None) -> tuple[str, ast.expr]:
    """The name and value of `self.name = value`."""
    match store and store.node:
        case (
            ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)], value=value)
            | ast.AnnAssign(target=ast.Attribute(value=ast.Name(id="self"), attr=name), value=ast.expr() as value)
        ):
            return name, value
    raise NoFix


def all_reads(store: Where) -> list[tuple[Where, ast.AST | None]]:
    """The other uses of the attribute that `store` sets, each with the node around it. All must be in its class."""
    name, _ = assigned_attribute(store)
    own = references(store, f"self.{name}", [own_method(store)[0]])
    by_name = (
        piece for callee in ("getattr", "hasattr", "setattr") for piece in store.piece.source.index.callers(callee)
    )
    if len(own) != len(references(store, f".{name}")) or any(name in piece.references.strings for piece in by_name):
        raise NoFix
    return [(use, parent(use)) for use in own if parent(use) is not store.node]


def block_text(where: Where, start: int) -> str:
    """The lines of a statement from an offset of its piece on, dedented and in units of four spaces."""
    piece, end = where.piece, span(where.node)[1]
    text = piece.text
    margin = piece.margin(where.node)
    if margin.strip():
        raise NoFix
    head, *lines = LINE_END.split(text[start:end] + LINE_END.split(text[end:], maxsplit=1)[0])
    lines = [line.removeprefix(margin) for line in lines]
    indents = [
        line[: len(line) - len(line.lstrip())] for line in lines if line.strip() and not line.lstrip().startswith("#")
    ]
    unit = next(filter(None, indents), "    ")
    return "\n".join(
        [head, *[re.sub(rf"^(?:{unit})+", lambda m: "    " * (len(m[0]) // len(unit)), line) for line in lines]]
    )
