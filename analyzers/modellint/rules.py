"""The catalogue of rules. A rule is found by being defined in a tool's `rules` folder, or in `lint/input`."""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modellint.lint.rule import Rule


@cache
def catalogue() -> "tuple[type[Rule[Any]], ...]":
    """Every rule class, by code."""
    from modellint import lint, tools
    from modellint.lint.rule import DEFINED

    for module in pkgutil.walk_packages(lint.__path__, f"{lint.__name__}."):
        importlib.import_module(module.name)
    tools.load()
    return tuple(sorted(DEFINED, key=lambda rule: rule.code))
