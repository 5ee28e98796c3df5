"""A route for a fault in an installed package, which is never edited.

Each pass of `--fix` takes one step. A module beside the script makes a copy of the model, with a plain signature. On
that copy the library's own switches are set. A function that calls no layer becomes one node of the graph. Any other
function or method is copied into the module, where the ordinary fixes then reach it. A layer that none of
this mends becomes a leaf.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile

from modellint.findings import Fix, Stage
from modellint.interpreter import Class, Frame, Instance, Where
from modellint.libraries.transformers.switches import SWITCHES, Switch
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import require
from modellint.lint.rule import Run
from modellint.models.events import Conversion
from modellint.models.mode import TensorUse
from modellint.syntax.nodes import callee_name
from modellint.tools.fx.fixes import adapter as adapters
from modellint.tools.fx.fixes import leaves, nodes, overrides
from modellint.tools.fx.fixes.adapter import Adapter
from modellint.tools.fx.mode import Fx
from modellint.tools.fx.type_tests import OptionalArgument
from modellint.tools.tracing.limits import is_input
from modellint.tools.tracing.traced_values import is_root_argument

_PRODUCTS = frozenset({"matmul", "bmm", "baddbmm", "einsum", "linear", "conv1d", "conv2d", "conv3d"})
"""A quantizer wants to see these, so a function that has one is copied rather than hidden, where it can be."""


def repair(cause: Where, run: Run, editor: Editor, is_fixable: Callable[[], object]) -> Fix | None:
    """`is_fixable` tells whether the rule would have a fix at `cause`, if that were the user's code."""
    conversion = run.conversion
    if conversion is None or not isinstance(conversion.mode, Fx):
        return None
    adapter, library = adapters.adapter_of(conversion), cause.frame.namespace.module
    if _depends_on_signature(conversion):  # Most other faults then lie on ways that the model never takes.
        require(adapter is None and not _has_one_flag(conversion, editor))
        return adapters.install(conversion, library, editor, narrows=True)
    for step in _Route(cause, run, conversion, editor, is_fixable).steps():
        with suppress(NoFix):
            if isinstance(step, Fix):
                return step
            if adapter is None:
                return adapters.install(conversion, library, editor, narrows=False)
            return adapters.from_file(step(adapter), adapter.copying.path, editor)
    return None


class _Route:
    def __init__(
        self, cause: Where, run: Run, conversion: Conversion, editor: Editor, is_fixable: Callable[[], object]
    ) -> None:
        self._run = run
        self._conversion = conversion
        self._editor = editor
        self._is_fixable = is_fixable
        self._cause = cause
        self._stack = [site.frame for site in (cause, *cause.callers())]
        installed = takewhile(lambda frame: frame is not editor.where.frame, self._stack)
        self._frames = [frame for frame in installed if frame is cause.frame or not _is_decorator(frame)]
        """From the cause outwards."""

    def steps(self) -> Iterator[Fix | Callable[[Adapter], Fix]]:
        """What may be tried, the least invasive first. All but a fix in place need the adapter."""
        frames = self._frames
        if switches := dict(self._switches()):
            yield partial(_set, switches=switches)
        for index, frame in enumerate(frames):
            if overrides.is_method(frame) and self._is_worth_copying(index):
                yield partial(overrides.override_method, frame=frame)
        if not frames:
            return
        outermost, adapter = frames[-1], adapters.adapter_of(self._conversion)
        may_be_node = nodes.may_be_node(outermost, self._conversion)
        is_in_adapter = adapter is not None and adapter.copying.path == self._editor.where.path
        is_candidate = (
            is_in_adapter and overrides.is_function(outermost) and (not may_be_node or _multiplies(outermost))
        )
        if is_candidate and self._is_worth_copying(len(frames) - 1):
            yield partial(overrides.copy_function, frame=outermost)
        if may_be_node:
            with suppress(NoFix):
                yield nodes.as_node(self._editor, outermost)
        with suppress(NoFix):
            layer, _, hidden = leaves.layer_to_hide(self._cause, self._run)
            cls = layer.cls
            installed = (one for one in cls.mro if self._is_installed(one)) if isinstance(cls, Class) else iter(())
            if isinstance(base := next(installed, None), Class) and base.piece and not base.piece.parent:
                yield partial(overrides.hide_layer, cls=base, hidden=hidden)

    def _is_installed(self, cls: object) -> bool:
        return isinstance(cls, Class) and not self._run.project.is_editable(cls.where.path)

    def _switches(self) -> Iterator[tuple[Switch, Instance]]:
        for switch in SWITCHES:
            for index, frame in enumerate(self._stack):
                if isinstance(layer := frame.receiver, Instance) and switch.holder in adapters.described(layer):
                    if switch.helps(self._stack[: index + 1]):
                        yield switch, layer
                    if frame.piece.name == "forward":
                        break

    def _is_worth_copying(self, index: int) -> bool:
        """Whether a fix could then mend the copy, or the call that leads from there to the cause."""
        if not overrides.is_portable(self._frames[index]):
            return False
        if not index:
            return bool(self._is_fixable())
        callee = self._frames[index - 1]
        is_copied = overrides.is_function(callee) and self._is_worth_copying(index - 1)
        return is_copied or nodes.may_be_node(callee, self._conversion)


