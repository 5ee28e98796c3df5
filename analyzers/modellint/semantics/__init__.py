"""What builtins and framework names do. The frameworks themselves are never read or imported."""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from modellint.semantics.library import Semantics


@cache
def load() -> "Semantics":
    """Fill the tables from every module of this package."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    from modellint.semantics import library, registry

    for table in (registry.canonical, registry.ancestors):
        table.cache_clear()
    return library.Semantics()
