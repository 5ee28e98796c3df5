"""Questions about a module's attributes, which a fix must ask before it changes one."""

import ast

from modellint.interpreter import Instance, Where
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import parent
from modellint.lint.references import assignments, classes_of, is_assigned, references
from modellint.syntax import Piece
from modellint.syntax.nodes import uses

SAME = "(same outputs, same checkpoint keys)"
_PLAIN_METHODS = frozenset({"get", "sort", "reverse", "index", "copy", "setdefault"})
_MODULE_MEMBERS = ("apply", "buffers", "children", "cpu", "cuda", "eval", "half", "modules", "to", "train", "training")


def own_class(where: Where) -> Piece:
    """The class statement that holds a method's node."""
    cls = where.piece.parent
    if cls is None or cls.kind != "class" or where.piece.kind != "def":
        raise NoFix
    return cls


def is_set_once(editor: Editor, name: str) -> bool:
    """Whether this file assigns the attribute nowhere outside constructors."""
    return all(store.piece.name == "__init__" for store in assignments(editor.where, f".{name}"))


def walks_children(cls: Piece) -> bool:
    """Whether the class goes through all its submodules, which a new one would then join."""
    return any(cls.uses(f"self.{name}") for name in ("children", "named_children", "_modules", "_sub_layers"))


def may_become_container(store: Where, name: str) -> bool:
    """Whether a plain list or dict of layers is set once, and used only as the framework's containers can be."""
    for use in references(store, f".{name}"):
        holder = parent(use)
        if isinstance(holder, ast.BinOp) or (isinstance(holder, ast.Attribute) and holder.attr in _PLAIN_METHODS):
            return False
    stores = [use for use in assignments(store, f".{name}") if not isinstance(parent(use), ast.AugAssign)]
    return sum(use.piece.parent is store.piece.parent for use in stores) == 1


def _heirs(name: str, pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.kind == "class" and uses(piece.tree(), name)]


def self_attribute(node: ast.AST) -> str:
    """The name in `self.name`, or ""."""
    match node:
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return name
    return ""


def fresh_attribute(editor: Editor, owner: Instance, wanted: str) -> str:
    """A name for a new attribute that neither the module, its bases nor its subclasses in this file use."""
    classes = [*_heirs(owner.class_name, editor.source.pieces), *classes_of(owner)]
    used = {*(name for cls in classes for name in cls.bindings)}
    used |= {
        name
        for cls in classes
        for name in cls.references.attributes
        if name.startswith(wanted) and cls.uses(f"self.{name}")
    }
    return editor.fresh(wanted, within="", taken={*used, *owner.attrs, *_MODULE_MEMBERS})


def can_become_layer(store: Where, name: str) -> bool:
    """Whether `self.name = function` may store a layer: it is only called on one argument, and never replaced."""
    cls = own_class(store)
    own, stores = references(store, f"self.{name}", [cls]), assignments(store, f".{name}")
    assigned = [use for use in own if is_assigned(use)]
    is_subclassed = bool(_heirs(cls.name, cls.source.pieces))
    if not all(self_attribute(use.node) for use in stores) or (is_subclassed and len(stores) > len(assigned)):
        return False
    for use in assigned:  # torch refuses to put a function where a child was.
        is_branch = isinstance(parent(use.at(use.statement())), ast.If)
        if use.piece.name != "__init__" or (len(assigned) > 1 and not is_branch):
            return False
    if walks_children(cls) or uses(cls.tree(), "Sequential") or uses(cls.tree(), ".Sequential"):
        return False
    return all(use in assigned or _is_plain_call(use.node, parent(use)) or _is_none_test(parent(use)) for use in own)


def _is_plain_call(node: ast.AST, call: ast.AST | None) -> bool:
    return isinstance(call, ast.Call) and call.func is node and len(call.args) == 1 and not call.keywords


def _is_none_test(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Is, ast.IsNot))
