"""Questions about a module's attributes, which a fix must ask before it changes one."""

import ast
import re

from modellint.interpreter import Class, Frame, Instance, Where
from modellint.lint.editor import Editor, NoFix
from modellint.syntax import Piece

SAME = "(same outputs, same checkpoint keys)"
_WALKS_CHILDREN = re.compile(r"self\.((named_)?children\(|_modules\b)")
_MODULE_MEMBERS = ("apply", "buffers", "children", "cpu", "cuda", "eval", "half", "modules", "to", "train", "training")


def own_class(where: Where) -> Piece:
    """The class statement that holds a method's node."""
    cls = where.piece.parent
    if cls is None or cls.kind != "class" or where.piece.kind != "def":
        raise NoFix
    return cls


def is_set_once(editor: Editor, name: str) -> bool:
    """Whether this file assigns the attribute nowhere outside constructors."""
    store = re.compile(rf"\.{re.escape(name)}\s*(:[^=\n]*)?[-+*/|&]?=(?!=)")
    pieces = [part for piece in editor.source.pieces for part in (piece.members if piece.kind == "class" else [piece])]
    return not any(piece.name != "__init__" and store.search(piece.text) for piece in pieces)


def self_attribute(node: ast.AST) -> str:
    """The name in `self.name`, or ""."""
    match node:
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return name
    return ""


def fresh_attribute(editor: Editor, owner: Instance, wanted: str) -> str:
    """A name for a new attribute that neither the module, its bases nor its subclasses in this file use."""
    bases = [base for base in owner.cls.mro if isinstance(base, Class)] if isinstance(owner.cls, Class) else []
    heirs = [p for p in editor.source.pieces if p.kind == "class" and owner.class_name in p.text.partition(":")[0]]
    texts = [piece.text for piece in (*heirs, *(base.where.piece for base in bases))]
    used = {name for text in texts for name in re.findall(r"(?:\bself\.|\bdef )(\w+)", text)}
    return editor.fresh(wanted, within="", taken={*used, *owner.attrs, *_MODULE_MEMBERS})


def uses_of(cls: Piece, name: str) -> list[tuple[Piece, ast.AST, ast.AST]]:
    """Each `self.name` in the methods of a class, with its piece and its parent node."""
    return [
        (piece, node, parent)
        for piece in cls.members
        if f"self.{name}" in piece.text
        for statement in piece.tree()
        for parent in ast.walk(statement)
        for node in ast.iter_child_nodes(parent)
        if self_attribute(node) == name
    ]


def in_piece(where: Where, piece: Piece, node: ast.AST) -> Where:
    """A node of another piece in the same file."""
    return Where(Frame(where.frame.namespace, piece, {}), node)


def can_become_layer(store: Where, name: str) -> bool:
    """Whether `self.name = function` may store a layer: it is only called on one argument, and never replaced."""
    cls = own_class(store)
    stores = re.findall(rf"\.{re.escape(name)}\s*=(?!=)", cls.source.skeleton)
    uses = uses_of(cls, name)
    assigned = [(piece, parent) for piece, node, parent in uses if node in getattr(parent, "targets", ())]
    own_stores = len(re.findall(rf"self\.{re.escape(name)}\s*=(?!=)", cls.source.skeleton))
    is_subclassed = re.search(rf"^\s*class \w+\([^)]*\b{cls.name}\b", cls.source.skeleton, re.MULTILINE)
    if len(stores) > own_stores or (is_subclassed and own_stores > len(assigned)):
        return False
    for piece, statement in assigned:  # torch refuses to put a function where a child was.
        is_branch = isinstance(in_piece(store, piece, statement).enclosing()[0], ast.If)
        if piece.name != "__init__" or (len(assigned) > 1 and not is_branch):
            return False
    if any(_WALKS_CHILDREN.search(piece.text) for piece in cls.members) or "Sequential" in cls.text.partition(":")[0]:
        return False
    return all(
        node in getattr(parent, "targets", ()) or _is_plain_call(node, parent) or _is_none_test(parent)
        for _, node, parent in uses
    )


def _is_plain_call(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and parent.func is node and len(parent.args) == 1 and not parent.keywords


def _is_none_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Is, ast.IsNot))
