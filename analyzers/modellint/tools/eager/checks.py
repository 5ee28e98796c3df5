"""Whether a test is one of sizes, and whether the code around a failure is ready for it."""

import ast
import builtins
from collections.abc import Iterator

from modellint.interpreter import Const, External, Machine, Seq, Value, Where
from modellint.models.measures import value_of
from modellint.syntax.nodes import dotted

_MEASURES = frozenset({"shape", "size", "ndim", "dim", "ndimension", "numel", "dtype", "is_contiguous"})
_EXPECTING = frozenset({"raises", "assertRaises", "assertRaisesRegex", "suppress"})
"""The context managers of pytest, unittest and contextlib that take an exception."""


def size_test(where: Where) -> ast.expr | None:
    """The test that leads to this `assert`, `raise` or `torch._assert`, if it reads a shape."""
    node = where.node
    if isinstance(node, ast.Raise):
        tests = [owner.test for owner in where.enclosing() if isinstance(owner, ast.If)][:1]
    else:
        tests = [node.test] if isinstance(node, ast.Assert) else node.args[:1] if isinstance(node, ast.Call) else []
    return next((test for test in tests if reads_shape(where.at(test))), None)


def tests_own_state(where: Where) -> bool:
    """Whether the only variable in this expression is the object whose method it stands in."""
    frame = where.frame
    names = {part.id for part in ast.walk(where.node) if isinstance(part, ast.Name)} & frame.vars.keys()
    return bool(names) and all(frame.vars[name] is frame.receiver for name in names)


def reads_shape(where: Where) -> bool:
    """Whether this expression does, itself or through the variables of its function."""
    function = where.frame.function
    scope = [function.node] if function else where.piece.tree()
    sources: dict[str, list[ast.expr]] = {}
    for part in (part for tree in scope for part in ast.walk(tree) if isinstance(part, ast.Assign)):
        for name in (name for target in part.targets for name in ast.walk(target) if isinstance(name, ast.Name)):
            sources.setdefault(name.id, []).append(part.value)
    return _reads_shape(where.node, sources)


def _reads_shape(node: ast.AST, sources: dict[str, list[ast.expr]]) -> bool:
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute) and part.attr in _MEASURES and dotted(part.value) != "self":
            return True
        if isinstance(part, ast.Name) and any(_reads_shape(value, sources) for value in sources.pop(part.id, ())):
            return True
    return False


def compared_values(vm: Machine, test: ast.expr) -> dict[str, str]:
    """The sides of its comparisons that are not written out, if all are known numbers, shapes or dtypes."""
    tests = [part for part in ast.walk(test) if isinstance(part, ast.Compare)]
    tests = [part for part in tests if not isinstance(part.ops[0], (ast.Is, ast.IsNot))]
    sides = [side for part in tests for side in (part.left, *part.comparators) if _varies(side)]
    found = {vm.where(side).text: _spelt(vm.evaluate_or_unknown(side)) for side in sides}
    return found if all(found.values()) else {}  # Anything else fails only against a placeholder, such as a default.


def _varies(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) for part in ast.walk(node))


def _spelt(value: Value) -> str:
    if isinstance(value, Seq) and value.content.exact:
        items = [_spelt(item) for item in value.content.values]
        return f"[{', '.join(items)}]" if all(items) else ""
    if isinstance(dtype := value_of(value), str) and isinstance(value, External):
        return dtype
    return str(value.value) if isinstance(value, Const) and isinstance(value.value, (int, float)) else ""


def is_expected(where: Where, error: str) -> bool:
    """Whether a `try` around it, or around a call that leads to it, catches this exception, or a test awaits it."""
    for site in (where, *where.callers()):
        inner = site.node
        for owner in site.enclosing():
            if isinstance(owner, ast.Try) and inner in owner.body:
                if any(_may_catch(kind, error) for handler in owner.handlers for kind in _kinds(handler)):
                    return True
            elif isinstance(owner, ast.With) and any(_awaits(item.context_expr) for item in owner.items):
                return True
            inner = owner
    return False


def _kinds(handler: ast.ExceptHandler) -> Iterator[ast.expr | None]:
    yield from handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]


def _may_catch(kind: ast.expr | None, error: str) -> bool:
    caught, raised = getattr(builtins, getattr(kind, "id", ""), None), getattr(builtins, error, None)
    return not (isinstance(caught, type) and isinstance(raised, type)) or issubclass(raised, caught)


def _awaits(manager: ast.expr) -> bool:
    return isinstance(manager, ast.Call) and (dotted(manager.func) or "").rpartition(".")[2] in _EXPECTING
