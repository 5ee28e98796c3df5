"""What each operator and stock layer does to shapes and dtypes. Importing a module registers its rules."""

from modellint.shapes.operators import linear, pointwise, views
from modellint.shapes.table import LAYERS, RULES

__all__ = ["LAYERS", "RULES", "linear", "pointwise", "views"]
