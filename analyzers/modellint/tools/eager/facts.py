"""What a plain run of a model records."""

import ast
from typing import NamedTuple

from modellint.interpreter import Fact, Instance, Where
from modellint.models.events import ScriptFact
from modellint.models.tensors import Tensor
from modellint.shapes import Meta, Mismatch


class Misfit(ScriptFact):
    """An operation cannot work on its operands, or works in a way that is surely not meant."""

    mismatch: Mismatch
    operands: list[tuple[Tensor, Meta]]
    operation: str
    """Its qualified name. Empty for Python's own use of a shape."""
    layer: Instance | None


class FailedCheck(ScriptFact):
    """The code's own test of a size fails, and the statement at `where` raises."""

    test: ast.expr
    error: str
    values: dict[str, str]
    """What the compared expressions are, by their text."""


class Unfilled(ScriptFact):
    """The parameter that is stored at `where` is used before anything has given it values."""

    name: str
    read: Where


class Named(Fact):
    """The name at `where` is given a tensor."""

    name: str
    tensor: Tensor
    meta: Meta
    is_parameter: bool = False


class LayerCall(NamedTuple):
    layer: Instance
    depth: int
    outputs: list[Meta]


class ModelCall(Fact):
    """A model is called at `where`. `calls` has every layer that ran, itself first."""

    inputs: list[Meta]
    calls: list[LayerCall]
