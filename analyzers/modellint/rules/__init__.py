"""One file a rule, in a folder for each family. A rule is found by being defined there."""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modellint.rules.rule import Rule


@cache
def catalogue() -> "tuple[type[Rule[Any]], ...]":
    """Every rule class, by code."""
    from modellint.rules.rule import DEFINED

    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return tuple(sorted(DEFINED, key=lambda rule: rule.code))
