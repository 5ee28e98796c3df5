"""Sizes, dtypes and what can be decided about them. Pure: it knows nothing of the interpreter."""

from modellint.shapes.context import Asking, Context, Fault, Mismatch, Question
from modellint.shapes.dtypes import DType
from modellint.shapes.facts import NO_FACTS, Answer, Decision, Facts
from modellint.shapes.metas import ANY_TENSOR, OPAQUE, Axis, Meta, Shape, axis_of
from modellint.shapes.predicates import Predicate, Test, all_of, any_of, compare, eq, ge, gt, le, lt, ne, negation
from modellint.shapes.sizes import (
    UNKNOWN,
    VARYING,
    Expr,
    Size,
    Source,
    Symbol,
    Unknowable,
    ceil_divide,
    depends_on_data,
    example_of,
    is_known,
    maximum,
    minimum,
    product,
    scaled,
    unknown_like,
)
from modellint.shapes.table import Layer, layer, rule

__all__ = [
    "ANY_TENSOR", "NO_FACTS", "OPAQUE", "UNKNOWN", "VARYING", "Answer", "Asking", "Axis", "Context", "DType",
    "Decision", "Expr", "Facts", "Fault", "Layer", "Meta", "Mismatch", "Predicate", "Question", "Shape", "Size",
    "Source", "Symbol", "Test", "Unknowable", "all_of", "any_of", "axis_of", "ceil_divide", "compare",
    "depends_on_data", "eq", "example_of", "ge", "gt", "is_known", "layer", "le", "lt", "maximum", "minimum", "ne",
    "negation", "product", "rule", "scaled", "unknown_like",
]  # fmt: skip
