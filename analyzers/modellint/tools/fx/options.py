"""How FX is called."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from modellint.interpreter import Call, Instance, Value
from modellint.models.events import Options


@dataclass(frozen=True)
class FxOptions(Options):
    is_leaf: Callable[[Instance], bool | None] | None = None
    """An answer of None leaves it to FX's default."""
    wrapped: Sequence[Value] = ()
    """Functions that the tracer records whole."""
    wraps: Callable[[Value], bool] | None = None
    """Picks out further ones."""
    wrapped_modules: Sequence[Value] = ()
    wraps_math: bool = True
    proxy_buffers: bool = False
    constant_shapes: bool = False
    """Whether the shapes of parameters are plain numbers."""
    both_modes: bool = False
    """Whether the model is traced once for training and once for evaluation."""
    calls: Mapping[Value, list[Call]] = field(default_factory=dict)
    """How the script itself calls each model, before or after."""
