"""What statements bind and what they refer to."""

import ast
import re
from collections.abc import Iterable, Iterator
from keyword import iskeyword
from typing import Any, NamedTuple

from modellint.syntax.nodes import COMPREHENSIONS, DEFINITIONS, callee_name, child_nodes, dotted, walk

STAR = "*"
WORD = re.compile(r"[^\W\d]\w*")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Import(NamedTuple):
    module: str
    level: int
    names: tuple[str, ...]
    """What `from` takes out of the module. Empty for a plain `import`."""


def imported(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    """Each name that it binds, with what that stands for. A relative one keeps its leading dots."""
    if isinstance(node, ast.Import):
        tops = [(alias, alias.name.partition(".")[0]) for alias in node.names]
        return {alias.asname or top: alias.name if alias.asname else top for alias, top in tops}
    prefix = "." * node.level + (f"{node.module}." if node.module else "")
    return {alias.asname or alias.name: prefix + alias.name for alias in node.names}


def bound(statements: Iterable[ast.AST], *, walrus: bool = True) -> dict[str, bool]:
    """In order, the names that statements may change in their own scope: True if rebound, False if only mutated.

    `walrus=False` promises that they hold no `:=`, which saves reading their expressions.
    """
    found: dict[str, bool] = {}
    pending = list(statements)[::-1]
    while pending:
        node = pending.pop()
        for name, is_rebound in _changes(node):
            if name:
                found[name] = is_rebound or found.get(name, False)
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            pending += [child for child in child_nodes(node) if walrus or not isinstance(child, ast.expr)][::-1]
    return found


def _changes(node: Any) -> Iterable[tuple[str | None, bool]]:
    match node:
        case ast.Assign(targets) | ast.Delete(targets):
            return _targets(targets)
        case ast.AnnAssign() | ast.AugAssign() | ast.For() | ast.AsyncFor() | ast.NamedExpr():
            return _targets([node.target])
        case ast.withitem(_, target):
            return _targets([target])
        case ast.Expr(ast.Call(ast.Name("setattr" | "delattr"), [target, *_])):
            return [(_owner(target), False)]
        case ast.Expr(ast.Call(ast.Attribute() | ast.Subscript() as target)):
            return [(_owner(target), False)]
        case ast.Import() | ast.ImportFrom():
            return [(name, True) for name in imported(node)]
        case ast.MatchMapping():
            return [(node.rest, True)]
    return (
        [(node.name, True)] if isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)) else []
    )


