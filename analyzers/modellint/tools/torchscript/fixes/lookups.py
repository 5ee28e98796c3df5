"""Move a lookup from `forward` to `__init__`."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Const, Dict, External, Function, Instance, Partial, Seq, Value, Where
from modellint.interpreter.objects import payload
from modellint.libraries.torch.names import FUNCTIONAL, is_c_builtin, is_storable
from modellint.lint.attributes import SAME, fresh_attribute, is_set_once, own_class, self_attribute
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.models.layers import is_layer, is_layer_class
from modellint.models.stock_layers import STOCK_LAYERS
from modellint.tools.torchscript.compiler.scope import assigned_names
from modellint.tools.tracing.lookups import is_table


def move_to_init(lookup: Where, owner: Instance, source: Value | None, editor: Editor) -> Fix:
    """`source` is the table, namespace or helper, where it is known."""
    cls, node = own_class(lookup), lookup.node
    if isinstance(source, Instance) and not is_table(source):
        raise NoFix  # A method cannot be stored, and a second name for a child adds checkpoint keys.
    match lookup.enclosing():
        case [ast.Call() as built, ast.Call() | ast.Assign() as outer, *_] if built.func is node and _builds(
            built, outer
        ):
            node = built
    settings = settings_read(lookup, node, owner)
    entries = _entries(source)
    if any(isinstance(entry, Partial) or (isinstance(entry, Function) and entry.is_lambda) for entry in entries):
        raise NoFix  # Stored, these would neither compile nor pickle.
    name = fresh_attribute(editor, owner, "act_fn" if "act" in owner.attrs or cls.uses(".act_fn") else "act")
    editor.add_attribute(cls, name, one_line(editor.text(node)))
    for twin in ast.walk(lookup.piece.tree()[0]):
        if type(twin) is type(node) and ast.dump(twin) == ast.dump(node):
            editor.replace(twin, f"self.{name}")
    done = f"look it up once, in `__init__`, as `self.{name}`"
    if entries and all(map(is_harmless, entries)) and all(is_set_once(editor, setting) for setting in settings):
        return editor.unsafe(f"{done} {SAME}")
    return editor.unsafe(
        f"{done} (the name is then fixed, any weights join the checkpoint, and TinyNN loses a C builtin)"
    )


def _builds(call: ast.Call, outer: ast.AST) -> bool:
    """Whether this calls a class from the table, as in `TABLE[name]()(x)`, rather than applying a function."""
    return not call.args or (isinstance(outer, ast.Call) and outer.func is call)


def settings_read(lookup: Where, node: ast.AST, owner: Instance) -> list[str]:
    """The attributes that the lookup reads. Gives up unless a constructor can evaluate it too."""
    method, constructor = lookup.piece.tree()[0], own_class(lookup).bindings.get("__init__", [lookup.piece])[-1].tree()
    scopes = [method, *constructor]
    local = {*assigned_names(scopes), *(n.arg for scope in scopes for n in ast.walk(scope) if isinstance(n, ast.arg))}
    local |= {
        n.id
        for c in ast.walk(method)
        if isinstance(c, ast.comprehension)
        for n in ast.walk(c.target)
        if isinstance(n, ast.Name)
    }
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - {"self"}
    settings = [name for part in ast.walk(node) if (name := self_attribute(part))]
    is_guarded = any(isinstance(outer, (ast.If, ast.IfExp, ast.Try, ast.BoolOp)) for outer in lookup.enclosing())
    if names & local or is_guarded:  # The test may be what keeps a missing key from being looked up.
        raise NoFix
    if any(is_layer(owner.attrs.get(name)) for name in settings):
        raise NoFix
    for name in settings:
        store = owner.stores.get(name)
        if (
            store is None
            or store.frame.name.rpartition(".")[2] != "__init__"
            or store.piece.parent is not lookup.piece.parent
        ):
            raise NoFix
    return settings


def _entries(source: Value | None) -> list[Value]:
    table = source and payload(source)
    values = list(table.table.values()) if isinstance(table, Dict) else []
    return [value.content.values[0] if isinstance(value, Seq) and value.content.values else value for value in values]


def is_harmless(entry: Value) -> bool:
    """Whether every tool accepts it as an attribute, and it has neither weights nor a training mode."""
    if isinstance(entry, Function):
        return not entry.is_local
    if not isinstance(entry, External):
        return isinstance(entry, Const)
    if is_layer_class(entry):
        stock = STOCK_LAYERS.get(entry.name)
        return stock is not None and not stock.weights and "Dropout" not in entry.name and "RReLU" not in entry.name
    return entry.name.startswith(f"{FUNCTIONAL}.") and is_storable(entry.name) and not is_c_builtin(entry.name)
