"""Registers a plain tensor attribute as a buffer."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, require


def as_buffer(where: Where, editor: Editor) -> Fix:
    require(where.frame.name.endswith(".__init__"))
    match statement := where.statement():
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=owner), attr=name)], value=value):
            editor.replace(statement, f'{owner}.register_buffer("{name}", {bare(where, value)}, persistent=False)')
            return editor.unsafe(f"register it as a buffer ({SAME}; `.to()` then moves it with the model)")
    raise NoFix