def _owner(node: ast.AST | None) -> str:
    """`a` for `a.b().c`, and nothing for `f().c`, which is no part of `f`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            return ""
        node = node.func if isinstance(node, ast.Call) else node.value
    return dotted(node)


def _targets(nodes: Iterable[ast.AST | None]) -> Iterator[tuple[str, bool]]:
    for node in nodes:
        if isinstance(node, ast.Tuple | ast.List):
            yield from _targets(node.elts)
        elif isinstance(node, ast.Starred):
            yield from _targets([node.value])
        else:
            yield _owner(node), isinstance(node, ast.Name)


def guessed(lines: Iterable[str]) -> dict[str, bool]:
    """For lines of a skeleton that do not parse: the names in an import, and else the one that a line starts with."""
    found: dict[str, bool] = {}
    for line in lines:
        first, *rest = WORD.findall(line) or [""]
        if first in ("import", "from") and "import" in (words := [first, *rest]):
            found.update(dict.fromkeys(words[words.index("import") + 1 :] or [STAR] * (STAR in line), True))
        elif first in ("def", "class"):
            found.update(dict.fromkeys(rest[:1], True))
        elif line.startswith(first) and (after := line[len(first) :].lstrip()[:1]) and after in "=:,.[":
            found[first] = after in "=:," or found.get(first, False)
    return {name: is_rebound for name, is_rebound in found.items() if name and not iskeyword(name)}


class References:
    """What some statements refer to. The dictionaries are ordered sets, unless they say more."""

    def __init__(self, statements: Iterable[ast.AST]) -> None:
        self.globals: dict[str, bool] = {}
        """Each whole chain such as `nn.Linear` that starts at no local variable, and whether it is ever called.

        A name that a function imports counts, and one in an annotation or an `isinstance` test does not.
        """
        self.types: dict[str, None] = {}
        """The chains in annotations, and the classes that `isinstance` and `issubclass` ask for."""
        self.attributes: dict[str, None] = {}
        self.callees: dict[str, None] = {}
        """The last name of whatever is called: `pad` for `F.pad(x)` and for `x[0].pad()`."""
        self.keywords: dict[str, None] = {}
        self.strings: dict[str, None] = {}
        """Docstrings are not among them."""
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.kinds: set[type[ast.AST]] = set()
        """The classes of the nodes, as in `ast.Lambda in kinds`."""
        pending = [(node, frozenset[str]()) for node in statements][::-1]
        while pending:
            node, local = pending.pop()
            self.kinds.add(type(node))
            pending += self._read(node, local)[::-1]

    def _read(self, node: Any, local: frozenset[str]) -> list[tuple[Any, frozenset[str]]]:
        """Record one node, and give those to read next, each with the variables that are local there."""
        kind = type(node)
        children: Iterable[Any] = ()
        if kind is ast.Name or kind is ast.Attribute:
            children = self._chain(node, local, False)
        elif kind is ast.Constant:
            if isinstance(node.value, str):
                self.strings[node.value] = None
        elif kind is ast.Call:
            name, arguments = callee_name(node), node.args
            if name:
                self.callees[name] = None
            if name in ("isinstance", "issubclass"):
                self._types(arguments[1:])
                arguments = arguments[:1]
            self.keywords.update((keyword.arg, None) for keyword in node.keywords if keyword.arg)
            children = [*self._chain(node.func, local, True), *arguments, *(item.value for item in node.keywords)]
        elif kind in _FUNCTIONS:
            return self._function(node, local)
        elif kind is ast.AnnAssign:
            self._types([node.annotation])
            children = filter(None, (node.target, node.value))
        elif kind is ast.Import or kind is ast.ImportFrom:
            self.imports.append(node)
        else:
            children = child_nodes(node)
            if kind in COMPREHENSIONS:
                first = node.generators[0].iter
                inner = local.union(name for name, _ in _targets(loop.target for loop in node.generators))
                return [(first, local), *((child, inner) for child in children)]
        return [(child, local) for child in children]

    def _chain(self, node: ast.expr, local: frozenset[str], is_called: bool) -> list[ast.expr]:
        """What is left to read, when it starts at something other than a name."""
        chain = dotted(node)
        while isinstance(node, ast.Attribute):
            self.attributes[node.attr] = None
            node = node.value
        if not isinstance(node, ast.Name):
            return [node]
        if node.id not in local:
            self.globals[chain] = is_called or self.globals.get(chain, False)
        return []

    def _types(self, nodes: Iterable[ast.AST | None]) -> None:
        self.types.update((chain, None) for node in walk(filter(None, nodes)) if (chain := dotted(node)))

    def _function(self, node: Any, local: frozenset[str]) -> list[tuple[Any, frozenset[str]]]:
        signature = node.args
        parameters = [child for child in child_nodes(signature) if isinstance(child, ast.arg)]
        self._types([*(parameter.annotation for parameter in parameters), getattr(node, "returns", None)])
        body = node.body if isinstance(node.body, list) else [node.body]
        inner = local.union(parameter.arg for parameter in parameters) | _variables(body)
        outside = [*getattr(node, "decorator_list", ()), *signature.defaults, *filter(None, signature.kw_defaults)]
        return [*((child, local) for child in outside), *((child, inner) for child in body)]


def _variables(body: list[ast.AST]) -> set[str]:
    """The locals of a function, but for those that it imports."""
    own, outer = set[str](), set[str]()
    for node in (pending := list(body)):
        if isinstance(node, ast.Global):
            outer.update(node.names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            outer.update(imported(node))
        elif isinstance(node, ast.NamedExpr) or not isinstance(node, (ast.expr, ast.keyword, ast.expr_context)):
            own.update(name for name, is_rebound in _changes(node) if name and is_rebound)
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Name, ast.Constant)):
            pending += child_nodes(node)
    return own - outer
