"""Calls of torch's own functions, of methods and of builtins, and Python's operators: all go by their overloads."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.libraries.torch import names
from modellint.tools.torchscript.compiler import overloads
from modellint.tools.torchscript.compiler.signatures import Argument
from modellint.tools.torchscript.compiler.terms import type_of
from modellint.tools.torchscript.compiler.types import ANY, BOOL, FLOAT, INT, NONE, TENSOR, Type, list_of

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

_KINDS = {
    "tensor": TENSOR, "int": INT, "float": FLOAT, "bool": BOOL, "": ANY,
    "ints": list_of(INT), "tensors": list_of(TENSOR),
}  # fmt: skip
_EQUALITY = ("Eq", "NotEq")


def call_operator(body: Body, node: ast.AST, name: str, arguments: list[Argument] | None) -> Type:
    """A method's receiver is its first argument."""
    given = [(argument.keyword, type_of(argument.term)) for argument in arguments or ()]
    if arguments is None or not overloads.has_overloads(name) or any(keyword == "out" for keyword, _ in given):
        body.doubt(node)
        return ANY
    found = overloads.match(name, given)
    callee = names.short_name(name).removeprefix("torch.Tensor.").removeprefix("builtins.").removesuffix(".forward")
    if found.mismatches and name.startswith("builtins.") and not any(kind.kind == "optional" for _, kind in given):
        body.reject("operator-types", node, types=" and ".join(f"`{kind}`" for _, kind in given))
        return ANY
    for mismatch in found.mismatches:
        position, formal = mismatch
        if position is None:
            body.reject("argument-missing", node, None, None, name=formal.name if formal else "", callee=callee)
            continue
        keyword, kind, at = *given[position], arguments[position].node
        if formal is None:
            reason = "keyword-unknown" if keyword else "argument-extra"
            body.reject(reason, at, None, None, name=keyword or "", callee=callee)
        elif overloads.is_near(mismatch, given):
            body.reject("int-for-float" if kind == INT else "maybe-none", at, body.stored_at(at), name=formal.name)
        else:
            types = {"name": formal.name, "given": str(kind), "wanted": str(formal.type)}
            body.reject("operand-type", at, body.stored_at(at), None, callee=callee, **types)
    if found.narrows and name in ("builtins.min", "builtins.max"):
        body.doubt(node)
    takes_tensor = name.startswith(("torch.Tensor.", names.FUNCTIONAL)) or given[:1] == [(None, TENSOR)]
    return _KINDS[names.result_kind(name)] if found.result == ANY and takes_tensor else found.result


def operate(body: Body, node: ast.AST, operator: str, operands: list[tuple[Type, ast.expr]]) -> Type:
    """`operator` is the name of an `ast` class, or `getitem` or `setitem`."""
    types = [kind for kind, _ in operands]
    found = overloads.match(f"operator.{operator}", [(None, kind) for kind in types])
    if found.narrows and operator != "getitem":
        body.doubt(node)  # It compiles, by taking a tensor for one number, and then fails on most tensors.
    if not found.mismatches:
        return TENSOR if found.result == ANY and TENSOR in types and operator[0].isupper() else found.result
    unset = next(((kind, at) for kind, at in operands if kind.kind in ("optional", "None")), None)
    if operator in _EQUALITY and isinstance(last := operands[1][1], ast.Constant) and last.value is None:
        body.reject("compared-with-none", node)
    elif unset and operator != "setitem" and not (operator in (*_EQUALITY, "In") and unset[0] == NONE):
        body.reject("none-used" if unset[0] == NONE else "maybe-none", unset[1], body.stored_at(unset[1]))
    else:
        causes = next(filter(None, (body.stored_at(at) for _, at in operands)), None)
        body.reject("operator-types", node, causes, None, types=" and ".join(f"`{kind}`" for kind in types))
    return ANY
