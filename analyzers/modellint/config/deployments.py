"""Read `[[tool.modellint.deployments]]`. What can be told from the file alone is refused here, with its line."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from modellint.config.errors import ConfigError, did_you_mean
from modellint.config.options import check_targets
from modellint.config.values import as_table, as_text, as_words
from modellint.settings import DTYPES, Axis, Deployment, Input
from modellint.text.lines import LINE_END

KEYS = ("name", "model", "targets", "arguments", "config", "config-key", "config-as", "inputs", "axes")
INPUT_KEYS = ("name", "shape", "dtype", "limit", "value")
AXIS_KEYS = ("example", "min", "max")
NAME = r"\w[\w.-]*"
BATCH_EXAMPLE = 2
"""For an axis that only ever comes first. Export would fix one whose example is 1."""
_TABLE = re.compile(r"""\s*\[\[?\s*([\w.\s"'-]+?)\s*\]\]?\s*(?:#.*)?""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*[=.]""")
Lines = dict[str, tuple[int, int]]


def parse(value: object, path: str, text: str) -> tuple[Deployment, ...]:
    if not isinstance(value, list) or not all(isinstance(table, dict) for table in value):
        raise ConfigError("`deployments` must be a list of tables. Start each with [[tool.modellint.deployments]].")
    rows = LINE_END.split(text)
    headed, found = _declarations(rows), {}
    for index, table in enumerate(value):
        lines = headed[index] if len(headed) == len(value) else _inline(rows, table.get("name"))
        reader = _Reader(table, path, lines)
        deployment = reader.read()
        with reader.at("name"):
            if deployment.name in found:
                raise ConfigError("Another deployment has this name.")
        found[deployment.name] = deployment
    return tuple(found.values())


def no_such_deployment(name: str, declared: list[str]) -> ConfigError:
    listed = f" The deployments are {', '.join(declared)}." if declared else " `modellint init` declares some."
    return ConfigError(f"There is no deployment `{name}`.{did_you_mean(name, declared) or listed}")


def _declarations(rows: list[str]) -> list[Lines]:
    """The lines of each table and of its keys, as `tomllib` gives no positions."""
    found: list[Lines] = []
    is_open = False
    for number, row in enumerate(rows, 1):
        place = (number, len(row.rstrip()))
        if (header := _TABLE.fullmatch(row)) and not header[1].isdigit():
            parts = re.sub(r"""[\s"']""", "", header[1]).removeprefix("tool.modellint.").split(".")
            is_open = parts == ["deployments"]
            if is_open:
                found.append({"": place})
            elif parts[0] == "deployments" and found:
                found[-1].setdefault(parts[1], place)
        elif is_open and (key := _KEY.match(row)):
            found[-1].setdefault(key[1], place)
    return found


def _inline(rows: list[str], name: object) -> Lines:
    named = [n for n, row in enumerate(rows) if f'"{name}"' in row or f"'{name}'" in row]
    index = next(iter(named or [n for n, row in enumerate(rows) if "deployments" in row]), 0)
    return {"": (index + 1, len(rows[index].rstrip()))}


def _refuse_unknown(table: dict[str, Any], keys: tuple[str, ...], what: str) -> None:
    for key in [key for key in table if key not in keys]:
        hint = did_you_mean(key, keys) or f" The keys are {', '.join(keys)}."
        raise ConfigError(f"Unknown key `{key}`{what}.{hint}")


def _count(key: str, value: object, least: int) -> int:
    if type(value) is not int or value < least:
        raise ConfigError(f"`{key}` must be a whole number of at least {least}, not {value!r}.")
    return value


def _literal(key: str, value: object) -> str:
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        raise ConfigError(f"`{key}` can hold only finite numbers, strings, booleans, lists and tables.") from None
    return repr(value)


class _Reader:
    def __init__(self, table: dict[str, Any], path: str, lines: Lines) -> None:
        self.table = table
        self.path = path
        self.lines = lines

    @contextmanager
    def at(self, key: str) -> Iterator[Any]:
        """Yields the key's value, and adds its line to an error."""
        try:
            yield self.table.get(key)
        except ConfigError as error:
            name = f" `{self.table['name']}`" if isinstance(self.table.get("name"), str) else ""
            raise ConfigError(f"Line {self.lines.get(key, self.lines[''])[0]}, deployment{name}: {error}") from None

    def text(self, key: str, pattern: str, form: str) -> str:
        with self.at(key) as value:
            if value is not None and not re.fullmatch(pattern, as_text(key, value)):
                raise ConfigError(f"`{key}` must be {form}, not {value!r}.")
            return value or ""

    def read(self) -> Deployment:
        for key in self.table:
            with self.at(key):
                _refuse_unknown({key: None}, KEYS, "")
        for key in ("name", "model", "targets"):
            with self.at(key) as value:
                if value is None or value == []:
                    raise ConfigError(f"`{key}` is missing.")
        for key in ("config-key", "config-as"):
            with self.at(key) as value:
                if value is not None and "config" not in self.table:
                    raise ConfigError(f"`{key}` needs `config`.")
        with self.at("targets") as value:
            check_targets(targets := as_words("targets", value))
        with self.at("arguments") as value:
            given = (
                (value, {}) if isinstance(value, list) else ([], as_table("arguments", {} if value is None else value))
            )
            arguments = _literal("arguments", given)
        with self.at("inputs") as value:
            inputs = _inputs([] if value is None else value)
        with self.at("axes" if "axes" in self.table else "inputs"):
            axes = _axes(as_table("axes", self.table.get("axes", {})), inputs)
        config = self.text("config", r"(?i).+\.(ya?ml|json|toml)", "the path of a YAML, JSON or TOML file")
        return Deployment(
            name=self.text("name", NAME, "a word of letters, digits, `-`, `_` and `.`"),
            model=self.text("model", r".+:[^\W\d][\w.]*", "`file.py:Name` or `package.module:Name`"),
            targets=tuple(dict.fromkeys(targets)),
            arguments=arguments,
            config=config and os.path.normpath(os.path.join(os.path.dirname(self.path), config)),
            config_key=self.text("config-key", ".+", "the dotted path of a section"),
            config_as=self.text("config-as", r"[^\W\d]\w*", "the name of a parameter"),
            inputs=inputs,
            axes=axes,
            file=self.path,
            lines=tuple((key, *place) for key, place in self.lines.items()),
        )


def _inputs(value: object) -> tuple[Input, ...]:
    if not isinstance(value, list) or not all(isinstance(table, dict) for table in value):
        raise ConfigError('`inputs` must be a list of tables, such as [{ shape = ["batch", 3, 224, 224] }].')
    inputs = tuple(map(_input, value))
    names = [one.name for one in inputs]
    if any(earlier and not later for earlier, later in zip(names, names[1:])):  # noqa: RUF007
        raise ConfigError("An input without a name cannot follow one with a name.")
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise ConfigError(f"The input `{twice}` is given twice.")
    return inputs


def _input(table: dict[str, Any]) -> Input:
    _refuse_unknown(table, INPUT_KEYS, " in an input")
    name, shape = as_text("name", table.get("name", "")), table.get("shape")
    if "value" in table:
        if table.keys() - {"name", "value"}:
            raise ConfigError("An input with a `value` is no tensor, so it takes no shape, dtype or limit.")
        return Input(name, (), value=_literal("value", table["value"]))
    if not isinstance(shape, list):
        raise ConfigError('An input needs a `shape` that is a list, such as ["batch", 3, 224, 224].')
    for size in shape:
        if not (size.isidentifier() if isinstance(size, str) else type(size) is int and size >= 0):
            raise ConfigError(
                f'{size!r} is no size. Give a whole number, or a name such as "batch" for one that varies.'
            )
    dtype = as_text("dtype", table.get("dtype", "float32")).removeprefix("torch.").removeprefix("paddle.")
    if dtype not in DTYPES:
        raise ConfigError(f"Unknown dtype `{dtype}`. The dtypes are {', '.join(DTYPES)}.")
    if "limit" in table and "int" not in dtype:
        raise ConfigError("Only an input of integers takes a `limit`.")
    return Input(name, tuple(shape), dtype, _count("limit", table.get("limit", 2), 1))


def _axes(table: dict[str, Any], inputs: tuple[Input, ...]) -> tuple[Axis, ...]:
    names = list(dict.fromkeys(size for one in inputs for size in one.shape if isinstance(size, str)))
    for name in [name for name in table if name not in names]:
        raise ConfigError(f"No input has the axis `{name}`.{did_you_mean(name, names)}")
    axes = []
    for name in names:
        given = table.get(name, {})
        given = given if isinstance(given, dict) else {"example": given}
        _refuse_unknown(given, AXIS_KEYS, f" in the axis `{name}`")
        low, high = (_count(f"{name}.{key}", given[key], 1) if key in given else None for key in ("min", "max"))
        if "example" not in given and any(name in one.shape[1:] for one in inputs):
            raise ConfigError(f"The axis `{name}` needs an example size, as in `axes = {{ {name} = 224 }}`.")
        example = _count(name, given.get("example", max(BATCH_EXAMPLE, low or 0)), 2)
        if not (low or 0) <= example <= (high or example) or (low is not None and low == high):
            raise ConfigError(f"The axis `{name}` needs min <= example <= max, and min below max.")
        axes.append(Axis(name, example, low, high))
    return tuple(axes)
