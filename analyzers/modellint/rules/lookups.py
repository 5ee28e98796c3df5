"""Tell the lookups in `forward`, which belong to the dispatch family, from other tracing errors."""

import ast

from modellint.interpreter import Dict, Fact, Instance
from modellint.modes.tracing import UnregisteredLayer
from modellint.semantics.mode import TensorUse
from modellint.semantics.tensors import Use


def is_lookup(fact: Fact) -> bool:
    if isinstance(fact, TensorUse):
        return fact.use is Use.KEY and isinstance(fact.container, (Dict, Instance))
    if isinstance(fact, UnregisteredLayer) and fact.built_in_forward and "slice_of" not in fact.layer.notes:
        made = fact.layer.where
        return any(isinstance(site.node, ast.Subscript) for site in made.callers())
    return False
