"""The catalogue of rules. A rule is found by being defined in a tool's `rules` folder, or in `lint/input`.

To import them all takes a good part of a short run. So `scripts/generate-rule-docs` lists them in `rule_index.json`.
"""

import importlib
import json
import os
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from modellint.lint.rule import Rule

INDEX = os.path.join(os.path.dirname(__file__), "rule_index.json")


class Listed(NamedTuple):
    code: str
    name: str
    targets: tuple[str, ...]
    facts: tuple[str, ...]
    """The names of the classes of fact that it judges."""
    place: str
    """`module:class`."""

    @classmethod
    def of(cls, rule: "type[Rule[Any]]") -> "Listed":
        facts = tuple(fact.__name__ for fact in (rule.fact if isinstance(rule.fact, tuple) else (rule.fact,)))
        return cls(rule.code, rule.name, tuple(rule.targets), facts, f"{rule.__module__}:{rule.__name__}")


@cache
def index() -> tuple[Listed, ...]:
    """Every rule, by code, without importing any."""
    with open(INDEX, "rb") as file:
        rows = json.load(file)
    return tuple(Listed(code, name, tuple(targets), tuple(facts), place) for code, name, targets, facts, place in rows)


@cache
def rules_for(fact: type, target: str) -> "list[Rule[Any]]":
    """Those that judge this class of fact under this target."""
    names = {cls.__name__ for cls in fact.__mro__}
    listed = [one for one in index() if target in one.targets and not names.isdisjoint(one.facts)]
    return [rule() for one in listed if issubclass(fact, (rule := pkgutil.resolve_name(one.place)).fact)]


@cache
def catalogue() -> "tuple[type[Rule[Any]], ...]":
    """Every rule class, by code."""
    from modellint import lint, tools
    from modellint.lint.rule import DEFINED

    for package in (lint, tools):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return tuple(sorted(DEFINED, key=lambda rule: rule.code))
