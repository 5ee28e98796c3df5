"""Fill the tables of described names from every module that adds rows to them."""

import importlib
import pkgutil
from functools import cache

from modellint import libraries, models, tools
from modellint.interpreter import described, errands, python
from modellint.models.events import EVIDENCE
from modellint.models.library import Semantics


@cache
def load() -> Semantics:
    for package in (python, models, libraries):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    tools.load()
    errands.TOOL_CALLS.update(".".join(name.split(".")[-2:]) for name in EVIDENCE - {"copy.deepcopy"})
    for table in (described.canonical, described.ancestors):
        table.cache_clear()
    return Semantics()
