"""The arguments of a deployment's model, as plain data. `check` and `verify` both build it from these."""

import ast
import os
from collections.abc import Callable
from typing import Any

from modellint.project import Unusable
from modellint.project.configs import BadConfig, Entry, parse
from modellint.settings import Deployment

MOST_VALUES = 20_000
"""A YAML file can repeat an alias until it means billions."""


class Unresolved(Exception):
    """The deployment leads to no model. `key` is the one whose line is to blame."""

    def __init__(self, key: str, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.key = key
        self.advice = advice


def arguments_of(deployment: Deployment, read: Callable[[str], str]) -> tuple[list[Any], dict[str, Any]]:
    """`arguments` win over the config file."""
    positional, named = ast.literal_eval(deployment.arguments)
    if not deployment.config:
        return positional, named
    name, suffix = os.path.basename(deployment.config), os.path.splitext(deployment.config)[1][1:].lower()
    try:
        section = parse(read(deployment.config), "yaml" if suffix == "yml" else suffix)
    except (Unusable, BadConfig) as error:
        raise Unresolved("config", f"`{name}` cannot be read, as {error}") from None
    for key in filter(None, deployment.config_key.split(".")):
        if not isinstance(section.value, dict) or key not in section.value:
            raise Unresolved("config-key", f"`{name}` has no section `{deployment.config_key}`")
        section = section.value[key]
    data = _plain(section, name)
    if deployment.config_as:
        return positional, {deployment.config_as: data, **named}
    if not isinstance(data, dict) or not all(isinstance(key, str) for key in data):
        raise Unresolved("config", f"`{name}` does not map names to values", "Pass it whole with `config-as`.")
    return positional, {**data, **named}


def _plain(root: Entry, name: str) -> Any:
    left = MOST_VALUES

    def convert(entry: Entry, depth: int) -> Any:
        nonlocal left
        left -= 1
        advice = "Name a factory that loads it, and pass the path in `arguments`."
        if left < 0 or depth > 50:
            raise Unresolved("config", f"`{name}` holds more than {MOST_VALUES:,} values, or holds itself", advice)
        if entry.tag not in ("", "python/tuple"):
            raise Unresolved("config", f"`{name}` uses the tag `{entry.tag}`, which only code can construct", advice)
        if isinstance(entry.value, dict):
            return {key: convert(item, depth + 1) for key, item in entry.value.items()}
        if isinstance(entry.value, list):
            return (tuple if entry.tag else list)(convert(item, depth + 1) for item in entry.value)
        return entry.value

    return convert(root, 0)
