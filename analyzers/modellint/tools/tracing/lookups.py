"""Tell the lookups in `forward`, which belong to the dispatch family, from other tracing errors."""

import ast

from modellint.interpreter import ANY as ANY_KEY
from modellint.interpreter import (
    Bound,
    Dict,
    External,
    Fact,
    Function,
    OneOf,
    Partial,
    Seq,
    SourceModule,
    Value,
    Where,
)
from modellint.interpreter.objects import payload
from modellint.libraries.torch.names import FUNCTIONAL, is_c_builtin
from modellint.models.layers import is_layer, is_layer_class
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use
from modellint.tools.tracing.script_functions import ScriptFunction
from modellint.tools.tracing.unregistered import UnregisteredLayer


def is_lookup(fact: Fact) -> bool:
    if isinstance(fact, TensorUse):
        return fact.use is Use.KEY and _holds_callables(fact.container)
    return isinstance(fact, UnregisteredLayer) and lookup_behind(fact) is not None


def lookup_behind(fact: UnregisteredLayer) -> Where | None:
    """The lookup that built this layer during `forward`, as the calling method wrote it."""
    if not fact.built_in_forward or "slice_of" in fact.layer.notes:
        return None
    sites = [fact.layer.where, *fact.layer.where.callers()]
    own = next((index for index, site in enumerate(sites) if site.frame is fact.where.frame), len(sites) - 1)
    if not any(_looks_up(site.node) or _looks_up(getattr(site.node, "func", None)) for site in sites[: own + 1]):
        return None
    site = sites[own]
    return site.at(site.node.func) if isinstance(site.node, ast.Call) and _looks_up(site.node.func) else site


def _holds_callables(container: Value | None) -> bool:
    return is_layer(container) or is_table(container) or isinstance(container, (External, SourceModule))


def _looks_up(node: ast.AST | None) -> bool:
    match node:
        case ast.Subscript() | ast.Call(func=ast.Name(id="getattr") | ast.Attribute(attr="get")):
            return True
    return False


def is_function(term: object) -> bool:
    if isinstance(term, External):
        return term.name.startswith(f"{FUNCTIONAL}.") or is_c_builtin(term.name) or term.name == f"torch.{ANY_KEY}"
    if isinstance(term, OneOf):
        return all(is_function(one) for one, _ in term.options)
    return isinstance(term, (Function, ScriptFunction))


def is_table(term: object) -> bool:
    """Whether it is a plain dict of functions, layer classes or layers."""
    table = payload(term) if isinstance(term, Value) else None
    return isinstance(table, Dict) and any(map(_is_callable, table.table.values()))


def _is_callable(value: Value) -> bool:
    if isinstance(value, Seq):
        return any(map(is_layer_class, value.content.values))
    return is_function(value) or is_layer(value) or is_layer_class(value) or isinstance(value, (Partial, Bound))
