"""The checks that are always on want only lookups from TorchScript, and most models plainly have none."""

import ast
import builtins
from functools import lru_cache
from typing import NamedTuple

from modellint.interpreter import Const, Function, Instance, Machine, Seq, Value, options
from modellint.lint.attributes import self_attribute
from modellint.lint.references import classes_of
from modellint.models.layers import descendants, is_layer
from modellint.models.tensors import Tensor
from modellint.syntax import Piece
from modellint.syntax.nodes import dotted, walk

_STARTS = ("property", "export", "script_method")
_NO_NAMES = (Tensor, Seq, Function)


class _Look(NamedTuple):
    """What in one method has the look of a lookup."""

    is_plain: bool
    """It calls what it has just looked up."""
    keys: frozenset[str]
    """The attributes by which it picks something, or which it hands to a function."""
    tables: frozenset[str]
    """The attributes whose items it calls."""


def may_look_up(vm: Machine, root: Instance) -> bool:
    """Whether compiling is worth its time."""
    by_class: dict[Value, list[Instance]] = {}
    for part in descendants(root):
        by_class.setdefault(part.cls, []).append(part)
    members = [
        (piece, parts) for parts in by_class.values() for cls in classes_of(parts[0]) for piece in cls.members or [cls]
    ]
    compiled = _compiled({piece for piece, _ in members})
    for piece, parts in members:
        for look in filter(any, map(_look_of, piece.tree())) if piece in compiled else ():
            if look.is_plain or any(_may_be_name(vm, part, key) for part in parts for key in look.keys):
                return True
            if not all(is_layer(part.attrs.get(name)) for part in parts for name in look.tables):
                return True
    return False


def _compiled(members: set[Piece]) -> set[Piece]:
    """Those that TorchScript starts from, and all whose names they use. A local class comes whole."""
    found = [
        piece
        for piece in members
        if piece.name == "forward"
        or piece.parent is None
        or any(name.rpartition(".")[2] in _STARTS for name in piece.decorators)
    ]
    waiting = members.difference(found)
    for piece in found:
        named = {other for other in waiting if other.name in piece.references.attributes}
        found += named
        waiting -= named
    return set(found)


def _may_be_name(vm: Machine, part: Instance, chain: str) -> bool:
    name, _, rest = chain.partition(".")
    value = part.attrs.get(name) or part.lookup(vm, name)
    if value is None or name == "training":
        return False
    if rest and is_layer(value):
        return _may_be_name(vm, value, rest)
    return any(
        isinstance(one.value, str) if isinstance(one, Const) else not (isinstance(one, _NO_NAMES) or is_layer(one))
        for one, _ in options(value)
    )


@lru_cache(maxsize=4096)
def _look_of(method: ast.AST) -> _Look:
    nodes = list(walk(method))
    called = {dotted(node.func) for node in nodes if isinstance(node, ast.Call)}
    is_plain, keys, tables = False, set(), set()
    for node in nodes:
        keys.add(_key(node))
        match node:
            case ast.Call(func=ast.Subscript(value=table, slice=key)) if self_attribute(table):
                tables.add(self_attribute(table))
                is_plain |= bool(self_attribute(key))
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(), *_]):
                pass
            case ast.Call(func=ast.Subscript() | ast.Call() | ast.Name(id="getattr")):
                is_plain = True
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in called:
                is_plain |= any(map(_key, walk(value)))
    return _Look(is_plain, frozenset(keys - {""}), frozenset(tables))


def _key(node: ast.AST) -> str:
    """What follows `self.` in the key of an item, or in the first argument of a call."""
    match node:
        case ast.Call(func=ast.Name(id=name)) if hasattr(builtins, name):
            return ""
        case (
            ast.Subscript(slice=key)
            | ast.Call(func=ast.Name() | ast.Attribute(attr="get"), args=[key, *_])
            | ast.Call(args=[key], keywords=[])
        ):
            return dotted(key).removeprefix("self.") if dotted(key).startswith("self.") else ""
    return ""
