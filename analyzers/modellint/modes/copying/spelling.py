"""What the text of an assignment tells about a value that the interpreter does not know."""

import ast
import re

from modellint.interpreter import Where
from modellint.semantics.copying.catalog import PLACE, Row, Sort, cannot
from modellint.semantics.tensors import Tensor

_VIEWS = ("keys", "values", "items")
_GENERATORS = ("named_parameters", "named_buffers", "children", "named_children", "named_modules", "named_sublayers")
_TORCH_GENERATORS = ("parameters", "buffers", "modules")
_WITHOUT_GRAPH = re.compile(
    r"\.(?:indices|topk|sort|kthvalue|mode|median|multinomial|byte|short|sample|detach_)\b|\btorch\.(?:long|u?int\d*|bool|tensor)\b"
    r"|\.(?:max|min)\([^()]+\)|LongTensor|set_grad_enabled"
)


def stored_expression(store: Where) -> ast.expr | None:
    node = store.node
    is_whole = isinstance(node, ast.AnnAssign) or (
        isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute)
    )
    return node.value if is_whole and isinstance(node, (ast.Assign, ast.AnnAssign)) else None


def row_by_spelling(expression: ast.expr | None, is_paddle: bool) -> Row | None:
    """`sizes.keys()`, `backbone.parameters()` or `weight.place`, on something unknown."""
    if isinstance(expression, ast.Attribute):
        return PLACE if is_paddle and expression.attr == "place" and "weight" in ast.unparse(expression) else None
    if not isinstance(expression, ast.Call) or not isinstance(expression.func, ast.Attribute) or expression.args:
        return None
    name = expression.func.attr
    if name in _VIEWS:
        return Row(Sort.ITERATOR, "a view of a dict", cannot(f"dict_{name}"))
    if name in _GENERATORS or (name in _TORCH_GENERATORS and not is_paddle):
        return Row(Sort.ITERATOR, "a generator", cannot("generator"))
    return None


def has_graph(tensor: Tensor, store: Where | None) -> bool:
    """Whether it surely has a `grad_fn`. Indices have none, nor has what a `@no_grad` function computes."""
    if not tensor.grad or tensor.role not in ("", "buffer", "transient"):
        return False
    for where in filter(None, (tensor.where, store)):
        if _WITHOUT_GRAPH.search(where.at(where.statement()).text):
            return False
        for site in (where, *where.callers()):
            function = site.frame.function
            decorators = getattr(function.node, "decorator_list", ()) if function else ()
            if any(word in site.piece.text_of(node) for node in decorators for word in ("no_grad", "inference_mode")):
                return False
            if "set_grad_enabled" in site.piece.code:
                return False
    return True
