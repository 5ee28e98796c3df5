"""Makes registered submodules out of functional dropout, layers built in `forward`, and plain containers."""

import ast
import re

from modellint.findings import Fix
from modellint.interpreter import Class, Const, Dict, Instance, Seq, Where, options
from modellint.lint import queries as common
from modellint.lint.attributes import fresh_attribute, is_set_once, may_become_container, self_attribute, walks_children
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, require, text
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.syntax import Piece
from modellint.syntax.nodes import COMPREHENSIONS, callee_name, dotted, uses
from modellint.tools.tracing.fixes.operands import is_always_set

_DROPOUTS = {
    "dropout": "Dropout", "dropout1d": "Dropout1d", "dropout2d": "Dropout2d", "dropout3d": "Dropout3d",
    "alpha_dropout": "AlphaDropout", "feature_alpha_dropout": "FeatureAlphaDropout",
}  # fmt: skip
_CONTAINERS = frozenset({"torch.nn.Sequential", "torch.nn.ModuleList", "torch.nn.ModuleDict"})


def dropout_module(where: Where, editor: Editor, function: str) -> Fix:
    """`where` is the call of the functional dropout."""
    call, kind = where.node, _DROPOUTS.get(function.removeprefix("torch.nn.functional."))
    if kind is None or not isinstance(call, ast.Call) or any(isinstance(a, ast.Starred) for a in call.args):
        raise NoFix
    given = dict(zip(("input", "p", "training", "inplace"), call.args)) | {
        k.arg or "**": k.value for k in call.keywords
    }
    require("input" in given and "training" in given and "**" not in given)
    require(self_attribute(given["training"]) == "training")
    settings = [text(where, given["p"])] if "p" in given else []
    settings += [f"inplace={text(where, given['inplace'])}"] if "inplace" in given else []
    read = _settled_attributes(where, [given[key] for key in ("p", "inplace") if key in given])
    for holder in where.enclosing():  # Behind `if self.rate:`, the rate may be None.
        if isinstance(holder, (ast.If, ast.IfExp)) and any(uses(holder.test, f"self.{name}") for name in read):
            kinds = {type(node) for node in ast.walk(holder.test)}
            require(kinds & {ast.Lt, ast.LtE, ast.Gt, ast.GtE} and not kinds & {ast.Is, ast.IsNot})
    layer = f"{editor.name_for(f'torch.nn.{kind}')}({', '.join(settings)})"
    stem = (
        re.sub(r"_?(p|prob|rate|ratio|dropout|drop)$", "", read[0]).removesuffix("dropout").strip("_") if read else ""
    )
    name = _register(where, editor, f"{stem}_drop".lstrip("_"), layer)
    editor.replace(where, f"self.{name}({bare(where, given['input'])})")
    if changing := [attribute for attribute in read if not is_set_once(editor, attribute)]:
        editor.changes(f"it ignores later changes of `{changing[0]}`")
    return editor.safe(f"use an `nn.{kind}` submodule ({SAME})")


def build_in_init(where: Where, editor: Editor, layer: Instance, has_state: bool) -> Fix:
    """`where` is the call that makes the layer."""
    call = where.node
    if not isinstance(call, ast.Call) or callee_name(call) != layer.class_name:
        raise NoFix
    read = _settled_attributes(where, [call])
    is_repeated = any(isinstance(node, (ast.For, ast.While, *COMPREHENSIONS)) for node in where.enclosing())
    require(not (has_state and is_repeated))
    wanted = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", layer.class_name).lower().replace("leakyre", "leaky_re")
    name = _register(where, editor, wanted, text(where, call), reuse=not has_state)
    editor.replace(where, f"self.{name}")
    if has_state:
        return editor.unsafe(
            "make it once, in `__init__` (its weights are now kept and trained, and add checkpoint keys)"
        )
    is_modal = isinstance(layer.cls, Class) or any(kind in layer.class_name for kind in ("Dropout", "Norm", "RReLU"))
    if is_modal or not all(is_set_once(editor, attribute) for attribute in read):
        return editor.unsafe("make it once, in `__init__` (it now follows .eval(), and keeps its first arguments)")
    return editor.safe(f"make it once, in `__init__` ({SAME})")


