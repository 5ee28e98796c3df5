"""Read `modellint.toml`, or the `[tool.modellint]` table of a `pyproject.toml`."""

import json
import os
import re
from typing import Any

from modellint.config import deployments
from modellint.config.errors import ConfigError, did_you_mean
from modellint.config.options import Options
from modellint.config.values import as_table, as_text, as_words

FILE_NAMES = (".modellint.toml", "modellint.toml", "pyproject.toml")
"""In order of precedence."""
KEYS = tuple(field.replace("_", "-") for field in Options._fields if field != "only")
_TEXTS = ("python", "baseline", "cache-dir")
_OTHER_WORDS = {"source": "src", "env": "python", "interpreter": "python", "leaf": "fx-leaves"}
_SWITCHES = ("exact", "fail-on-unknown", "force-exclude", "respect-gitignore")
_OUR_NAME = re.compile(r"mode?l+[-_ ]?l?int(?:er)?", re.IGNORECASE)


def read_text(path: str) -> str:
    """A settings file: UTF-8, or as Notepad and PowerShell save it."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise ConfigError(f"{path}: Cannot read the file: {error.strerror}.") from None
    # Bytes in another encoding are harmless in a comment. In a value, `_parse` refuses them.
    return data.decode(json.detect_encoding(data), "replace")


def load(path: str) -> Options | None:
    """The options in a file. None for a pyproject.toml that has no table of ours."""
    text = read_text(path)
    shared = os.path.basename(path) == "pyproject.toml"
    if shared and not _OUR_NAME.search(text):
        return None
    import tomllib

    try:
        table = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: Not valid TOML: {error}.{_pasted(text)}") from None
    tools = table.get("tool")
    if shared and (misspelt := _misspelt_table(table)):
        raise ConfigError(f"{path}: The table [{misspelt}] would be ignored. Name it [tool.modellint].")
    if isinstance(tools, dict) and "modellint" in tools and (shared or len(table) == 1):
        table = tools["modellint"]
    elif shared:
        return None
    try:
        return _parse(table, path, text).validated(os.path.dirname(path))
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _pasted(text: str) -> str:
    """A sentence on the first character that looks right and is not, as a web page or word processor leaves them."""
    import unicodedata

    found = re.search("^[^#\\n]*?([\\u00a0\\u200b\\u3000\\u2018\\u2019\\u201c\\u201d\\uff0c])", text, re.MULTILINE)
    if not found:
        return ""
    row = text.count("\n", 0, found.end()) + 1
    return f" Line {row} holds the character {unicodedata.name(found[1])}."


def _misspelt_table(document: dict[str, Any]) -> str | None:
    """A table that is meant for us. In a file shared with other tools, nothing else would refuse it."""
    tables = dict(document)
    for parent, table in document.items():
        if parent.lower() in ("tool", "tools") and isinstance(table, dict):
            tables |= {f"{parent}.{name}": value for name, value in table.items()}
    names = (name for name in tables if _OUR_NAME.fullmatch(name.rpartition(".")[2]))
    return next((name for name in names if name != "tool.modellint"), None)


def _parse(table: object, path: str, text: str) -> Options:
    values: dict[str, Any] = {}
    for key, value in _flattened(as_table("tool.modellint", table)).items():
        if key not in KEYS:
            raise ConfigError(f"Unknown key `{key}`.{_hint(key)}")
        if key in _TEXTS:
            value = as_text(key, value)
        elif key in _SWITCHES:
            if not isinstance(value, bool):
                raise ConfigError(f"`{key}` must be true or false, not {value!r}.")
        elif key == "deployments":
            value = deployments.parse(value, path, text)
        elif key == "severity":
            value = {rule: as_text(f"{key}.{rule}", level) for rule, level in as_table(key, value).items()}
        elif key == "per-file-ignores":
            value = {
                as_text(key, glob): as_words(f"{key}.{glob}", rules) for glob, rules in as_table(key, value).items()
            }
        else:
            value = as_words(key, value)
        values[key.replace("-", "_")] = value
    return Options(**values)


def _flattened(table: dict[str, object]) -> dict[str, object]:
    """Ruff keeps `select` and its like in a `lint` table, so that spelling works too."""
    lint = as_table("lint", table.pop("lint", {}))
    for key in lint.keys() & table.keys():
        raise ConfigError(f"`{key}` is set twice: once in the `lint` table and once above it.")
    return table | lint


def _hint(key: str) -> str:
    meant = next((real for word, real in _OTHER_WORDS.items() if word in key), key)
    return did_you_mean(meant, KEYS) or f" The keys are {', '.join(KEYS)}."