def _set(adapter: Adapter, switches: dict[Switch, Instance]) -> Fix:
    editor = Editor(adapter.copying)
    added = [one for one, holder in switches.items() if adapters.add_statement(adapter, editor, holder, one.code)]
    require(added)
    title, effect = " and ".join(one.title for one in added), "; ".join(one.effect for one in added)
    return editor.unsafe(f"on the copy, {title} (same checkpoint keys; {effect})")._replace(stage=Stage.FIRST)


def _is_decorator(frame: Frame) -> bool:
    return frame.function is not None and "__wrapped__" in frame.function.attrs


def _multiplies(frame: Frame) -> bool:
    return any(
        callee_name(node) in _PRODUCTS or isinstance(node, ast.MatMult) for node in common.walk(frame.piece.tree())
    )


def _depends_on_signature(conversion: Conversion) -> bool:
    return bool(_arguments_at_fault(conversion))


def _arguments_at_fault(conversion: Conversion) -> set[ast.AST]:
    optional = [fact.parameter.where for fact in conversion.facts if isinstance(fact, OptionalArgument)]
    tensors = [fact.tensor for fact in conversion.facts if isinstance(fact, TensorUse)]
    others = [tensor.source[0] for tensor in tensors if tensor.source and is_root_argument(tensor)]
    inputs = [tensor.where for tensor in tensors if is_input(tensor)]
    others += [where for where in inputs if _has_default(where)]
    return {where.node for where in (*optional, *others)}


def _has_default(parameter: Where) -> bool:
    """The first is taken for the input all the same: transformers gives each parameter a default."""
    function = parameter.frame.piece.tree()[0]
    if not isinstance(function, ast.FunctionDef) or parameter.node in function.args.args[:2]:
        return False
    return any(one is parameter.node and default for one, default in common.defaults_of(function).items())


def _has_one_flag(conversion: Conversion, editor: Editor) -> bool:
    """The rule's own fix then puts it into `concrete_args`."""
    entry = conversion.mode.entry if isinstance(conversion.mode, Fx) else None
    if entry is None or not isinstance(entry.node, ast.FunctionDef) or entry.node.args.kwarg:
        return False
    (first, *others), defaults = _arguments_at_fault(conversion), common.defaults_of(entry.node)
    is_at_hand = conversion.tool == "symbolic_trace" and conversion.where.path == editor.where.path
    return is_at_hand and not others and isinstance(first, ast.arg) and isinstance(defaults.get(first), ast.Constant)
