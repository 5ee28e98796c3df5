"""Questions about the code around a node, which decides how Paddle rewrites it."""

import ast
import re
from collections.abc import Iterator, Sequence

from modellint.interpreter import Machine, Value, Where
from modellint.syntax.nodes import callee_name
from modellint.tools.tracing.traced_values import changes_nothing

_NAME_IN_TEXT = re.compile(r"(?<![\w.%{])[A-Za-z_]\w*(?!\w*\s*=[^=])")
_PASSED_THROUGH = ("numpy", "item", "detach", "cpu")


def peek(vm: Machine, node: ast.AST) -> Value:
    """Evaluate an operand once more, leaving no trace."""
    facts, mark = len(vm.facts), vm.heap.mark()
    try:
        return vm.evaluate_or_unknown(node)
    finally:
        del vm.facts[facts:]
        vm.heap.rewind(mark)


def parent(where: Where) -> ast.AST | None:
    return next(iter(where.enclosing()), None)


def whole_test(where: Where) -> tuple[ast.AST, ast.AST | None]:
    """The `and`, `or` and `not` around an operand, and the node that holds them."""
    node = where.node
    for holder in where.enclosing():
        if not isinstance(holder, (ast.BoolOp, ast.UnaryOp)):
            return node, holder
        node = holder
    return node, None


def filters_comprehension(where: Where) -> bool:
    test, holder = whole_test(where)
    return any(test in clause.ifs for clause in getattr(holder, "generators", ()))


def blocks_around(where: Where) -> list[ast.AST]:
    """The enclosing nodes, up to and including the function."""
    nodes = where.enclosing()
    end = next((i for i, node in enumerate(nodes) if isinstance(node, (ast.FunctionDef, ast.Lambda))), len(nodes))
    return nodes[: end + 1]


def loop_around(where: Where) -> ast.For | ast.While | None:
    return next((node for node in blocks_around(where) if isinstance(node, (ast.For, ast.While))), None)


def targets(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Each name that these statements bind, with the statement."""
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.For)):
            pending = list(node.targets) if isinstance(node, ast.Assign) else [node.target]
            for target in pending:
                if isinstance(target, ast.Name):
                    yield target.id, node
                pending += getattr(target, "elts", ())


def moved_block(where: Where) -> tuple[ast.AST, list[ast.AST], list[ast.AST]] | None:
    """The innermost code around a node that becomes a function of its own: its header, that code, and its sibling.

    What follows an `if` that returns is moved into its `else`.
    """
    child = where.node
    for holder in blocks_around(where):
        if isinstance(holder, ast.IfExp) and child is not holder.test:
            return holder.test, [child], []
        for field in ("body", "orelse"):
            block = getattr(holder, field, None)
            if not isinstance(block, list) or child not in block:
                continue
            for index in reversed(range(block.index(child))):
                earlier = block[index]
                if isinstance(earlier, ast.If) and any(isinstance(line, ast.Return) for line in earlier.body):
                    return earlier.test, [*earlier.orelse, *block[index + 1 :]], list(earlier.body)
            if isinstance(holder, (ast.If, ast.While)):
                return holder.test, block, [*holder.body, *holder.orelse]
            if isinstance(holder, ast.For):
                return holder.iter, [*block, holder.target, holder.iter], []
        child = holder
    return None


def names_in_text(argument: ast.AST, known: object) -> list[str]:
    """The variables that the text given to `eval` reads. If it is not known, those in its literal parts."""
    parts = [
        node.value for node in ast.walk(argument) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    return [name for text in ([known] if isinstance(known, str) else parts) for name in _NAME_IN_TEXT.findall(text)]


def only_converts(where: Where) -> bool:
    """Whether a type test does no more than choose between a value and the same value as a tensor, array or number."""
    test, holder = whole_test(where)
    if not isinstance(holder, (ast.If, ast.IfExp)) or holder.test is not test:
        return False
    if changes_nothing(where) and not any(isinstance(node, ast.Assert) for node in ast.walk(holder)):
        return True
    sides = [holder.body, holder.orelse] if isinstance(holder, ast.IfExp) else [*holder.body, *holder.orelse]
    return all(_is_conversion(getattr(side, "value", None) if isinstance(side, ast.stmt) else side) for side in sides)


def _is_conversion(node: ast.AST | None) -> bool:
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _PASSED_THROUGH:
        node = node.func.value
    if isinstance(node, ast.Call) and callee_name(node) in ("to_tensor", "assign") and node.args:
        node = node.args[0]
    return isinstance(node, ast.Name)
