"""Fixes at the call of the tracer, for arguments of the root that must not be traced. The model is left alone."""

import ast
from functools import partial

from modellint.findings import Fix
from modellint.interpreter import Bound, Value, Where
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import require
from modellint.lint.rule import Run
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.tools.tracing.fixes import defaults, wrapping
from modellint.tools.tracing.mode import Tracing
from modellint.tools.tracing.traced_values import is_root_argument


def for_root_argument(tensor: Tensor, run: Run, editor: Editor) -> Fix | None:
    """For a value that is traced only because the root takes it as an argument."""
    if not tensor.source or not is_root_argument(tensor):
        return None
    return leave_argument_out(tensor.source[0], run, editor)


def leave_argument_out(parameter: Where, run: Run, editor: Editor) -> Fix | None:
    """`parameter` is where the root's `forward` declares the argument."""
    conversion = run.conversion
    if conversion is None or run.target != "fx":
        return None
    if not conversion.real:
        fix = common.first_fix(parameter, Editor(parameter), defaults.assume_default)
        return fix and common.in_other_file(fix, parameter, editor)
    declared = parameter.node
    if not isinstance(declared, ast.arg) or not isinstance(conversion.where.node, ast.Call):
        return None
    arguments = common.function_of(parameter).args
    positional = [*arguments.posonlyargs, *arguments.args]
    default = common.defaults_of(common.function_of(parameter)).get(declared)
    require(default is not None or declared in (arguments.kwarg, arguments.vararg))
    required = max(len(positional) - len(arguments.defaults) - 1, 1)
    # An example that passes more is a sign that the default is not what is wanted.
    require(all(len(call.args) + len(call.kwargs) <= required for call in conversion.examples))

    def concrete(where: Where, editor: Editor) -> Fix:
        require(conversion.tool.endswith("symbolic_trace") and isinstance(default, ast.Constant))
        require(arguments.kwarg is None or conversion.options.concrete_args)  # That would need the wrapper anyway.
        return _concrete_args(where, editor, declared.arg, common.text(parameter, default or declared))

    require(declared not in positional[: required + 1])
    return common.first_fix(conversion.where, editor, concrete, partial(plain_signature, conversion=conversion))


def plain_signature(where: Where, editor: Editor, conversion: Conversion) -> Fix:
    """As a child, the model is called with the inputs that it needs, and every other argument keeps its default."""
    require(is_layer(conversion.model) and not conversion.options.concrete_args)
    require(conversion.options.method == "forward")
    forward = _forward(conversion)
    count = len(wrapping.required_parameters(forward))
    require(all(len(call.args) + len(call.kwargs) <= count for call in conversion.examples))
    if count == 1:
        return in_sequential(where, editor)
    name = wrapping.wrap_argument(editor, conversion, forward)
    return editor.unsafe(f"trace a `{name}` module that passes only the required inputs ({wrapping.NEW_KEYS})")


def _forward(conversion: Conversion) -> Value | None:
    """Below its decorators."""
    function = conversion.mode.entry if isinstance(conversion.mode, Tracing) else None
    return Bound(function, conversion.model) if function else None


def _concrete_args(where: Where, editor: Editor, name: str, value: str) -> Fix:
    call, entry = where.node, f'"{name}": {value}'
    match call:
        case ast.Call(args=[model], keywords=[]) if not isinstance(model, ast.Starred):
            last, addition = model, f", concrete_args={{{entry}}}"
        case ast.Call(args=[_, ast.Dict(values=[*_, last])]):
            addition = f", {entry}"
        case ast.Call(keywords=[ast.keyword(arg="concrete_args", value=ast.Dict(values=[*_, last]))]):
            addition = f", {entry}"
        case _:
            raise NoFix
    keys = [key for node in ast.walk(call) if isinstance(node, ast.Dict) for key in node.keys]
    require(not any(isinstance(key, ast.Constant) and key.value == name for key in keys))
    editor.replace(spanning(span(last)[1], span(last)[1]), addition)
    return editor.unsafe(f"trace with `{name}` fixed at {value} (same checkpoint keys; the graph takes no other value)")


def in_sequential(where: Where, editor: Editor) -> Fix:
    """As a child, the model is called with its input alone."""
    match where.node:
        case ast.Call(args=[model, *_]) if not isinstance(model, ast.Starred):
            common.surround(editor, model, model, f"{editor.name_for('torch.nn.Sequential')}(", ")")
            effect = "the graph takes only the first input, and its checkpoint keys start with `0.`"
            return editor.unsafe(f"trace it inside an `nn.Sequential` (same outputs; {effect})")
    raise NoFix
