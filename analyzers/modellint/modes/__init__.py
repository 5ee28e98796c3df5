"""One file for each way of running a model. Each registers itself with `runner.runs`."""

import importlib
import pkgutil
from functools import cache


@cache
def load() -> None:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
