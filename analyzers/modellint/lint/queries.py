"""Questions about the code around a finding, and small edits that several rewrites need."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from modellint.findings import FileChange, Fix
from modellint.interpreter import Frame, Where
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor, NoFix, as_operand, one_line
from modellint.syntax import Piece
from modellint.syntax.nodes import COMPREHENSIONS, callee_name

SAME = "same outputs, same checkpoint keys"
REDUCTIONS = frozenset({"sum", "mean", "max", "min", "norm", "std", "var", "any", "all"})

Rewrite = Callable[[Where, Editor], Fix]


def first_fix(where: Where, editor: Editor, *rewrites: Rewrite) -> Fix | None:
    """The first rewrite that fits. None when the code is in another file than the finding, as in a package."""
    for rewrite in rewrites if where.path == editor.where.path else ():
        try:
            return rewrite(where, Editor(where))
        except NoFix:
            continue
    return None


def in_other_file(fix: Fix, where: Where, editor: Editor) -> Fix:
    """For a fix that was worked out at `where`, which may be in another of the user's files than the finding."""
    if where.path == editor.where.path:
        return fix
    require(where.frame.namespace.module.project.is_editable(where.path))
    return fix._replace(edits=(), elsewhere=(FileChange(where.path, fix.edits, only_if_checked=True),))


def require(condition: object) -> None:
    if not condition:
        raise NoFix


def text(where: Where, node: ast.AST) -> str:
    return one_line(where.piece.text_of(node))


def operand(where: Where, node: ast.AST) -> str:
    return as_operand(text(where, node))


def bare(where: Where, node: ast.AST) -> str:
    """An expression without the parentheses around it, for use as an argument."""
    code = text(where, node)
    if isinstance(node, (ast.Tuple, ast.GeneratorExp)):
        return code if code.startswith("(") and not _is_expression(code[1:-1]) else f"({code})"
    while code.startswith("(") and code.endswith(")") and _is_expression(code[1:-1]):
        code = code[1:-1].strip()
    return code


def _is_expression(code: str) -> bool:
    try:
        return not isinstance(ast.parse(code.strip(), mode="eval").body, ast.Tuple)
    except SyntaxError:
        return False


def parent(where: Where) -> ast.AST | None:
    return next(iter(where.enclosing()), None)


def is_elif(where: Where) -> bool:
    """In the tree, `elif` looks like an `if` under `else`. Only the keyword at its start tells them apart."""
    return isinstance(where.node, ast.If) and where.piece.text.startswith("elif", span(where.node)[0])


def is_within(node: ast.AST, outer: ast.AST) -> bool:
    return span(outer)[0] <= span(node)[0] and span(node)[1] <= span(outer)[1]


def function_of(where: Where) -> ast.FunctionDef:
    """The innermost `def`, which must not be a lambda."""
    found = next((node for node in where.enclosing() if isinstance(node, (ast.FunctionDef, ast.Lambda))), None)
    if not isinstance(found, ast.FunctionDef):
        raise NoFix
    return found


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    return sorted((node for node in _nodes_of(function.args) if isinstance(node, ast.arg)), key=span)


def defaults_of(function: ast.FunctionDef) -> dict[ast.arg, ast.expr | None]:
    arguments = function.args
    positional = zip([*arguments.posonlyargs, *arguments.args][::-1], arguments.defaults[::-1])
    return dict([*positional, *zip(arguments.kwonlyargs, arguments.kw_defaults)])


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return chain.from_iterable(map(_nodes_of, nodes))


@lru_cache(maxsize=256)
def _nodes_of(node: ast.AST) -> tuple[ast.AST, ...]:
    """The fixes of one function ask about the same statements again and again."""
    return tuple(ast.walk(node))


def bound_by(target: ast.AST) -> list[ast.Name]:
    """The names that assigning to this binds."""
    match target:
        case ast.Name():
            return [target]
        case ast.Starred(value=inner):
            return bound_by(inner)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            return [name for part in parts for name in bound_by(part)]
    return []


def targets_of(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=targets):
            return targets
        case ast.AugAssign() | ast.AnnAssign() | ast.For() | ast.NamedExpr():
            return [node.target]
        case ast.withitem(optional_vars=ast.expr() as target):
            return [target]
    return []


