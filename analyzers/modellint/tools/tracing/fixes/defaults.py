"""Lets `forward` itself fall back on a default while FX traces it, for when the tracer's call is not in sight."""

import ast

from modellint.findings import Fix, Stage
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.syntax.nodes import callee_name

_HELPER = '''\
def {name}(model, value, default):
    """FX passes a Proxy for each argument of the model that it traces, defaults or not."""
    if not isinstance(value, {proxy}) or value.tracer.root is not model:
        return value
    {check}(value == default, f"traced for {value.node.target}={default!r}")
    return default'''


def assume_default(where: Where, editor: Editor) -> Fix:
    """`where` declares an optional argument, or `**kwargs`. As with `concrete_args`, the graph refuses another value.

    A model that is traced as a child keeps what its parent passes, and TorchScript skips the new lines.
    """
    function, declared = common.function_of(where), where.node
    if not isinstance(declared, ast.arg):
        raise NoFix
    model, first, *_ = (parameter.arg for parameter in (*common.parameters_of(function), declared))
    match common.defaults_of(function).get(declared):
        case ast.Constant(value=None | bool() | int() | str()) as default if declared.arg != first:
            value = common.text(where, default)
        case _ if declared is function.args.kwarg:
            value = "{}"
        case _:
            raise NoFix
    body = function.body[ast.get_docstring(function) is not None :]
    require(body and not function.decorator_list and where.piece.parent is not None)
    code = _HELPER.replace("{proxy}", editor.name_for("torch.fx.Proxy"))
    helper = editor.add_shared("_default_while_tracing", code.replace("{check}", editor.name_for("torch._assert")))
    line = f"{declared.arg} = {helper}({model}, {declared.arg}, {value})"
    match body[0]:
        case ast.If(body=[*_, ast.Assign(value=call) as last], orelse=[]) if callee_name(call) == helper:
            editor.insert_after(last, line)
        case _:
            guard = f"if not {editor.name_for('torch.jit.is_scripting')}():"
            editor.insert_before(body[0], f"{guard}\n    {line}", above_comments=True)
    fix = editor.unsafe(f"take `{declared.arg}` as {value} while FX traces ({SAME}; the graph refuses any other value)")
    return fix._replace(stage=Stage.FIRST)
