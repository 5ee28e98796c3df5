"""What a framework's namespaces and layers lack. Code that picks an activation by name asks, and goes by the answer.

Each members.json is generated from the real framework.
"""

import json
from functools import cached_property
from importlib.resources import files
from typing import Any

from modellint.interpreter import Machine
from modellint.interpreter.described import INVENTORIES


class _Inventory:
    def __init__(self, package: str, distribution: str, oldest: tuple[int, int]) -> None:
        """The table holds from the `oldest` release to the one that it was made with."""
        self._package = package
        self._distribution = distribution
        self._oldest = oldest

    @cached_property
    def _table(self) -> dict[str, Any]:
        table: dict[str, Any] = json.loads(files(__package__).joinpath(self._package, "members.json").read_bytes())
        return table

    @cached_property
    def _lacking(self) -> dict[str, frozenset[str]]:
        """A layer may be given any name from outside, so it lacks only those that other layers have of their own."""
        own = {name: frozenset(layer["members"].split()) for name, layer in self._table["layers"].items()}
        every = frozenset[str]().union(*own.values())
        return {name: every - members for name, members in own.items()}

    def _holds(self, vm: Machine) -> bool:
        version = vm.world.project.version(self._distribution)
        return version is None or self._oldest <= version[:2] <= tuple(self._table["version"])

    def lacks(self, vm: Machine, owner: str, name: str) -> bool:
        listed = self._table["spaces"].get(owner)
        is_missing = name in self._lacking.get(owner, ()) if listed is None else f" {name} " not in f" {listed} "
        return is_missing and not name.startswith("_") and self._holds(vm)

    def takes(self, vm: Machine, cls: str, keyword: str) -> bool:
        keywords = self._table["layers"].get(cls, {}).get("keywords")
        return keywords is None or keyword in keywords.split() or not self._holds(vm)


INVENTORIES["torch"] = _Inventory("torch", "torch", (2, 0))
INVENTORIES["paddle"] = _Inventory("paddle", "paddlepaddle", (3, 0))
