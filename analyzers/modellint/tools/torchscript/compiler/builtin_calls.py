"""Compile calls of Python's builtins."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.interpreter import Const, External, Instance
from modellint.libraries.torch import names
from modellint.tools.torchscript.compiler.attributes import attribute_of
from modellint.tools.torchscript.compiler.containers import arguments_of, zipped
from modellint.tools.torchscript.compiler.heap import container_kind
from modellint.tools.torchscript.compiler.operators import call_operator
from modellint.tools.torchscript.compiler.terms import Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    RANGE,
    SLICE,
    STR,
    TENSOR,
    Type,
    element,
    is_a,
    list_of,
)

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

_OF_ANYTHING = {"str": STR, "print": NONE, "slice": SLICE}
_CASTS = {"int": INT, "float": FLOAT, "bool": BOOL}


def call_builtin(body: Body, node: ast.Call, name: str, hinted: bool) -> Term:
    if name in ("getattr", "hasattr") and len(node.args) >= 2:
        return _by_name(body, node, name)
    if name in names.PYTHON_BUILTINS:
        for stored in filter(body.stored_at, node.args):  # What it is given may have no type either.
            body.evaluate(stored)
        body.reject("super" if name == "super" else "python-builtin", node, name=name)
        return ANY
    arguments = arguments_of(body, node)
    if arguments is None:
        return ANY
    terms = [argument.term for argument in arguments if not argument.keyword]
    types = [type_of(term) for term in terms]
    match name, types:
        case "zip" | "enumerate", [_, *_]:
            return zipped(body, node, terms if name == "zip" else terms[:1], counted=name == "enumerate")
        case "range", _:
            for argument, given in zip(arguments, types):
                if not is_a(INT, given):
                    words = {"callee": name, "name": "each bound", "given": str(given), "wanted": str(INT)}
                    body.reject("operand-type", argument.node, body.stored_at(argument.node), None, **words)
            return RANGE
        case "print", _ if node.keywords:
            body.reject("keyword-unknown", node.keywords[0].value, name=node.keywords[0].arg or "", callee=name)
        case "sum", [first, *_] if first == list_of(TENSOR):
            body.reject("sum-of-tensors", node)
            return TENSOR
        case "tuple", [first] if first.kind in ("list", "range"):
            body.reject("tuple-of-list", node)
        case "tuple", [first] if first.kind == "tuple":
            return first
        case "list", [first] if element(first) != ANY:
            return list_of(element(first))
        case "bool", [first] if first.kind in ("list", "dict", "str"):
            return BOOL
        case "list" | "dict", [] if hinted and not arguments:
            return body.excused(ANY)
        case "list", []:
            return list_of(TENSOR)
        case "len", [_] if (
            container_kind(body.vm, terms[0]) or isinstance(terms[0], Unrolled) or types[0].kind == "bare list"
        ):
            return INT
        case _ if name in _OF_ANYTHING:
            return _OF_ANYTHING[name]
        case _, [first] if first == _CASTS.get(name):
            return first
        case "min" | "max", [_, _, _, *_]:  # It compares them two by two.
            return FLOAT if FLOAT in types and {*types} <= {INT, FLOAT} else INT if {*types} == {INT} else ANY
        case "dict", [] if arguments:
            values = {type_of(argument.term) for argument in arguments}
            return Type("dict", (STR, values.pop())) if len(values) == 1 else ANY
        case _:
            found = call_operator(body, node, f"builtins.{name}", arguments)
            return INT if name == "len" else _CASTS.get(name, found)
    return ANY


def _by_name(body: Body, node: ast.Call, builtin: str) -> Term:
    subject, key, *default = node.args
    if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
        owner = body.peek(subject)
        is_namespace = isinstance(owner, External) and owner.name.startswith("torch")
        is_setting = isinstance(key, ast.Attribute) and body.module_at(key.value) is not None
        is_dispatch = builtin == "getattr" and (is_namespace or (is_setting and node in body.callees))
        body.reject("name-lookup" if is_dispatch else "name-not-literal", node, None, owner, name=builtin)
        return ANY
    if builtin == "hasattr":
        return ANY if body.test(node).kind == "unknown" else BOOL
    owner_term = body.evaluate(subject)
    if isinstance(owner_term, Instance):
        if default and owner_term.has_attribute(body.vm, key.value, node) is False:
            return body.evaluate(default[0])
        return attribute_of(body, owner_term, key.value, node) if not default or key.value in owner_term.attrs else ANY
    if isinstance(owner_term, External):
        found = owner_term.attribute(body.vm, key.value, node)
        return ANY if found is None or isinstance(found, Const) else found
    return ANY
