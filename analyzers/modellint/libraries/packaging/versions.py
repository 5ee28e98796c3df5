"""`torch.__version__`, and the parsers that it is given to. Code for another release than the installed one is dead."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable

from modellint.interpreter import Bound, Call, Const, External, Items, Machine, Plain, Seq, Value, boolean, constant
from modellint.interpreter.described import VALUES, each, handles
from modellint.interpreter.objects import python_or
from modellint.interpreter.operators import COMPARISONS

_RELEASE = re.compile(r"\d{1,9}(\.\d{1,9}){0,3}")
_NEWEST_TESTED = {"torch": (2, 14, 1), "paddlepaddle": (3, 3, 1)}
"""Assumed where neither the environment nor the project's pins say."""
_SPLIT = "modellint.Version.split"


class _Version(Plain):
    """That of an installed distribution, or a literal. Only a parsed one, or torch's own, compares by its numbers."""

    __slots__ = ("distribution", "is_parsed", "literal")

    def __init__(self, distribution: str = "", literal: str = "", is_parsed: bool = True) -> None:
        super().__init__(label=distribution and f"{distribution}.__version__")
        self.distribution, self.literal, self.is_parsed = distribution, literal, is_parsed

    def release(self, vm: Machine) -> tuple[int, ...] | None:
        if not self.distribution:
            return _numbers(self.literal)
        version = vm.world.project.version
        return version(self.distribution) or version(f"{self.distribution}-gpu") or _NEWEST_TESTED[self.distribution]

    def operate(self, vm: Machine, operator: str, other: Value | None, node: ast.AST, reflected: bool) -> Value | None:
        if operator not in COMPARISONS or not self.is_parsed:
            return None
        mine, theirs = (
            self.release(vm),
            other.release(vm) if isinstance(other, _Version) else _numbers(python_or(other)),
        )
        if not mine or not theirs:
            return None
        sides = [(*release, 0, 0, 0)[:4] for release in (mine, theirs)]
        if sides[0] == sides[1] and operator not in ("GtE", "Lt"):
            return None  # A local part, such as `+cpu`, would decide.
        return boolean(COMPARISONS[operator](*(sides[::-1] if reflected else sides)))

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name in ("major", "minor") and len(release := self.release(vm) or ()) > 1:
            return Const(release[name == "minor"])
        if name == "base_version":
            return _Version(self.distribution, self.literal, False)
        return Bound(External(_SPLIT), self) if name == "split" else super().attribute(vm, name, node)

    def outline(self) -> Hashable:
        return _Version, self.distribution, self.literal, self.is_parsed


def _numbers(version: object) -> tuple[int, ...] | None:
    if isinstance(version, tuple):
        return version if all(type(part) is int for part in version) else None
    return tuple(map(int, version.split("."))) if isinstance(version, str) and _RELEASE.fullmatch(version) else None


@handles(_SPLIT)
def _split(vm: Machine, call: Call) -> Value:
    version, separator = call.arg(0), constant(call.get(1)) if len(call.values()) == 2 else None
    release = (version.release(vm) or ()) if isinstance(version, _Version) else ()
    if separator == "." and len(release) > 1:
        return Seq(vm, "list", Items((Const(str(release[0])), Const(str(release[1])), Plain(str))), call.node)
    return Plain(list)


@handles(*each("packaging.version", "parse Version"), *each("distutils.version", "LooseVersion StrictVersion"))
def _parse(vm: Machine, call: Call) -> Value:
    text = call.arg(0, "version")
    if isinstance(text, _Version):
        return _Version(text.distribution, text.literal)
    return _Version(literal=constant(text)) if isinstance(constant(text), str) else Plain()


VALUES["torch.__version__"] = lambda: _Version("torch")
VALUES["paddle.__version__"] = lambda: _Version("paddlepaddle", is_parsed=False)
