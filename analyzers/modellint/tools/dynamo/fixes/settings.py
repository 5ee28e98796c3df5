"""Changes to how Dynamo is set up and called."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require, top_level
from modellint.lint.rule import Run
from modellint.models.layers import is_layer
from modellint.tools.dynamo.facts import CAPTURED_BY
from modellint.tools.dynamo.tracer import Tracer


def turn_on(editor: Editor, *switches: str) -> None:
    """Below the imports, so that every finding of the file makes the same edit."""
    pieces = editor.source.pieces
    above = pieces[: pieces.index(top_level(editor.where.piece))]
    imports = [index for index, piece in enumerate(above) if piece.kind == "import"]
    require(imports)
    config = editor.name_for("torch._dynamo.config")
    editor.add_top_level("\n".join(f"{config}.{name} = True" for name in switches), pieces[imports[-1] + 1])


def capture_values(run: Run, editor: Editor) -> Fix:
    """Only where Python never goes on to need what is captured, since the break would just move there."""
    mode = run.conversion.mode if run.conversion else None
    if not isinstance(mode, Tracer) or not mode.can_capture():
        raise NoFix
    # A switch belongs beside the call or the model, and not in a module of helpers.
    require(editor.where.path == mode.conversion.where.path or is_layer(editor.where.frame.receiver))
    turn_on(editor, *CAPTURED_BY.values())
    return editor.unsafe(f"let Dynamo capture numbers and sizes ({SAME}; the switches hold for the whole process)")


def drop_keyword(where: Where, editor: Editor, name: str) -> None:
    call = where.node
    if not isinstance(call, ast.Call):
        raise NoFix
    given = sorted([*call.args, *call.keywords], key=span)
    index = next((i for i, one in enumerate(given) if isinstance(one, ast.keyword) and one.arg == name), None)
    if index is None or not isinstance(getattr(given[index], "value", None), ast.Constant):
        raise NoFix
    start, end = span(given[index])
    if index:
        start = span(given[index - 1])[1]
    else:
        end = span(given[1])[0] if len(given) > 1 else span(call)[1] - 1
    between = where.piece.text[start:end]
    require("#" not in between and ")" not in between and "(" not in between)
    editor.replace(spanning(start, end), "")
