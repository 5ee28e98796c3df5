"""Static checks for PyTorch and Paddle model code. `check`, `report` and `shapes` are the Python API."""

import importlib
import sys
from types import ModuleType

__all__ = ["check", "report", "shapes"]
__version__ = "0.1.0"


class _Package(ModuleType):
    """Loads the API on first use. Type checkers read `__init__.pyi`."""

    def __getattr__(self, name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'modellint' has no attribute {name!r}")
        return getattr(importlib.import_module("modellint.api"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `shapes` would put it in the function's place.
        if name not in __all__ or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
