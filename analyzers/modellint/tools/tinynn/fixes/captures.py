"""Replace a captured builtin by something that TinyNN sees: a layer, a direct call, or a function that makes one."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Function, Instance, Partial, Where
from modellint.interpreter.where import span, spanning
from modellint.lint.activations import LAYERS, layer_for_partial
from modellint.lint.attributes import SAME, can_become_layer, self_attribute
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import parent
from modellint.lint.references import references
from modellint.syntax.nodes import callee_name
from modellint.tools.tinynn.mode import LostBuiltin


def store_layer(fact: LostBuiltin, editor: Editor) -> Fix | None:
    """`self.act = F.gelu` becomes `self.act = nn.GELU()`."""
    if fact.holder is None or fact.name not in LAYERS:
        return None
    _, attribute, store = fact.holder
    value, taken = getattr(store.node, "value", None), fact.taken.node
    if store.piece is not editor.where.piece and store.piece.source is not editor.source:
        return None
    is_imported = isinstance(taken, ast.ImportFrom) and isinstance(value, ast.Name) and value.id not in store.frame.vars
    is_partial = isinstance(value, ast.Call) and value.args[:1] == [taken] and callee_name(value) == "partial"
    is_direct = _is_fixed(taken) and (
        value is taken or (isinstance(value, ast.IfExp) and taken in (value.body, value.orelse))
    )
    if value is None or not (is_imported or is_partial or is_direct) or not can_become_layer(store, attribute):
        return None
    code = layer_for_partial(value, fact.name, editor) if is_partial else _layer(fact, editor)
    editor.replace(store.at(taken if is_direct else value), code)
    return editor.safe(f"use `{code}` {SAME}")


def _is_fixed(node: ast.AST) -> bool:
    """Whether it names the same function for every instance, unlike `getattr(F, name)`."""
    return isinstance(node, ast.Attribute) or (isinstance(node, ast.Call) and isinstance(node.args[-1], ast.Constant))


def _layer(fact: LostBuiltin, editor: Editor) -> str:
    return f"{editor.name_for(f'torch.nn.{LAYERS[fact.name]}')}()"


def replace_installed(fact: LostBuiltin, editor: Editor) -> Fix | None:
    """`ACT2FN["gelu"]` becomes `nn.GELU()`, when the layer that it builds does nothing but call the builtin."""
    match editor.where.node:
        case ast.Subscript(slice=ast.Constant()) | ast.Call(args=[ast.Constant()], keywords=[]) if fact.holder:
            layer, attribute, store = fact.holder
        case _:
            return None
    if (
        fact.name not in LAYERS
        or getattr(store.node, "value", None) is not fact.taken.node
        or not _only_calls(fact, layer)
    ):
        return None
    if isinstance(layer.attrs.get(attribute), (Partial, Bound)) or not _evaluates_to(editor.where, layer):
        return None
    editor.replace(editor.where, code := _layer(fact, editor))
    return editor.safe(f"use `{code}` {SAME}")


def _evaluates_to(expression: Where, layer: Instance) -> bool:
    """Whether it gives this very layer, rather than a model that holds one somewhere."""
    if isinstance(expression.node, ast.Subscript):
        made = layer.where.frame
        return made.name.endswith(".__getitem__") and made.call is expression.node
    owner, statement = expression.frame.receiver, expression.statement()
    if (
        not isinstance(owner, Instance)
        or not isinstance(statement, ast.Assign)
        or statement.value is not expression.node
    ):
        return False
    return owner.attrs.get(self_attribute(statement.targets[0])) is layer


def _only_calls(fact: LostBuiltin, layer: Instance) -> bool:
    function = fact.where.frame.function
    match function.node if isinstance(function, Function) and function.name == "forward" else None:
        case ast.FunctionDef(body=[ast.Return(value=ast.Call(args=[ast.Name()], keywords=[]) as call)]):
            return call is fact.where.node
    return False


def call_directly(fact: LostBuiltin, editor: Editor) -> Fix | None:
    """After `from torch.nn.functional import gelu`, each `gelu(x)` becomes `F.gelu(x)`."""
    statement, called = fact.taken.node, getattr(fact.where.node, "func", None)
    if (
        not isinstance(statement, ast.ImportFrom)
        or not isinstance(called, ast.Name)
        or fact.where.path != fact.taken.path
    ):
        return None
    alias = next((one for one in statement.names if (one.asname or one.name) == called.id), None)
    if alias is None or len(editor.source.bindings.get(called.id, ())) != 1:
        return None
    space, _, last = fact.name.rpartition(".")
    calls = _calls_of(editor.where, called.id)
    code = f"{editor.name_for(space)}.{last}"
    for site in calls:
        editor.replace(site, code)
    is_unused = len(references(editor.where, called.id)) == len(calls) and called.id not in (
        editor.source.index.exports or ()
    )
    if is_unused and len(statement.names) == 1 and not editor.source.path.endswith("__init__.py"):
        editor.remove(fact.taken)
    elif is_unused and len(statement.names) > 1:
        editor.replace(fact.taken.at(_with_comma(statement.names, alias)), "")
    return editor.safe(f"call `{code}` by its full name {SAME}")


def _with_comma(aliases: list[ast.alias], alias: ast.alias) -> ast.AST:
    index = aliases.index(alias)
    if index:
        return spanning(span(aliases[index - 1])[1], span(alias)[1])
    return spanning(span(alias)[0], span(aliases[1])[0])


def _calls_of(where: Where, name: str) -> list[Where]:
    found = references(where, name)
    calls = [use for use in found if getattr(parent(use), "func", None) is use.node]
    for piece in {call.piece for call in calls}:
        is_parameter = any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(piece.tree()[0]))
        if is_parameter or any(use.piece is piece and use not in calls for use in found):
            raise NoFix  # It may be a local variable here.
    return calls


def wrap_in_function(fact: LostBuiltin, editor: Editor) -> Fix | None:
    """A table entry, default or argument `F.gelu` becomes a top-level function that calls it."""
    taken, call = fact.taken, fact.where.node
    if (
        not isinstance(taken.node, ast.Attribute)
        or not isinstance(call, ast.Call)
        or len(call.args) != 1
        or call.keywords
    ):
        return None
    is_class_attribute = taken.piece.parent is not None and taken.piece.kind == "other"
    if is_class_attribute or callee_name(parent(taken)) == "partial":
        return None  # As a class attribute, a function would be given `self`.
    name = editor.fresh(f"_{taken.node.attr}")
    editor.add_top_level(
        f"def {name}(x):\n    return {editor.name_for(fact.name.rpartition('.')[0])}.{fact.name.rpartition('.')[2]}(x)"
    )
    editor.replace(taken, name)
    return editor.unsafe(f"use a function `{name}` that calls it (same outputs and keys; it takes only the tensor)")
