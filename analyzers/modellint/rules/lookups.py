"""Tell the lookups in `forward`, which belong to the dispatch family, from other tracing errors."""

import ast

from modellint.interpreter import External, Fact, SourceModule, Value, Where
from modellint.modes.script.heap import is_table
from modellint.modes.unregistered import UnregisteredLayer
from modellint.semantics.layers import is_layer
from modellint.semantics.mode import TensorUse
from modellint.semantics.tensors import Use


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
