"""What the syntax of an assignment tells about a value that the interpreter does not know."""

import ast

from modellint.interpreter import Bound, Conditions, Descriptor, External, Function, Value, Where
from modellint.interpreter.conventions import Convention
from modellint.interpreter.described import each
from modellint.interpreter.python.wrappers import Wrapped
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import dotted, method_name, uses
from modellint.tools.copying.catalog import PLACE, Row, Sort, cannot

_VIEWS = ("keys", "values", "items")
_GENERATORS = ("named_parameters", "named_buffers", "children", "named_children", "named_modules", "named_sublayers")
_TORCH_GENERATORS = ("parameters", "buffers", "modules")
_WITHOUT_GRAPH = (
    *each("", "indices topk sort kthvalue mode median multinomial byte short sample detach_ LongTensor"),
    *each("torch", "long int int8 int16 int32 int64 uint8 bool tensor"),
)


def stored_expression(store: Where) -> ast.expr | None:
    node = store.node
    is_whole = isinstance(node, ast.AnnAssign) or (
        isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute)
    )
    return node.value if is_whole and isinstance(node, (ast.Assign, ast.AnnAssign)) else None


def store_of(option: Value, conditions: Conditions, last: Where) -> Where | None:
    """Which assignment set one option of an attribute. Only the last one evaluated is recorded."""
    if not any(
        mine.subject is other.subject and mine.holds != other.holds for mine in conditions for other in last.conditions
    ):
        return last
    if is_layer(option) or not isinstance(last.node, ast.Assign):
        return None
    target = ast.dump(last.node.targets[0])
    nodes = [node for top in last.piece.tree() for node in ast.walk(top) if node is not last.node]
    others = [node for node in nodes if isinstance(node, ast.Assign) and ast.dump(node.targets[0]) == target]
    origin = getattr(option, "where", None)
    if len(others) > 1 and origin is not None:
        others = [node for node in others if any(part is origin.node for part in ast.walk(node))]
    return Where(last.frame, others[0]) if len(others) == 1 else None


def row_by_spelling(expression: ast.expr | None, is_paddle: bool) -> Row | None:
    """`sizes.keys()`, `backbone.parameters()` or `weight.place`, on something unknown."""
    if isinstance(expression, ast.Attribute):
        is_place = is_paddle and expression.attr == "place"
        return PLACE if is_place and not Convention.OPTIONS.fits(dotted(expression.value)) else None
    if not isinstance(expression, ast.Call) or not isinstance(expression.func, ast.Attribute) or expression.args:
        return None
    name = expression.func.attr
    if name in _VIEWS:
        return Row(Sort.ITERATOR, "a view of a dict", cannot(f"dict_{name}"))
    if name in _GENERATORS or (name in _TORCH_GENERATORS and not is_paddle):
        return Row(Sort.ITERATOR, "a generator", cannot("generator"))
    return None


def as_compiled(value: Value, store: Where) -> Value:
    """`torch.compile` of a function is evaluated as that function, but what is stored is a wrapper."""
    expression = stored_expression(store)
    if (
        isinstance(value, (Function, Bound, External, Descriptor))
        and isinstance(expression, ast.Call)
        and expression.args
    ):
        match expression.func:
            case ast.Attribute(value=ast.Name(id="torch"), attr="compile"):
                return Wrapped(
                    "torch.compile", value.function if isinstance(value, Descriptor) else value, store.at(expression)
                )
    return value


def has_graph(tensor: Tensor, store: Where | None) -> bool:
    """Whether it surely has a `grad_fn`. Indices have none."""
    if not tensor.grad or tensor.role not in ("", "buffer", "transient"):
        return False
    for where in filter(None, (tensor.where, store)):
        statement = where.statement()
        picks = any(method_name(node) in ("max", "min") and _has_arguments(node) for node in ast.walk(statement))
        if picks or any(uses(statement, name) for name in _WITHOUT_GRAPH):
            return False
        for site in (where, *where.callers()):
            if "set_grad_enabled" in site.piece.references.callees:
                return False
    return True


def _has_arguments(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(node.args or node.keywords)
