"""Lets `forward` itself fall back on a default while FX traces it, for when the tracer's call is not in sight."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require


def assume_default(where: Where, editor: Editor) -> Fix:
    """`where` declares a flag, or `**kwargs`. As with `concrete_args`, the graph refuses any other value."""
    function, declared = common.function_of(where), where.node
    if not isinstance(declared, ast.arg):
        raise NoFix
    name = declared.arg
    match common.defaults_of(function).get(declared):
        case ast.Constant(value=bool() | int() | str()) as default:
            value = common.text(where, default)
        case _ if declared is function.args.kwarg:
            value = "{}"
        case _:
            raise NoFix
    body = function.body[ast.get_docstring(function) is not None :]
    require(body and not function.decorator_list)
    message = f'"the graph was traced for the default `{name}`"'
    editor.insert_before(
        body[0],
        f"if isinstance({name}, {editor.name_for('torch.fx.Proxy')}):\n"
        f"    {editor.name_for('torch._assert')}({name} == {value}, {message})\n"
        f"    {name} = {value}",
    )
    effect = "the graph refuses any other value, and TorchScript cannot compile the new test"
    return editor.unsafe(f"take `{name}` as {value} while FX traces ({SAME}; {effect})")
