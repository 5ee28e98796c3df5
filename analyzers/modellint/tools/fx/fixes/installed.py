"""A route for a fault in an installed package, which is never edited.

Each pass of `--fix` takes one step. The root gets a plain signature. A method of a layer is copied into the script,
where the ordinary fixes then reach it. A function that calls no layer becomes one node of the graph.
"""

import ast
from collections.abc import Callable
from functools import partial
from itertools import takewhile

from modellint.findings import Fix
from modellint.interpreter import Const, Dict, Frame, Function, Plain, Seq, Value, Where, options
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.lint.rule import Run
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.models.mode import TensorUse
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import dotted
from modellint.tools.fx.fixes import overrides
from modellint.tools.fx.mode import Fx, OptionalArgument
from modellint.tools.tracing.fixes import call_sites
from modellint.tools.tracing.traced_values import is_root_argument


def repair(cause: Where, run: Run, editor: Editor, is_fixable: Callable[[], object]) -> Fix | None:
    """`is_fixable` tells whether the rule would have a fix at `cause`, if that were the user's code."""
    conversion = run.conversion
    if conversion is None or not isinstance(conversion.mode, Fx):
        return None
    if _depends_on_signature(conversion):  # Most other faults then lie on ways that the model never takes.
        require(conversion.real)
        return common.first_fix(conversion.where, editor, partial(call_sites.plain_signature, conversion=conversion))
    frames = [*takewhile(lambda one: one is not editor.where.frame, (site.frame for site in (cause, *cause.callers())))]
    require(frames)
    method = next((frame for frame in frames if overrides.is_method(frame)), None)
    if method is None:
        require(_may_be_leaf(frames[-1], conversion))
        return _as_leaf(editor, frames[-1])
    require(conversion.real and conversion.where.path == editor.where.path)
    require(is_fixable() if method is cause.frame else _may_be_leaf(frames[frames.index(method) - 1], conversion))
    return overrides.override(Editor(conversion.where), method)


def _depends_on_signature(conversion: Conversion) -> bool:
    return any(
        isinstance(fact, OptionalArgument) or (isinstance(fact, TensorUse) and is_root_argument(fact.tensor))
        for fact in conversion.facts
    )


def _may_be_leaf(frame: Frame, conversion: Conversion) -> bool:
    """It must hide no layer from a quantizer, and take only what a node of the graph can hold."""
    function, mode = frame.function, conversion.mode
    if function is None or function.is_lambda or function.owner is not None or not isinstance(mode, Fx):
        return False
    if any(site.frame is frame for _, call in mode.layers_called for site in (call, *call.callers())):
        return False
    names = [node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)]
    values = [frame.vars[name] for name in names if name in frame.vars]
    return conversion.model not in values and all(map(_fits_a_node, values))


def _fits_a_node(value: Value) -> bool:
    return all(
        all(map(_fits_a_node, one.content.values if isinstance(one, Seq) else one.table.values()))
        if isinstance(one, (Seq, Dict))
        else isinstance(one, (Tensor, Const, Plain)) or is_layer(one)
        for one, _ in options(value)
    )


def _as_leaf(editor: Editor, callee: Frame) -> Fix:
    where, function = editor.where, callee.function
    if not isinstance(where.node, ast.Call) or not isinstance(function, Function):
        raise NoFix
    called, variables = dotted(where.node.func), common.locals_of(common.function_of(where))
    is_variable = called in variables  # Perhaps taken from a table, by a setting. Any other choice stays as it is.
    if is_variable:
        require(not function.is_local)
        editor.import_from(callee.namespace.module.name, [function.name])
    else:
        require(called and called.partition(".")[0] not in variables)
        require(called.partition(".")[0] in editor.source.bindings)
    original = function.name if is_variable else called
    name = editor.add_function(
        f"_untraced_{original.rpartition('.')[2].strip('_')}",
        f"(*args, **kwargs):\n    return {original}(*args, **kwargs)",
        editor.name_for("torch.fx.wrap"),
    )
    if is_variable:
        editor.insert_before(where.statement(), f"if {called} is {original}:\n    {called} = {name}")
    else:
        editor.replace(where.node.func, name)
    effect = "its result is a Proxy while tracing, even if it is None, and TorchScript cannot compile the call"
    return editor.unsafe(f"let FX record `{original}` as one call, which it does not quantize ({SAME}; {effect})")
