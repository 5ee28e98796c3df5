"""How Paddle's conversion is called."""

from dataclasses import dataclass

from modellint.interpreter import Value
from modellint.models.events import Options


@dataclass(frozen=True)
class StaticOptions(Options):
    entry: Value | None = None
    """The function that is converted, by default `forward`."""
    unsaved: bool = False
    """No `jit.save` is in sight."""
    in_eval: bool = False
    """The mode in which the layer will be called is not known."""
    is_off: bool = False
    """Whether `enable_to_static(False)` keeps this call from converting anything."""
