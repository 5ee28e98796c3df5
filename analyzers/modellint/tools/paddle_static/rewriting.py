"""Which functions Paddle rewrites. It goes by how one is called, and skips all that a skipped one calls."""

import ast

from modellint.interpreter import Call, Descriptor, Function, Machine, Partial
from modellint.tools.paddle_static.static_functions import SKIPPED
from modellint.tools.paddle_static.syntax import peek


def why_skipped(vm: Machine, function: Function, call: Call, began: int) -> str | None:
    """A noun for a function that converted code calls and that runs as it is. None when rewritten, or in doubt."""
    node = function.node
    if function.epoch.heap is vm.heap and function.epoch.number >= began:
        return None  # It was rewritten along with the function around it.
    if SKIPPED in function.attrs:
        return "a function under `not_to_static`"
    if isinstance(node, ast.Lambda):
        return "a lambda made outside `forward`"
    if node.decorator_list or "__wrapped__" in function.attrs:
        return None
    if "yield" in function.where.piece.text and any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in ast.walk(node)):
        return "a generator"
    site = call.node
    if not isinstance(site, ast.Call) or not isinstance(site.func, (ast.Name, ast.Attribute, ast.Subscript)):
        return None
    if function.owner is not None and not function.closure:
        is_unbound = len(site.args) == len(call.args) and not isinstance(
            function.owner.attrs.get(function.name), Descriptor
        )
        return "a method called through its class" if is_unbound and peek(vm, site.func) is function else None
    if isinstance(site.func, ast.Name) and site.func.id == function.name and not function.closure:
        return None
    callee = peek(vm, site.func)
    if type(callee) is Partial and callee.function is function:
        return "a function inside a `partial`"
    is_wrapper = any(isinstance(value, Function) for value in function.captures().values())
    return (
        "a nested function made outside `forward`"
        if function.closure and callee is function and not is_wrapper
        else None
    )
