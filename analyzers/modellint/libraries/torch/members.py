"""What torch's namespaces and layers lack. Code that picks an activation by name asks, and goes by the answer.

members.json is generated from the real torch.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from modellint.interpreter import Machine
from modellint.interpreter.described import LACKS, TAKES

_OLDEST = (2, 0)


@cache
def _table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(files(__package__).joinpath("members.json").read_text("utf-8"))
    return table


@cache
def _names(owner: str) -> frozenset[str] | None:
    listed = _table()["spaces"].get(owner, _table()["layers"].get(owner, {}).get("members"))
    return None if listed is None else frozenset(listed.split())


@cache
def _of_any_layer() -> frozenset[str]:
    return frozenset(name for layer in _table()["layers"].values() for name in layer["members"].split())


def _is_covered(vm: Machine) -> bool:
    version = vm.world.project.version("torch")
    return version is None or _OLDEST <= version[:2] <= tuple(_table()["version"])


def _lacks(vm: Machine, owner: str, name: str) -> bool:
    """A layer may be given any name from outside, so it lacks only those that other layers have of their own."""
    names = _names(owner)
    if names is None or name in names or name.startswith("_") or not _is_covered(vm):
        return False
    return owner in _table()["spaces"] or name in _of_any_layer()


def _takes(vm: Machine, layer: str, keyword: str) -> bool:
    keywords = _table()["layers"].get(layer, {}).get("keywords")
    return keywords is None or keyword in keywords.split() or not _is_covered(vm)


LACKS["torch"] = _lacks
TAKES["torch"] = _takes
