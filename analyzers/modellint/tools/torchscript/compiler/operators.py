"""Calls of torch's own functions and of tensor methods."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.libraries.torch import names
from modellint.tools.torchscript.compiler import overloads
from modellint.tools.torchscript.compiler.signatures import Argument
from modellint.tools.torchscript.compiler.terms import type_of
from modellint.tools.torchscript.compiler.types import ANY, BOOL, FLOAT, INT, TENSOR, Type, list_of

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

_KINDS = {
    "tensor": TENSOR, "int": INT, "float": FLOAT, "bool": BOOL, "": ANY,
    "ints": list_of(INT), "tensors": list_of(TENSOR),
}  # fmt: skip


def call_operator(body: Body, node: ast.Call, name: str, arguments: list[Argument] | None) -> Type:
    """A method's receiver is its first argument."""
    given = [(argument.keyword, type_of(argument.term)) for argument in arguments or ()]
    found = overloads.Match() if arguments is None else overloads.match(name, given)
    words = {"callee": names.short_name(name).removeprefix("torch.Tensor.")}
    for mismatch in found.mismatches:
        position, formal = mismatch
        if position is None or arguments is None:
            body.reject("argument-missing", node, None, None, name=formal.name if formal else "", **words)
            continue
        keyword, kind, at = *given[position], arguments[position].node
        if formal is None:
            body.reject("keyword-unknown" if keyword else "argument-extra", at, None, None, name=keyword or "", **words)
        elif overloads.is_near(mismatch, given):
            body.reject("int-for-float" if kind == INT else "maybe-none", at, body.stored_at(at), name=formal.name)
        else:
            types = {"name": formal.name, "given": str(kind), "wanted": str(formal.type)}
            body.reject("operand-type", at, body.stored_at(at), None, **types, **words)
    takes_tensor = name.startswith(("torch.Tensor.", names.FUNCTIONAL)) or given[:1] == [(None, TENSOR)]
    return _KINDS[names.result_kind(name)] if found.result == ANY and takes_tensor else found.result
