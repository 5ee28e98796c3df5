"""One folder for each downstream tool. A tool is found by the `TOOLS` of its folder's `__init__`."""

import importlib
import pkgutil
from functools import cache

from modellint.tool import Tool

_FOLDERS = [importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]
_FOUND: list[Tool] = [tool for folder in _FOLDERS for tool in getattr(folder, "TOOLS", ())]
TOOLS = {tool.name: tool for tool in sorted(_FOUND, key=lambda tool: tool.rank)}


@cache
def load() -> None:
    """Import the modules of each folder, which register the tools' calls and inspectors. Subfolders may not."""
    for folder in _FOLDERS:
        for module in pkgutil.iter_modules(folder.__path__, f"{folder.__name__}."):
            if not module.ispkg:
                importlib.import_module(module.name)
