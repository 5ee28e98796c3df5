"""Match a call or an operator against its overloads, as TorchScript's schema matching does.

script_overloads.json is generated from the real torch. An overload is `name:type` words, with `=` after one that has a
default, `+` after a list that one number can stand for, and `*` before a keyword-only one. The result's type is last.
`t` stands for any one type.
"""

import ast
import json
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    DEVICE,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    STR,
    TENSOR,
    Type,
    is_a,
    optional,
    present,
)

_VARIABLE = Type("t")
_NAMED = {"Device": DEVICE, "NoneType": NONE, "t": _VARIABLE, "tVal": _VARIABLE}
_SPREAD = ("List[int]", "List[float]", "List[Tensor]", "List[bool]", "List[str]", "List[Any]")
_SCALARS = (INT, FLOAT, NUMBER)

Given = Sequence[tuple[str | None, Type]]
"""The keyword, if any, and the type of each argument."""


class Formal(NamedTuple):
    name: str
    type: Type
    is_required: bool
    is_keyword_only: bool
    repeats: bool
    """Whether one number stands for a whole list, as for a kernel size."""
    spreads: bool
    """Whether the items of a list may be given one by one, as in `view(2, 2)`."""
    is_generic: bool = False
    """Whether its type is that of a container's items, which no tensor or bool is converted to."""


class Mismatch(NamedTuple):
    position: int | None
    """Of the argument. None for one that is missing."""
    formal: Formal | None
    """None for an argument that has no place."""


class Match(NamedTuple):
    result: Type = ANY
    mismatches: Sequence[Mismatch] = ()
    """Those of the nearest overload, if none fits."""
    narrows: bool = False
    """Whether it fits only once a tensor is turned into a number."""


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
        case ast.Subscript(value=ast.Name(id="List" | "Tuple" | "Dict" as kind), slice=inner):
            return Type(kind.lower(), tuple(map(_type, inner.elts if isinstance(inner, ast.Tuple) else [inner])))
        case ast.Name(id=name):
            return _NAMED.get(name, Type(name))
    return NONE if isinstance(node, ast.Constant) else ANY


@cache
def parsed(text: str) -> Type:
    return _type(ast.parse(text, mode="eval").body)


@cache
def _overloads(name: str) -> list[tuple[list[Formal], Type]]:
    found = []
    for *words, result in map(str.split, _table().get(name, ())):
        formals = []
        for word in words:
            label, _, written = word.strip("*=+").partition(":")
            formals.append(
                Formal(label, parsed(written), "=" not in word, "*" in word, "+" in word, written in _SPREAD)
            )
        found.append((formals, parsed(result)))
    return found


def has_overloads(name: str) -> bool:
    return name in _table()


def match(name: str, given: Given) -> Match:
    return _match(name, tuple(given))


@cache
def _match(name: str, given: tuple[tuple[str | None, Type], ...]) -> Match:
    """The first overload that needs no conversion wins, and else the first that fits."""
    overloads = [_instantiated(*overload, given) for overload in _overloads(name)]
    is_known = all(kind.is_known for _, kind in given)
    tried: list[list[Mismatch]] = []
    for converts in (is_a, _converts):
        tried = [_mismatches(formals, given, converts) for formals, _ in overloads]
        if fitting := [overload for overload, mismatches in zip(overloads, tried) if not mismatches]:
            formals, result = fitting[0]
            if not is_known:
                return Match(result if all(result == other for _, other in fitting) else ANY)
            return Match(
                result, (), any(kind == TENSOR and one.type in _SCALARS for one, (_, kind) in zip(formals, given))
            )

    def distance(mismatches: list[Mismatch]) -> int:
        return sum(3 if None in one else 1 if is_near(one, given) else 2 for one in mismatches)

    return Match(ANY, min(tried, key=distance, default=()))


def _instantiated(formals: list[Formal], result: Type, given: Given) -> tuple[list[Formal], Type]:
    """The first argument that mentions `t` says what it is."""
    bound = next(filter(None, (_bound(one.type, kind) for one, (_, kind) in zip(formals, given))), ANY)

    def filled(kind: Type) -> Type:
        if kind.kind == "optional":
            return optional(filled(kind.items[0]))
        return bound if kind == _VARIABLE else Type(kind.kind, tuple(map(filled, kind.items)))

    formals = [one._replace(type=filled(one.type), is_generic=one.type == _VARIABLE) for one in formals]
    return formals, filled(result)


def _bound(wanted: Type, given: Type) -> Type | None:
    if wanted == _VARIABLE:
        return given
    if wanted.kind == "optional":
        return _bound(present(wanted), present(given))
    if given == ANY:
        return ANY if any(_bound(item, ANY) for item in wanted.items) else None
    return next(filter(None, map(_bound, wanted.items, given.items)), None)


def is_near(mismatch: Mismatch, given: Given) -> bool:
    """Whether the argument would fit as a float, or once None is ruled out."""
    if mismatch.position is None or mismatch.formal is None:
        return False
    found = given[mismatch.position][1]
    return (found == INT and present(mismatch.formal.type) == FLOAT) or (
        found.kind == "optional" and _converts(mismatch.formal.type, present(found))
    )


def _mismatches(formals: list[Formal], given: Given, converts: Callable[[Type, Type], bool]) -> list[Mismatch]:
    waiting = [index for index, (keyword, _) in enumerate(given) if keyword is None]
    named = {keyword: index for index, (keyword, _) in enumerate(given) if keyword is not None}
    last = next((formal for formal in reversed(formals) if not formal.is_keyword_only), None)
    found = []
    for formal in formals:
        if waiting and not formal.is_keyword_only:
            is_spread = formal is last and formal.spreads and not formal.repeats and converts is _converts
            if is_spread and (len(waiting) > 1 or not _fits(formal, given[waiting[0]][1], _converts)):
                items, waiting = waiting, []
                spread = formal._replace(type=formal.type.items[0]) if len(items) > 1 else formal
                found += [Mismatch(at, spread) for at in items if not converts(formal.type.items[0], given[at][1])]
                continue
            position = waiting.pop(0)
        elif formal.name in named:
            position = named.pop(formal.name)
        else:
            found += [Mismatch(None, formal)] if formal.is_required else []
            continue
        found += [] if _fits(formal, given[position][1], converts) else [Mismatch(position, formal)]
    return found + [Mismatch(position, None) for position in (*waiting[:1], *named.values())]


def _fits(formal: Formal, given: Type, converts: Callable[[Type, Type], bool]) -> bool:
    if formal.is_generic and given != NUMBER:
        return is_a(formal.type, given)
    return converts(formal.type, given) or (formal.repeats and is_a(present(formal.type).items[0], given))


def _converts(wanted: Type, given: Type) -> bool:
    if is_a(wanted, given):
        return True
    wanted = present(wanted)
    if given.kind == "tuple" and wanted.kind == "list":
        return all(is_a(wanted.items[0], item) for item in given.items)
    if given.kind == wanted.kind == "tuple" and len(given.items) == len(wanted.items):
        return all(map(_converts, wanted.items, given.items))
    return (wanted in _SCALARS and given in (TENSOR, BOOL, NUMBER)) or (wanted, given) == (DEVICE, STR)
