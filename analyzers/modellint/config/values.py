"""Checks of the type of one value in a configuration file."""

import json
import re

from modellint.config.errors import ConfigError


def as_table(key: str, value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ConfigError(f"`{key}` must be a table, not {value!r}.")
    return value


def as_text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise ConfigError(f"`{key}` must be a string, not {value!r}.")
    if "\ufffd" in value or "\0" in value:
        raise ConfigError(f"`{key}` holds bytes that are not UTF-8 text. Save the file as UTF-8.")
    return value


def as_words(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        example = f", such as {_as_list(key, value)}" if isinstance(value, str) else f", not {value!r}"
        raise ConfigError(f"`{key}` must be a list of strings{example}.")
    return tuple(as_text(key, item) for item in value)


def _as_list(key: str, text: str) -> str:
    """What a string such as `fx, pickle` meant. A path may hold spaces, and a glob a comma in braces."""
    separator = r",(?![^{]*\})|\n" if key.endswith(("exclude", "src")) else r"[,\s]"
    return json.dumps([word.strip() for word in re.split(separator, text) if word.strip()], ensure_ascii=False)
