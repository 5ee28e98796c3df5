"""What the conversion rules ask about a graph value and the code around it."""

import ast

from modellint.interpreter import Where
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.syntax import blocks_around, parent

STOPS = "Paddle's conversion stops here"


def what_it_is(tensor: Tensor) -> str:
    if tensor.kind is Kind.SIZE:
        return "a dynamic size"
    return "a number taken from a tensor" if tensor.kind is Kind.NUMBER else "a tensor"


def only_feeds(where: Where, *functions: str) -> bool:
    """Whether an expression's value goes only into these functions, directly or through one variable."""
    holder = parent(where)
    if isinstance(holder, ast.Attribute) and holder.attr == "astype" and (call := parent(where.at(holder))):
        return only_feeds(where.at(call), *functions)
    match holder:
        case ast.Call(args=[first, *_]):
            return first is where.node and callee_name(holder) in functions
        case ast.Assign(targets=[ast.Name(id=name) as target]):
            uses = [n for n in ast.walk(blocks_around(where)[-1]) if isinstance(n, ast.Name) and n.id == name]
            others = [where.at(use) for use in uses if use is not target]
            direct = all(not isinstance(parent(use), ast.Assign) for use in others)
            return bool(others) and direct and all(only_feeds(use, *functions) for use in others)
    return False
