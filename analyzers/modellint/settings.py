"""The settings that can change what the analysis finds."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Everything here is part of the cache key. Filters such as `select` apply afterwards."""

    targets: tuple[str, ...] = ()
    """Check exactly these on every model. Empty means the headline families plus inferred targets."""
    models: tuple[str, ...] = ()
    """Globs of class names, plain or dotted, that are the roots."""
    python: str | None = None
    """An interpreter or virtual environment that the user chose."""
    source_roots: tuple[str, ...] = ()
    """Absolute folders searched for imports, after the script's own folder and the project root."""
    fx_leaves: tuple[str, ...] = ()
    """Globs of class names, plain or dotted, that FX does not trace into."""
    verdicts: bool = False
    """Judge every model for the common targets of its framework, even those that yield no findings here."""
    every_factory: bool = False
    """Evaluate each model factory, even in a file with dozens of large ones."""
    exact: bool = False
    """Take no shortcut, and allow far more steps. See `interpreter.limits`."""
    shapes: bool = False
    """Record the shape of each tensor that gets a name. It changes no finding."""
