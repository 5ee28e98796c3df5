"""Local variables. One keeps its type inside the branches and loops below the block that set it."""

import ast
from collections.abc import Iterable

from modellint.interpreter import Where
from modellint.tools.torchscript.compiler.terms import Poisoned, Term, type_of
from modellint.tools.torchscript.compiler.types import ANY, Type, unify
from modellint.tools.tracing.lookups import is_function

Block = dict[str, Term | Poisoned]


class Scope:
    def __init__(self) -> None:
        self.blocks: list[Block] = [{}]
        self.sites: dict[str, Where] = {}
        """The latest assignment of each name."""

    def find(self, name: str) -> Term | Poisoned | None:
        for block in reversed(self.blocks):
            if name in block:
                return block[name]
        return None

    def enclosing_type(self, name: str) -> Type:
        """The type that an assignment in the current block has to keep."""
        found = next((block[name] for block in reversed(self.blocks[:-1]) if name in block), None)
        return found if isinstance(found, Type) else ANY

    def set(self, name: str, term: Term | Poisoned) -> None:
        self.blocks[-1][name] = term

    def blur(self, statements: Iterable[ast.stmt]) -> None:
        """Forget the types of whatever these statements may assign."""
        for name in assigned_names(statements):
            self.set(name, ANY)

    def blur_tested(self, test: ast.expr) -> None:
        """A test that was not understood may have ruled None out for its variables."""
        for node in ast.walk(test):
            if (
                isinstance(node, ast.Name)
                and isinstance(found := self.find(node.id), Type)
                and found.kind == "optional"
            ):
                self.set(node.id, ANY)

    def blur_everywhere(self, name: str) -> None:
        """Forget a variable's type, so that one fault is not reported again at each later use."""
        for block in self.blocks:
            if name in block:
                block[name] = ANY

    def join(self, ways: list[Block], where: Where, *, strict: bool) -> None:
        """Leave an `if` by these blocks. It is not strict when only one of them is ever compiled."""
        for name in dict.fromkeys(name for way in ways for name in way):
            before = self.find(name)
            terms = [way.get(name, before) for way in ways]
            if all(term == terms[0] for term in terms) and terms[0] is not None:
                self.set(name, terms[0])
            else:
                self.set(name, _joined(name, terms[0], terms[-1], where) if strict else ANY)


def _joined(name: str, left: Term | Poisoned | None, right: Term | Poisoned | None, where: Where) -> Term | Poisoned:
    if left is None or right is None:
        return Poisoned("unset-in-branch", where, {"name": name})
    if isinstance(left, Poisoned):
        return left
    if isinstance(right, Poisoned):
        return right
    if is_function(left) and is_function(right):
        return Poisoned("function-in-branch", where, {"name": name})
    first, second = type_of(left), type_of(right)
    words = {"name": name, "first": str(first), "second": str(second)}
    return unify(first, second) or Poisoned("branch-types", where, words)


def assigned_names(statements: Iterable[ast.stmt]) -> list[str]:
    targets: list[ast.expr] = []
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Assign):
            targets += node.targets
        elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.For, ast.NamedExpr)):
            targets.append(node.target)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            targets.append(node.optional_vars)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.alias)):
            targets.append(ast.Name(getattr(node, "asname", None) or node.name.partition(".")[0]))
    names = []
    while targets:
        match targets.pop():
            case ast.Name(id=name):
                names.append(name)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                targets += parts
            case ast.Starred(value=inner):
                targets.append(inner)
    return names
