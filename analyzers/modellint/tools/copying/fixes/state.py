"""Write `__getstate__` and `__setstate__`, so that attributes are left out of a copy and made anew."""

import ast
from typing import NamedTuple

from modellint.findings import Fix
from modellint.interpreter import Class, External, Frame, Instance, Value, Where
from modellint.interpreter.objects import Opaque
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.models.layers import is_layer
from modellint.syntax import Piece
from modellint.tools.copying import catalog
from modellint.tools.copying.catalog import Renewal, Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.scopes import assigned_attribute, free_names, local_names, own_method


class _Entry(NamedTuple):
    name: str
    remake: str
    """The expression that makes it again. Without one a copy holds None."""
    is_exact: bool


def leave_out(fact: Obstacle, editor: Editor) -> Fix:
    """One fix covers all such attributes of the class, so their findings share its edits."""
    link = next((step for step in fact.step.chain() if step.owner is not None), None)
    if link is None or link.owner is None or link.store is None or not isinstance(link.owner.cls, Class):
        raise NoFix
    owner, name = link.owner, assigned_attribute(link.store)[0]
    cls, _ = own_method(link.store)
    sources = [base.piece for base in link.owner.cls.mro if isinstance(base, Class)]
    for piece in sources:
        special = (
            "__slots__",
            "__reduce__",
            "__reduce_ex__",
            *(() if piece is cls else ("__getstate__", "__setstate__")),
        )
        if piece is None or not piece.bindings.keys().isdisjoint(special):
            raise NoFix
    emptied = _empty_container(link.store) if link is not fact.step and fact.sort is Sort.GRAPH_TENSOR else ""
    if name.startswith("__") or (link is not fact.step and fact.sort is not Sort.RESOURCE and not emptied):
        raise NoFix
    renewals = {
        other: row.renewal
        for other, value in owner.attrs.items()
        if (row := _row(value)) and not other.startswith("__")
    }
    if "__getstate__" in cls.bindings or name not in renewals:
        renewals = {name: fact.renewal if link is fact.step else Renewal.NEVER}
    stores = {other: link.store if other == name else owner.stores.get(other) for other in renewals}
    entries = [
        _Entry(name, emptied, False) if emptied and other == name else _entry(other, renewals[other], store, editor)
        for other, store in stores.items()
        if store and store.piece.parent is cls
    ]
    missing = [f"self.{entry.name}" for entry in entries if not entry.remake]
    if fact.sort is not Sort.GRAPH_TENSOR and any(
        p.uses(one) for p in cls.bindings.get("forward", ()) for one in missing
    ):
        raise NoFix  # The copy could not run.
    _write_getstate(editor, link.store, cls, entries)
    _write_setstate(editor, link.store, cls, entries, is_layer(owner))
    listed = " and ".join(f"`{entry.name}`" for entry in entries)
    if all(entry.is_exact for entry in entries):
        return editor.safe(
            f"leave {listed} out of the saved state and make it anew on load (same outputs, same checkpoint keys)"
        )
    effects = [
        f"{'a new, empty' if entry.remake else 'None for'} `{entry.name}`" for entry in entries if not entry.is_exact
    ]
    return editor.unsafe(f"leave {listed} out of the saved state (a copy gets {' and '.join(effects)})")


def _empty_container(store: Where) -> str:
    """The literal with which the constructor starts a list or dict that `forward` fills."""
    match assigned_attribute(store)[1] if store.piece.name == "__init__" else None:
        case ast.Dict(keys=[]):
            return "{}"
        case ast.List(elts=[]):
            return "[]"
    return ""


def _row(value: Value) -> catalog.Row | None:
    name = (
        value.cls.name if isinstance(value, Instance) else value.name if isinstance(value, (Opaque, External)) else ""
    )
    row = (catalog.NAMED if isinstance(value, External) else catalog.MADE).get(name)
    return row if row is not None and row.sort is Sort.RESOURCE else None


def _entry(name: str, renewal: Renewal, store: Where, editor: Editor) -> _Entry:
    try:
        _, value = assigned_attribute(store)
        _, method = own_method(store)
    except NoFix:
        return _Entry(name, "", False)
    needs = {used.id for used in free_names(value)} & local_names(store).keys()
    is_always_set = method.name == "__init__" and store.node in method.body
    if needs <= {"self"} and is_always_set and renewal is not Renewal.NEVER:
        return _Entry(name, one_line(editor.text(value, store.piece)), renewal is Renewal.SAME)
    return _Entry(name, "", False)


def _existing(store: Where, cls: Piece, name: str) -> tuple[Where, ast.FunctionDef] | None:
    if name not in cls.bindings:
        return None
    piece = cls.bindings[name][-1]
    method = next(iter(piece.tree()), None)
    if not isinstance(method, ast.FunctionDef) or not method.body or method.args.args[0].arg != "self":
        raise NoFix
    if any(isinstance(node, ast.Return) for statement in method.body[:-1] for node in ast.walk(statement)):
        raise NoFix
    return Where(Frame(store.frame.namespace, piece, {}), method.body[-1]), method


def _write_getstate(editor: Editor, store: Where, cls: Piece, entries: list[_Entry]) -> None:
    def lines(state: str) -> list[str]:
        return [f'{state}["{entry.name}"] = None' for entry in entries]

    existing = _existing(store, cls, "__getstate__")
    if existing is None:
        body = ["state = self.__dict__.copy()", *lines("state"), "return state"]
        editor.add_method(cls, "\n    ".join(["def __getstate__(self):", *body]))
        return
    last, _ = existing
    found = last.piece.references
    is_a_copy = found.callees.keys() & {"copy", "dict"} or found.kinds & {ast.Dict, ast.DictComp}
    if not is_a_copy or not isinstance(last.node, ast.Return) or not isinstance(last.node.value, ast.Name):
        raise NoFix
    editor.insert_before(last, "\n".join(lines(last.node.value.id)))


def _write_setstate(editor: Editor, store: Where, cls: Piece, entries: list[_Entry], of_layer: bool) -> None:
    lines = [f"self.{entry.name} = {entry.remake}" for entry in entries if entry.remake]
    if not lines:
        return
    existing = _existing(store, cls, "__setstate__")
    if existing is None:
        first = "super().__setstate__(state)" if of_layer else "self.__dict__.update(state)"
        editor.add_method(cls, "\n    ".join(["def __setstate__(self, state):", first, *lines]))
    elif isinstance(existing[0].node, ast.Return):
        raise NoFix
    else:
        editor.insert_after(existing[0], "\n".join(lines))