def module_container(where: Where, editor: Editor) -> Fix:
    """`where` is the assignment of a plain list or dict of layers, or of parameters."""
    statement, owner = where.statement(), where.frame.receiver
    match statement:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)], value=value):
            held = owner.attrs.get(name) if isinstance(owner, Instance) else None
        case _:
            raise NoFix
    if isinstance(held, Dict):
        require(all(isinstance(key, str) and key and "." not in key and not hasattr(dict, key) for key in held.table))
        kind, items = "Dict", list(held.table.values())
    elif isinstance(held, Seq):
        kind, items = "List", list(held.content.values)
    else:
        raise NoFix
    members = [one for item in items for one, _ in options(item)]
    are_layers = all(map(is_layer, members))
    require(are_layers or all(isinstance(one, Tensor) and one.role == "parameter" for one in members))
    kind = ("Module" if are_layers else "Parameter") + kind
    require(
        not isinstance(owner, Instance) or not isinstance(owner.cls, Class) or not owner.cls.described & _CONTAINERS
    )
    if isinstance(value, ast.Name):  # The container copies the list, so it would miss later changes.
        later = common.loads(common.function_of(where).body)
        require(all(use.id != value.id or use.col_offset <= value.col_offset for use in later))
    require(may_become_container(where, name))
    container = editor.name_for(f"torch.nn.{kind}")
    if isinstance(value, (ast.List, ast.Dict)) and not any(ast.iter_child_nodes(value)):
        editor.replace(value, f"{container}()")
    else:
        is_bare_tuple = isinstance(value, ast.Tuple) and not where.piece.text_of(value).startswith("(")
        common.surround(editor, value, value, f"{container}(" + "[" * is_bare_tuple, "]" * is_bare_tuple + ")")
    effect = "its layers are now trained, follow .eval()," if are_layers else "its parameters are now trained,"
    return editor.unsafe(f"use `nn.{kind}` ({effect} and add checkpoint keys)")


def parameter_outermost(where: Where, editor: Editor) -> Fix:
    """`nn.Parameter(values) * scale`."""
    match where.statement():
        case ast.Assign(
            value=ast.BinOp(left=ast.Call(func=callee, args=[values], keywords=[]) as call, right=scale) as whole
        ):
            require(callee_name(call) == "Parameter" and isinstance(scale, (ast.Constant, ast.Name)))
            require(isinstance(scale, ast.Constant) or isinstance(where.frame.vars.get(text(where, scale)), Const))
        case _:
            raise NoFix
    rest = text(where, whole).removeprefix(text(where, call))
    require(rest != text(where, whole))
    editor.replace(whole, f"{text(where, callee)}({common.operand(where, values)}{rest})")
    return editor.unsafe(
        "make the scaled value the parameter (same outputs; it is now trained, and adds a checkpoint key)"
    )


def _owner(where: Where) -> tuple[Instance, Class, Piece]:
    """The layer whose method this is, the class that defines the method, and that class's source."""
    layer, function = where.frame.receiver, where.frame.function
    cls = function.owner if function else None
    if not isinstance(layer, Instance) or cls is None or cls.piece is None or where.piece.parent is not cls.piece:
        raise NoFix
    require(where.frame.vars.get("self") is layer and "torch.nn.Module" in cls.described)
    require(not cls.described & _CONTAINERS and not walks_children(cls.piece))
    return layer, cls, cls.piece


def _settled_attributes(where: Where, nodes: list[ast.expr]) -> list[str]:
    """The attributes of `self` that these read. Raises NoFix unless they can be computed at the end of `__init__`."""
    layer, cls, piece = _owner(where)
    initial = piece.bindings.get("__init__", [])
    shadowed = {
        name for p in initial for f in p.tree() if isinstance(f, ast.FunctionDef) for name in common.locals_of(f)
    }
    variables = common.locals_of(common.function_of(where)) | shadowed
    read = []
    for name in common.loads(nodes):
        access = common.parent(where.at(name))
        if name.id != "self" or not isinstance(access, ast.Attribute):
            require(name.id not in variables)
            continue
        require(is_always_set(layer, access.attr))
        setter = layer.stores[access.attr].frame.function
        require(setter is not None and setter.owner in cls.mro)  # A subclass sets it only afterwards.
        read.append(access.attr)
    return read


def _register(where: Where, editor: Editor, wanted: str, code: str, *, reuse: bool = True) -> str:
    """The name of an attribute that `__init__` sets to this layer."""
    layer, _, piece = _owner(where)
    initial = piece.bindings.get("__init__", [None])[-1]
    if initial is not None:
        callees = {dotted(node.func) for node in common.walk(initial.tree()) if isinstance(node, ast.Call)}
        require(callees.isdisjoint(("self", "self.forward", f"self.{where.piece.name}")))
        for known, store in layer.stores.items() if reuse else ():
            is_same = isinstance(store.node, ast.Assign) and store.at(store.node.value).text == code
            if is_same and known.startswith(wanted) and store.piece is initial and is_always_set(layer, known):
                return known
    name = fresh_attribute(editor, layer, wanted)
    if initial is not None:
        editor.add_attribute(piece, name, code)
        return name
    require(isinstance(layer.cls, Class) and not any(isinstance(base, Class) for base in layer.cls.mro[1:]))
    first = next(member for member in piece.members if member.kind == "def")
    require(not first.decorators)
    editor.needs_attribute(name)
    editor.insert_before(
        common.at_piece(where, first), f"def __init__(self):\n    super().__init__()\n    self.{name} = {code}\n"
    )
    return name
