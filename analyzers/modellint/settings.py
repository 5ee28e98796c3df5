"""The settings that can change what the analysis finds."""

from typing import NamedTuple

DTYPES = ("float16", "bfloat16", "float32", "float64", "uint8", "int8", "int16", "int32", "int64", "bool")


class Input(NamedTuple):
    """A tensor for `forward`."""

    name: str
    """Empty when it is positional."""
    shape: tuple[int | str, ...]
    """A string names one of the deployment's axes."""
    dtype: str = "float32"
    limit: int = 2
    """`verify` draws integers from `range(limit)`."""
    value: str = ""
    """A Python literal, for an input that is a constant and no tensor."""


class Axis(NamedTuple):
    """A size that may vary once the model is exported."""

    name: str
    example: int
    low: int | None = None
    high: int | None = None

    @property
    def other(self) -> int:
        """A second size to try. Doubling keeps whatever divides the example."""
        larger = min(self.example * 2, self.high or self.example * 2)
        return larger if larger > self.example else max(self.example // 2, self.low or 1)


class Deployment(NamedTuple):
    """A model that the project ships. It counts as a real call of each of its targets."""

    name: str
    model: str
    """A class or factory: `file.py:Name`, relative to the folder of `file`, or `package.module:Name`."""
    targets: tuple[str, ...]
    arguments: str = "([], {})"
    """The positional and keyword arguments, as one Python literal."""
    config: str = ""
    """The absolute path of a YAML, JSON or TOML file that gives further keyword arguments."""
    config_key: str = ""
    """The dotted path of the section in it."""
    config_as: str = ""
    """The one argument that gets the whole section, if it is not spread."""
    inputs: tuple[Input, ...] = ()
    axes: tuple[Axis, ...] = ()
    file: str = ""
    """The configuration file that declares it."""
    lines: tuple[tuple[str, int, int], ...] = ()
    """The row and length of the line of each key. The empty key is the declaration itself."""

    def line(self, key: str = "") -> tuple[int, int]:
        lines = {name: (row, length) for name, row, length in self.lines}
        return lines.get(key) or lines.get("", (1, 1))

    def example(self, shape: tuple[int | str, ...]) -> tuple[int, ...]:
        sizes = {axis.name: axis.example for axis in self.axes}
        return tuple(sizes[size] if isinstance(size, str) else size for size in shape)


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
    platforms: tuple[str, ...] = ()
    """Where the project runs, of `linux`, `macos` and `windows`. Empty means that it is not known."""
    deployments: tuple[Deployment, ...] = ()
    """All from one file."""
    only_deployments: bool = False
    """Evaluate nothing else."""
    drafts: bool = False
    """Record what the code is seen to ship, for `modellint init`."""
    verdicts: bool = False
    """Judge every model for the common targets of its framework, even those that yield no findings here."""
    every_factory: bool = False
    """Evaluate each model factory, even in a file with dozens of large ones."""
    exact: bool = False
    """Take no shortcut, and allow far more steps. See `interpreter.limits`."""
    shapes: bool = False
    """Record the shape of each tensor that gets a name. It changes no finding."""
