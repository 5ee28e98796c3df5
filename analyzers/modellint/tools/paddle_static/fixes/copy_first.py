"""The fix that several rules share: hand the tool a copy, so that it changes the copy."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.editor import Editor
from modellint.lint.references import references
from modellint.syntax.nodes import callee_name, dotted
from modellint.tools.paddle_static.syntax import parent


def convert_a_copy(converted: Where, editor: Editor) -> Fix | None:
    """Only where the script does not go on to use the original as the converted layer."""
    call = converted.node
    if not isinstance(call, ast.Call) or callee_name(call) not in ("to_static", "export_model", "save"):
        return None
    given = [*call.args, *[word.value for word in call.keywords if word.arg in ("model", "layer", "function")]]
    if not given or not isinstance(given[0], (ast.Name, ast.Attribute)):
        return None
    model = converted.at(given[0])
    if callee_name(call) == "to_static":
        holder = parent(converted)
        rebinds = isinstance(holder, ast.Assign) and dotted(model.node) in map(dotted, holder.targets)
        if rebinds or isinstance(holder, (ast.Expr, ast.Return)) or dotted(model.node).endswith("forward"):
            return None
        calls = [parent(use) for use in references(converted, dotted(model.node))]
        if any(isinstance(other, ast.Call) and callee_name(other) == "save" for other in calls):
            return None
    editor.replace(model, f"{editor.name_for('copy.deepcopy')}({model.text})")
    return editor.unsafe("convert a copy (same outputs and keys, but it no longer shares the original's weights)")
