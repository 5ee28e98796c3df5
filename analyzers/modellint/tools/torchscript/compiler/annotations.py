"""Annotations as TorchScript reads them."""

import ast
import re
from collections.abc import Callable

from modellint.interpreter import Class, External, Instance, Machine, Seq, constant, options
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
)

_SIMPLE = {"Tensor": TENSOR, "int": INT, "float": FLOAT, "bool": BOOL, "str": STR, "device": DEVICE, "dtype": DTYPE}
_NEED_ITEMS = frozenset({"list", "tuple", "dict", "List", "Dict"})
_REFUSED = frozenset(
    {"Callable", "Iterable", "Literal", "Mapping", "Module", "Sequence", "Set", "Size", "ndarray", "set"}
)


def declared_type(vm: Machine, node: ast.expr, refuse: Callable[[ast.expr], object] = lambda node: None) -> Type:
    """The type that an annotation names. `refuse` is called with each part that TorchScript has no type for."""
    match node:
        case ast.Constant(value=None):
            return NONE
        case ast.BinOp(op=ast.BitOr(), left=left, right=right):
            return _union([declared_type(vm, left, refuse), declared_type(vm, right, refuse)])
        case ast.Subscript(value=head, slice=inner):
            name, parts = _name_of(vm, head), inner.elts if isinstance(inner, ast.Tuple) else [inner]
            if name in _REFUSED or any(isinstance(part, ast.Constant) and part.value is ... for part in parts):
                refuse(node)
                return ANY
            return _generic(name.lower(), [declared_type(vm, part, refuse) for part in parts])
    name = _name_of(vm, node)
    if name in _REFUSED or name in _NEED_ITEMS:
        refuse(node)
    return _SIMPLE.get(name, ANY)


def _name_of(vm: Machine, node: ast.expr) -> str:
    """The last part of a standard name. An alias may stand for a whole subscripted type, so it has none."""
    written = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
    value = vm.evaluate_or_unknown(node) if written else None
    return written if isinstance(value, External) and value.name.lower().endswith(f".{written.lower()}") else ""


def _generic(name: str, items: list[Type]) -> Type:
    if name in ("optional", "union"):
        return _union([*items, NONE] if name == "optional" else items)
    fits = name == "tuple" or len(items) == {"list": 1, "dict": 2}.get(name)
    return Type(name, tuple(items)) if fits else ANY


def _union(members: list[Type]) -> Type:
    others = [member for member in members if member != NONE]
    if len(others) != 1:
        return ANY
    return optional(others[0]) if NONE in members else others[0]


def class_annotation(instance: Instance, name: str) -> str:
    """The text of an attribute's annotation in the class body, where TorchScript looks for it."""
    pattern = re.compile(rf"\s*{re.escape(name)}\s*:([^=\n]*)")
    for base in instance.cls.mro if isinstance(instance.cls, Class) else ():
        if not isinstance(base, Class):
            continue
        if base.piece is None:
            for node in getattr(base.where.node, "body", ()):
                if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.target.id == name:
                    return base.where.piece.text_of(node.annotation)
        else:
            for member in base.piece.members:
                if member.kind == "other" and (found := pattern.match(member.text)):
                    return found[1].partition("#")[0].strip()
            for member in base.piece.bindings.get("__annotations__", ()):
                if found := re.search(rf"""["']{re.escape(name)}["']:(.*)""", member.text):
                    return found[1].strip()
    return ""


def listed_in(vm: Machine, instance: Instance, listing: str, name: str) -> bool:
    """Whether a list of names such as `__constants__` may hold this one."""
    names = instance.attrs.get(listing) or instance.lookup(vm, listing)
    if names is None:
        return False
    return any(
        not isinstance(one, Seq) or not one.content.exact or name in map(constant, one.content.values)
        for one, _ in options(names)
    )


def is_final(vm: Machine, instance: Instance, name: str) -> bool:
    return "Final" in class_annotation(instance, name) or listed_in(vm, instance, "__constants__", name)
