"""What is tried around a rule's own fix, for a fault that goes away once FX no longer looks at the code."""

import ast
from collections.abc import Callable
from functools import partial

from modellint.findings import Fix, Stage
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.lint.rule import Report, Run
from modellint.models.layers import is_layer
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use, tensors_in
from modellint.syntax.nodes import callee_name
from modellint.tools.fx.fixes import leaves
from modellint.tools.tracing.fixes import hiding

MANY_FAULTS = 3
_NEED_HELPERS = frozenset(
    {Use.BRANCH, Use.ITERATE, Use.RANGE, Use.NUMPY, Use.NUMPY_CALL, Use.KEY, Use.SET_ITEM, Use.CONCRETE_ARGUMENT}
)


def around(own: Callable[[], Fix | None], report: Report, run: Run, editor: Editor) -> Fix | None:
    """A function that its author already hid comes first. Hiding another, or a whole layer, comes last."""
    if report.info:
        return own() or leaves.as_leaf(run, editor, only_bare=True)
    meant, any_function = (partial(_wrap_function, is_meant=is_meant) for is_meant in (True, False))
    if fix := common.first_fix(editor.where, editor, meant):
        return fix
    fix = own()
    if (fix is None or fix.definitions) and _has_many_faults(editor.where, run):
        whole = common.first_fix(editor.where, editor, _wrap_itself, partial(_bare_leaf, run=run), hiding.hide_body)
        if whole and (fix is None or whole.applicability in (fix.applicability, "safe")):
            return whole._replace(stage=Stage.FIRST)
    return fix or common.first_fix(editor.where, editor, any_function) or leaves.as_leaf(run, editor)


def _has_many_faults(where: Where, run: Run) -> bool:
    """Whether so many statements of its function need a helper that hiding all of it is the smaller change."""
    facts = [one for one in (run.conversion.facts if run.conversion else ()) if one.where.piece is where.piece]
    stops = [one for one in facts if isinstance(one, TensorUse) and one.tensor.traced and one.use in _NEED_HELPERS]
    return len({one.where.statement() for one in stops}) >= MANY_FAULTS


def _wrap_itself(where: Where, editor: Editor) -> Fix:
    caller = next(where.callers(), None)
    require(caller is not None and _is_global_call(caller, where))
    return _wrap_function(where, editor, is_meant=False)


def _bare_leaf(where: Where, editor: Editor, run: Run) -> Fix:
    require(is_layer(where.frame.receiver))
    return leaves.as_leaf(run, editor, only_bare=True)


def _wrap_function(where: Where, editor: Editor, *, is_meant: bool) -> Fix:
    """`torch.fx.wrap` reaches only the calls in its own file, so it goes into that of the caller."""
    for inside, call in zip((where, *where.callers()), where.callers()):
        function = inside.frame.function
        if function is None or inside.frame.receiver is not None:
            break
        is_decorated = any(one.rpartition(".")[2] == "wrap" for one in inside.piece.decorators)
        if _is_global_call(call, inside) and (is_decorated or not is_meant):
            given = [call.frame.vars[name.id] for name in common.loads([call.node]) if name.id in call.frame.vars]
            require(any(tensor.traced for tensor in tensors_in(given)))
            require(is_decorated or (_takes_data(inside) and leaves.gives_tensors(inside)))
            return common.in_other_file(_add_wrap(call, is_decorated), call, editor)
    raise NoFix


def _is_global_call(call: Where, inside: Where) -> bool:
    name = callee_name(call.node)
    is_bare = isinstance(call.node, ast.Call) and isinstance(call.node.func, ast.Name)
    is_top_level = inside.piece.parent is None and inside.frame.name == inside.piece.name
    return is_bare and is_top_level and name in call.piece.source.bindings and name not in call.frame.vars


def _takes_data(inside: Where) -> bool:
    values = [inside.frame.vars.get(one.arg) for one in common.parameters_of(common.function_of(inside))]
    return all(value is not None and leaves.is_data(value) for value in values)


def _add_wrap(call: Where, is_decorated: bool) -> Fix:
    editor, name = Editor(call), callee_name(call.node)
    require(name not in map(common.wrapped_name, editor.source.index.callers("wrap")))
    line = common.wrap_name(call, editor, name)
    if is_decorated:
        message = f"add `{line}` to the file that calls it, which its own decorator does not reach ({SAME})"
        return editor.safe(message)._replace(stage=Stage.FIRST)
    effect = "each of its calls in that file then gives one Proxy, and is not quantized"
    return editor.unsafe(f"add `{line}` to the file that calls it ({SAME}; {effect})")._replace(stage=Stage.LAST)
