"""Lasting changes that a tool makes to a layer, which a later pickle or copy trips over."""

import ast
from typing import NamedTuple

from modellint.interpreter import Instance, Machine, Where


class Mark(NamedTuple):
    where: Where
    what: str
    """A noun phrase, such as "a layer that `to_static` has converted"."""
    pickle: str = ""
    """The exception that pickling raises, or nothing if it works."""
    deepcopy: str = ""
    advice: str = ""


class Reparametrization(NamedTuple):
    """A tensor of a layer that is computed from others."""

    where: Where
    function: str
    """The qualified name of the function that set this up."""
    hooked: bool
    """Whether a hook computes it and keeps it as an attribute, as opposed to `torch.nn.utils.parametrize`."""


def marks(owner: Instance) -> dict[str, Mark]:
    return owner.notes.get("uncopyable", {})  # type: ignore[no-any-return]


def mark_uncopyable(
    vm: Machine,
    owner: Instance,
    node: ast.AST,
    *,
    key: str,
    what: str,
    pickle: str = "",
    deepcopy: str = "",
    advice: str = "",
) -> None:
    """From now on, pickling or copying anything that holds `owner` raises these exceptions."""
    owner.note(vm, "uncopyable", marks(owner) | {key: Mark(vm.where(node), what, pickle, deepcopy, advice)})


def unmark(vm: Machine, owner: Instance, key: str) -> None:
    if key in marks(owner):
        owner.note(vm, "uncopyable", {other: mark for other, mark in marks(owner).items() if other != key})


def reparametrizations(layer: Instance) -> dict[str, Reparametrization]:
    return layer.notes.get("reparametrized", {})  # type: ignore[no-any-return]
