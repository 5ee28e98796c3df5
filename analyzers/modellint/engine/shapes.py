"""The shapes that plain runs recorded, as results: for each name, and for each layer of a model that was called."""

from collections.abc import Sequence
from itertools import dropwhile

from modellint.findings import LayerRow, LayerTable, NamedShape, Shapes, TensorShape
from modellint.interpreter import Fact, Instance
from modellint.interpreter.where import span, spanning
from modellint.models.layers import descendants
from modellint.models.stock_shapes import parameter_count
from modellint.project import Project
from modellint.shapes import Meta, is_known
from modellint.tools.eager.facts import ModelCall, Named


def shapes_in(facts: Sequence[Fact], project: Project) -> Shapes:
    named = {
        (fact.where.piece, fact.where.node, fact.meta): fact
        for fact in facts
        if isinstance(fact, Named) and project.is_editable(fact.where.path)
    }
    tables = (_table(fact) for fact in facts if isinstance(fact, ModelCall) and project.is_editable(fact.where.path))
    return Shapes(tuple(dict.fromkeys(map(_named, named.values()))), tuple(dict.fromkeys(tables)))


def _tensor(meta: Meta) -> TensorShape:
    sizes = meta.sizes if meta.ranked else dropwhile(lambda size: not is_known(size), meta.sizes)
    return TensorShape(tuple(map(str, sizes)), meta.ranked, meta.dtype)


def _named(fact: Named) -> NamedShape:
    start, _ = span(fact.where.node)
    name = fact.where.at(spanning(start, start + len(fact.name))) if fact.is_parameter else fact.where
    return NamedShape(name.location(), fact.name, _tensor(fact.meta), fact.is_parameter)


def _table(fact: ModelCall) -> LayerTable:
    root = fact.calls[0].layer
    paths = descendants(root)
    counts: dict[Instance, int | None] = {}
    rows = []
    for layer, depth, outputs in fact.calls:
        if layer not in counts:
            counts[layer] = parameter_count(layer)
        rows.append(
            LayerRow(paths.get(layer, ""), layer.class_name, depth, tuple(map(_tensor, outputs)), counts[layer])
        )
    return LayerTable(fact.where.heading().location(), tuple(map(_tensor, fact.inputs)), tuple(rows))
