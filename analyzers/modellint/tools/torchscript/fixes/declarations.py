"""Edits that several TorchScript rules make."""

import re

from modellint.findings import Fix
from modellint.interpreter import Class, Frame, Instance, Where
from modellint.interpreter.where import spanning
from modellint.lint.attributes import SAME, is_set_once
from modellint.lint.editor import Editor, NoFix
from modellint.tools.torchscript.compiler.annotations import class_annotation
from modellint.tools.torchscript.facts import Flag


def spell(annotation: str, editor: Editor) -> str:
    """A type as this file writes it."""
    if "Any" in annotation or "()" in annotation:
        raise NoFix
    if annotation.endswith(" | None") and "typing.Optional" in editor.imports():
        annotation = f"{editor.name_for('typing.Optional')}[{annotation.removesuffix(' | None')}]"
    return re.sub(
        r"\bTensor\b|torch\.\w+", lambda m: editor.name_for(f"torch.{m[0].removeprefix('torch.')}"), annotation
    )


def declare(editor: Editor, owner: Instance, name: str, annotation: str) -> None:
    """Annotate an attribute in the body of its module's class, where TorchScript looks for types."""
    cls = owner.cls
    if not isinstance(cls, Class) or cls.piece is None or class_annotation(owner, name) or name in cls.piece.bindings:
        raise NoFix
    first = next((member for member in cls.piece.members if member.kind == "def"), None)
    is_postponed = any(one.module == "__future__" and "annotations" in one.names for one in cls.piece.source.imports)
    if first is None or is_postponed:  # A postponed annotation is only a string.
        raise NoFix
    fields = [member for member in cls.piece.members if member.start < first.start and member.bound]
    anchor = fields[-1] if fields else first
    start = len(anchor.text) - len(anchor.text.lstrip())
    statement = Where(Frame(cls.where.frame.namespace, anchor, {}), spanning(start, len(anchor.text.rstrip())))
    if fields:
        editor.insert_after(statement, f"{name}: {annotation}")
    else:
        editor.insert_before(statement, f"{name}: {annotation}\n")


def make_final(editor: Editor, owner: Instance, name: str, kind: str, effect: str) -> Fix:
    declare(editor, owner, name, f"{editor.name_for('torch.jit.Final')}[{kind}]")
    if is_set_once(editor, name):
        return editor.safe(f"declare `{name}` Final, {effect} {SAME}")
    return editor.unsafe(f"declare `{name}` Final, {effect} (the scripted model keeps the value that it had)")


def make_flag_final(flag: Flag, editor: Editor) -> Fix:
    return make_final(editor, flag.owner, flag.name, "bool", "so that its dead branch is not compiled")
