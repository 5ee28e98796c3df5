"""Match a call of one of torch's functions against its overloads, as TorchScript's schema matching does.

script_overloads.json is generated from the real torch. An overload is `name:type` words, with `=` after one that has a
default, `+` after a list that one number can stand for, and `*` before a keyword-only one. The result's type is last.
"""

import ast
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    DEVICE,
    DTYPE,
    FLOAT,
    INT,
    NONE,
    STR,
    TENSOR,
    Type,
    optional,
    present,
)

NUMBER = Type("number")
_SIMPLE = {str(one): one for one in (TENSOR, INT, FLOAT, BOOL, STR, NUMBER)} | {"Device": DEVICE}
_REFLECTED = frozenset(f"torch.{name}" for name in ("add", "sub", "mul", "div", "eq", "ne", "lt", "le", "gt", "ge"))
"""TorchScript has further overloads of these, for a number on the left."""

Given = Sequence[tuple[str | None, Type]]
"""The keyword, if any, and the type of each argument."""


class Formal(NamedTuple):
    name: str
    type: Type
    is_required: bool
    is_keyword_only: bool
    repeats: bool
    """Whether one number stands for a whole list, as for a kernel size."""


class Mismatch(NamedTuple):
    position: int | None
    """Of the argument. None for one that is missing."""
    formal: Formal | None
    """None for an argument that has no place."""


class Match(NamedTuple):
    result: Type = ANY
    mismatches: Sequence[Mismatch] = ()
    """Those of the nearest overload, if none fits."""


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(
        files("modellint.tools.torchscript").joinpath("script_overloads.json").read_text("utf-8")
    )
    return table


def _type(node: ast.expr) -> Type:
    match node:
        case ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return optional(_type(inner))
        case ast.Subscript(value=ast.Name(id="List" | "Tuple" as kind), slice=inner):
            return Type(kind.lower(), tuple(map(_type, inner.elts if isinstance(inner, ast.Tuple) else [inner])))
    return _SIMPLE.get(getattr(node, "id", ""), ANY)


@cache
def _parsed(text: str) -> Type:
    return _type(ast.parse(text, mode="eval").body)


@cache
def _overloads(name: str) -> list[tuple[list[Formal], Type]]:
    found = []
    for *words, result in map(str.split, _table().get(name, ())):
        formals = []
        for word in words:
            label, _, written = word.strip("*=+").partition(":")
            formals.append(Formal(label, _parsed(written), "=" not in word, "*" in word, "+" in word))
        found.append((formals, ANY if "number" in result else _parsed(result)))
    return found


def has_overloads(name: str) -> bool:
    return name in _table()


def match(name: str, given: Given) -> Match:
    is_reflected = name in _REFLECTED and (not given or given[0] != (None, TENSOR))
    if is_reflected or any(keyword == "out" for keyword, _ in given):
        return Match()
    tried = [(_mismatches(formals, given), result) for formals, result in _overloads(name)]
    if results := {result for mismatches, result in tried if not mismatches}:
        return Match(results.pop() if len(results) == 1 else ANY)

    def distance(mismatches: list[Mismatch]) -> int:
        return sum(3 if None in one else 1 if is_near(one, given) else 2 for one in mismatches)

    return Match(ANY, min((mismatches for mismatches, _ in tried), key=distance, default=()))


def is_near(mismatch: Mismatch, given: Given) -> bool:
    """Whether the argument would fit as a float, or once None is ruled out."""
    if mismatch.position is None or mismatch.formal is None:
        return False
    found = given[mismatch.position][1]
    return (found == INT and present(mismatch.formal.type) == FLOAT) or (
        found.kind == "optional" and _converts(mismatch.formal.type, present(found))
    )


def _mismatches(formals: list[Formal], given: Given) -> list[Mismatch]:
    waiting = [index for index, (keyword, _) in enumerate(given) if keyword is None]
    named = {keyword: index for index, (keyword, _) in enumerate(given) if keyword is not None}
    last = next((formal for formal in reversed(formals) if not formal.is_keyword_only), None)
    found = []
    for formal in formals:
        if waiting and not formal.is_keyword_only:
            is_spread = formal is last and formal.type.kind == "list" and not formal.repeats
            if is_spread and (len(waiting) > 1 or not _fits(formal, given[waiting[0]][1])):
                items, waiting = waiting, []
                spread = formal._replace(type=formal.type.items[0]) if len(items) > 1 else formal
                found += [Mismatch(at, spread) for at in items if not _converts(formal.type.items[0], given[at][1])]
                continue
            position = waiting.pop(0)
        elif formal.name in named:
            position = named.pop(formal.name)
        else:
            found += [Mismatch(None, formal)] if formal.is_required else []
            continue
        found += [] if _fits(formal, given[position][1]) else [Mismatch(position, formal)]
    return found + [Mismatch(position, None) for position in (*waiting[:1], *named.values())]


def _fits(formal: Formal, given: Type) -> bool:
    return _converts(formal.type, given) or (formal.repeats and _is_a(present(formal.type).items[0], given))


def _converts(wanted: Type, given: Type) -> bool:
    if _is_a(wanted, given):
        return True
    wanted = present(wanted)
    if given.kind == "tuple" and wanted.kind == "list":
        return all(_is_a(wanted.items[0], item) for item in given.items)
    if given.kind == wanted.kind == "tuple" and len(given.items) == len(wanted.items):
        return all(map(_converts, wanted.items, given.items))
    return (wanted in (INT, FLOAT, NUMBER) and given in (TENSOR, BOOL)) or (wanted, given) == (DEVICE, STR)


def _is_a(wanted: Type, given: Type) -> bool:
    given = INT if given == DTYPE else given
    if ANY in (wanted, given) or wanted == given or (wanted == NUMBER and given in (INT, FLOAT)):
        return True
    if wanted.kind == "optional":
        return given == NONE or _is_a(present(wanted), present(given))
    return (
        wanted.kind == given.kind
        and len(wanted.items) == len(given.items)
        and (bool(wanted.items) and all(map(_is_a, wanted.items, given.items)))
    )
