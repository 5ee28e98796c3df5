"""Annotations as TorchScript reads them."""

import ast
import re
from collections.abc import Callable

from modellint.interpreter import Class, External, Function, Instance, Machine, Seq, constant, options
from modellint.syntax.names import References
from modellint.tools.torchscript.compiler.heap import enum_type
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

_TYPE_COMMENT = re.compile(r"#\s*type:\s*(\(.*)")
_SIMPLE = {"Tensor": TENSOR, "int": INT, "float": FLOAT, "bool": BOOL, "str": STR, "device": DEVICE, "dtype": DTYPE}
_SIMPLE |= {f"{kind}Tensor": TENSOR for kind in ("Bool", "Byte", "Double", "Float", "Half", "Int", "Long")}
_NEED_ITEMS = frozenset({"list", "tuple", "dict", "List", "Dict"})
_REFUSED = frozenset(
    {
        "Callable",
        "Iterable",
        "Literal",
        "Mapping",
        "Module",
        "Sequence",
        "Set",
        "Size",
        "ndarray",
        "object",
        "set",
        "tensor",
    }
)


def declared_type(vm: Machine | None, node: ast.expr, refuse: Callable[[ast.expr], object] = lambda node: None) -> Type:
    """The type that an annotation names. `refuse` is called with each part that TorchScript has no type for.

    Without `vm`, names are taken as they are written.
    """
    match node:
        case ast.Constant(value=None):
            return NONE
        case ast.Constant(value=str(text)):
            return _from_text(text, "eval")[-1]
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
    if not name and vm is not None and isinstance(node, (ast.Name, ast.Attribute)):
        return enum_type(vm, vm.evaluate_or_unknown(node), node)
    return _SIMPLE.get(name, ANY)


def _from_text(text: str, mode: str) -> list[Type]:
    try:
        tree = ast.parse(text.strip(), mode=mode)
    except (SyntaxError, ValueError):
        return [ANY]
    return [declared_type(None, part) for part in ast.iter_child_nodes(tree) if isinstance(part, ast.expr)]


def commented_types(function: Function) -> list[Type] | None:
    """Those of the parameters, then of the result, from `# type: (...) -> ...`. This comment is code to TorchScript."""
    found = _TYPE_COMMENT.search(function.where.piece.text_of(function.node))
    return found and _from_text(found[1], "func_type")


def _name_of(vm: Machine | None, node: ast.expr) -> str:
    """The last part of a standard name. An alias may stand for a whole subscripted type, so it has none."""
    written = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
    if vm is None:
        return written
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


def class_annotation(instance: Instance, name: str) -> ast.expr | None:
    """An attribute's annotation in the class body, where TorchScript looks for it."""
    for base in instance.cls.mro if isinstance(instance.cls, Class) else ():
        if not isinstance(base, Class):
            continue
        body = getattr(base.where.node, "body", ())
        if base.piece is not None:
            pieces = [*base.piece.bindings.get(name, ()), *base.piece.bindings.get("__annotations__", ())]
            body = [node for piece in pieces if not piece.name for node in piece.tree()]
        for node in body:
            match node:
                case ast.AnnAssign(target=ast.Name(id=target)) if target == name:
                    return node.annotation
                case ast.Assign(targets=[ast.Name(id="__annotations__")], value=ast.Dict(keys=keys, values=values)):
                    for key, value in zip(keys, values):
                        if isinstance(key, ast.Constant) and key.value == name:
                            return value
    return None


def annotation_names(instance: Instance, name: str) -> set[str]:
    """The last word of each type in that annotation: `Optional` and `Tensor` for `Optional[torch.Tensor]`."""
    chains = References(filter(None, [annotation := class_annotation(instance, name)])).globals
    has_none = annotation is not None and any(getattr(node, "value", ...) is None for node in ast.walk(annotation))
    return {chain.rpartition(".")[2] for chain in chains} | ({"Optional"} if has_none else set())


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
    return "Final" in annotation_names(instance, name) or listed_in(vm, instance, "__constants__", name)
