"""The last resort under FX: the layer that holds the fault is recorded as one call, as torch's own layers are."""

import ast

from modellint.findings import Fix, Stage
from modellint.interpreter import Call, Class, Const, Instance, Plain, Seq, Value, Where, options
from modellint.interpreter.values import Unknown
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.lint.rule import Run
from modellint.models.layers import descendants, is_layer, state
from modellint.models.tensors import Tensor
from modellint.syntax import Piece
from modellint.syntax.nodes import dotted
from modellint.tools.fx.mode import Fx

FEW_LAYERS = 2
_MIXIN = '''\
class {name}:
    """FX records a call of this layer as one node, and does not look inside."""

    def __call__(self, *args, **kwargs):
        for value in (*args, *kwargs.values()):
            if isinstance(value, {proxy}):
                path = value.tracer.path_of_module(self)
                return value.tracer.create_proxy("call_module", path, args, kwargs)
        return super().__call__(*args, **kwargs)'''


def as_leaf(run: Run, editor: Editor, *, only_bare: bool = False) -> Fix:
    """The innermost layer that runs the finding's line. A bare one has no weighted layer inside."""
    layer, entry, hidden = layer_to_hide(editor.where, run)
    require(not (hidden and only_bare))
    owners = (layer.cls, entry.frame.function.owner if entry.frame.function else None)
    classes = [one for one in owners if isinstance(one, Class) and run.project.is_editable(one.where.path)]
    cls = min(classes, key=lambda one: one.where.path != editor.where.path, default=None)
    if cls is None or _leaves_something_for(cls, entry):
        raise NoFix
    return mark(cls, editor, hidden)


def layer_to_hide(where: Where, run: Run) -> tuple[Instance, Where, int]:
    """With its outermost call and the count of weighted layers inside. Most of a model is never worth hiding."""
    mode = run.conversion.mode if run.conversion else None
    sites = [where, *where.callers()]
    layer = next((site.frame.receiver for site in sites if is_layer(site.frame.receiver)), None)
    if not isinstance(mode, Fx) or not is_layer(layer) or not is_layer(mode.root) or layer not in mode.first_calls:
        raise NoFix
    entry = [site for site in sites if site.frame.receiver is layer][-1]
    every = descendants(mode.root)
    require(layer in every and _fits_a_graph(mode.first_calls[layer]) and gives_tensors(entry))
    hidden = sum(_has_weights(part) for part in descendants(layer) if part is not layer)
    require(hidden <= max(FEW_LAYERS, sum(map(_has_weights, every)) // 2))
    # QAT would give the inner layers fake quantizers, which `convert_fx` then takes apart and cannot run.
    require(not (hidden and run.conversion and "qat" in run.conversion.tool))
    return layer, entry, hidden


def add_mixin(editor: Editor, above: Piece) -> str:
    return editor.add_shared("FxLeaf", _MIXIN.replace("{proxy}", editor.name_for("torch.fx.Proxy")), above=above)


def mark(cls: Class, finding: Editor, hidden: int = 0) -> Fix:
    """`hidden` counts the layers with weights inside."""
    node, piece = cls.where.node, cls.piece
    if piece is None or piece.parent or not isinstance(node, ast.ClassDef) or not node.bases:
        raise NoFix
    require(all(one.piece and "__call__" not in one.piece.bindings for one in cls.mro if isinstance(one, Class)))
    require(not any(dotted(one).endswith("dataclass") for one in node.decorator_list))
    editor = Editor(cls.where)
    name = add_mixin(editor, piece)
    start = span(node.bases[0])[0]
    editor.replace(cls.where.at(spanning(start, start)), f"{name}, ")
    return common.in_other_file(finish(cls, editor, hidden), cls.where, finding)


def finish(cls: Class, editor: Editor, hidden: int) -> Fix:
    inside = "it" if not hidden else "it or the layer inside" if hidden == 1 else f"it or the {hidden} layers inside"
    fix = editor.unsafe(f"let FX record `{cls.name}` as one call ({SAME}; a quantizer does not see into {inside})")
    return fix._replace(stage=Stage.LAST)


def _has_weights(layer: Instance) -> bool:
    return any(state(layer, "parameter"))


def _fits_a_graph(call: Call) -> bool:
    """The mixin finds the tracer through an argument. A list may be one that the layer appends to."""
    return any(isinstance(one, Tensor) and one.traced for one in call.values()) and all(map(is_data, call.values()))


def is_data(value: Value) -> bool:
    return all(
        one.kind == "tuple" and all(map(is_data, one.content.values))
        if isinstance(one, Seq)
        else isinstance(one, (Tensor, Const, Plain))
        for one, _ in options(value)
    )


def gives_tensors(entry: Where) -> bool:
    """The caller gets one Proxy, which answers wrongly if it is asked whether it is None or a tuple."""
    caller = next(entry.callers(), None)
    is_unpacked = caller is not None and isinstance(next(iter(common.targets_of(caller.statement())), None), ast.Tuple)
    results = [one for value, _ in entry.frame.returns for one, _ in options(value)]
    parts = [
        part for one in results for part in (one.content.values if is_unpacked and isinstance(one, Seq) else [one])
    ]
    return all(isinstance(one, (Tensor, Unknown)) for part in parts for one, _ in options(part))


def _leaves_something_for(cls: Class, entry: Where) -> bool:
    """Whether a caller reads an attribute that the layer sets as it runs, which no longer happens while tracing."""
    methods = [member for member in cls.piece.members if member.name != "__init__"] if cls.piece else []
    targets = [target for one in methods for node in common.walk(one.tree()) for target in common.targets_of(node)]
    stored = {target.attr for target in targets if isinstance(target, ast.Attribute)}
    outside = [site.frame.function.node for site in entry.callers() if site.frame.function]
    return any(
        isinstance(node, ast.Attribute) and node.attr in stored and dotted(node.value) != "self"
        for node in common.walk(outside)
    )
