"""What each operator and stock layer does to shapes and dtypes. Importing a module registers its rules."""

from modellint.shapes.operators import (  # noqa: F401
    attention,
    convolution,
    copies,
    creation,
    indexing,
    joins,
    linalg,
    linear,
    losses,
    normalization,
    paddle,
    patterns,
    pointwise,
    pooling,
    recurrent,
    reductions,
    views,
)
from modellint.shapes.table import LAYERS, RULES

__all__ = ["LAYERS", "RULES"]