def stores(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    """Each place where a variable of the function is assigned."""
    return [name for node in nodes for name in _stores_of(node)]


@lru_cache(maxsize=256)
def _stores_of(root: ast.AST) -> tuple[ast.Name, ...]:
    return tuple(name for node in _nodes_of(root) for target in targets_of(node) for name in bound_by(target))


def loads(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    """Each place where a name is read, in source order, without the variables of comprehensions and lambdas."""
    return sorted(chain.from_iterable(map(_loads_of, nodes)), key=span)


@lru_cache(maxsize=256)
def _loads_of(root: ast.AST) -> tuple[ast.Name, ...]:
    every = _nodes_of(root)
    skipped = {name for n in every if not isinstance(n, ast.AugAssign) for t in targets_of(n) for name in bound_by(t)}
    for node in every:
        if isinstance(node, COMPREHENSIONS):
            own = {name.id for generator in node.generators for name in bound_by(generator.target)}
            outside = set(ast.walk(node.generators[0].iter))
        elif isinstance(node, ast.Lambda):
            own = {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
            outside = set(ast.walk(node.args))
        else:
            continue
        skipped |= {n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id in own and n not in outside}
    return tuple(node for node in every if isinstance(node, ast.Name) and node not in skipped)


@lru_cache(maxsize=16)
def locals_of(function: ast.FunctionDef) -> frozenset[str]:
    names = {argument.arg for argument in parameters_of(function)} | {name.id for name in stores(function.body)}
    for node in walk(function.body):
        if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return frozenset(names)


def integer(node: ast.AST | None) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    return None


def is_shape(node: ast.AST) -> bool:
    """`x.shape`, `x.size()`, or a slice of one."""
    match node:
        case ast.Attribute(attr="shape") | ast.Call(func=ast.Attribute(attr="size"), args=[]):
            return True
        case ast.Subscript(value=shape, slice=ast.Slice()):
            return is_shape(shape)
    return False


def is_builtin(where: Where, call: ast.AST, *names: str) -> bool:
    is_plain = isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id in names
    return (
        is_plain and callee_name(call) not in where.piece.source.bindings and callee_name(call) not in where.frame.vars
    )


def at_piece(where: Where, piece: Piece) -> Where:
    """Another statement of the same file, as a place to edit."""
    require(piece.tree())
    return Where(Frame(where.frame.namespace, piece, {}), piece.tree()[-1])


def function_origin(where: Where) -> Where:
    """The cause behind a stored function: itself, or for an entry of a table, the definition that holds the table."""
    around = where.enclosing()
    is_entry = isinstance(where.node, ast.Lambda) and isinstance(parent(where), (ast.Dict, ast.List, ast.Tuple))
    return where.at(around[-1]) if is_entry else where


def top_level(piece: Piece) -> Piece:
    return top_level(piece.parent) if piece.parent else piece


def wrapped_name(piece: Piece) -> str:
    """The name in a top-level `wrap("name")`."""
    match piece.tree() if piece.kind == "other" else None:
        case [ast.Expr(value=ast.Call(args=[ast.Constant(value=str(name))]) as call)] if callee_name(call) == "wrap":
            return name
    return ""


def wrap_name(where: Where, editor: Editor, name: str) -> str:
    """Add `torch.fx.wrap("name")` below the imports, or below the last such line. Returns the call."""
    call = f'{editor.name_for("torch.fx.wrap")}("{name}")'
    above = [piece for piece in editor.source.pieces if piece.start < top_level(where.piece).start]
    imports = [index for index, piece in enumerate(above) if piece.kind == "import"]
    require(imports)
    last = imports[-1]
    while last + 1 < len(above) and wrapped_name(above[last + 1]):
        last += 1
    editor.insert_after(at_piece(where, above[last]), call if last > imports[-1] else f"\n{call}")
    return call


def surround(editor: Editor, first: ast.AST, last: ast.AST, opening: str, closing: str) -> None:
    """Insert text around a run of nodes, which keeps their own layout and comments."""
    editor.replace(spanning(span(first)[0], span(first)[0]), opening)
    editor.replace(spanning(span(last)[1], span(last)[1]), closing)
