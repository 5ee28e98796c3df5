"""timm's FX feature extractor, for a check that runs without timm. Where it is installed, its source is read."""

from modellint.interpreter import TRUE, UNKNOWN, Call, Class, Dict, Function, Machine, Value, tuple_of
from modellint.interpreter.described import handles
from modellint.libraries.entry_points.rows import stand_in
from modellint.models.events import EVIDENCE
from modellint.models.layers import descendants, is_layer
from modellint.syntax import Piece

_LEAF = "timm leaf"
_MODULES = ("timm.models", "timm.models._features_fx", "timm.layers", "timm.layers._fx")
_EXTRACTORS = [
    f"{module}.{name}" for module in _MODULES[:2] for name in ("GraphExtractNet", "create_feature_extractor")
]
EVIDENCE.update(_EXTRACTORS)


@handles(*(f"{module}.register_notrace_{kind}" for module in _MODULES for kind in ("module", "function")))
def _register(vm: Machine, call: Call) -> Value:
    if isinstance(leaf := call.arg(0), (Class, Function)):
        leaf.set_attribute(vm, _LEAF, TRUE, call.node)
    return leaf


def is_marked(value: Value) -> bool:
    """Whether one of those decorates it. timm's own tables are filled on import, from any file, which is not run."""
    if isinstance(value, Class):
        return any(_is_decorated(base.piece) for base in value.mro if isinstance(base, Class) and base.piece)
    return isinstance(value, Function) and value.owner is None and _is_decorated(value.where.piece)


def _is_decorated(piece: Piece) -> bool:
    origins = map(piece.source.index.origin, piece.decorators)
    return any(origin.endswith((".register_notrace_module", ".register_notrace_function")) for origin in origins)


@handles(*_EXTRACTORS)
def _extract(vm: Machine, call: Call) -> Value:
    model = call.arg(0, "model")
    classes = [layer.cls for layer in descendants(model) if isinstance(layer.cls, Class)] if is_layer(model) else []
    functions = [
        found
        for namespace in dict.fromkeys(cls.where.frame.namespace for cls in classes)
        for piece in (namespace.module.source.pieces if namespace.module.source else ())
        if piece.kind == "def" and piece.decorators
        if isinstance(found := vm.world.lookup(namespace, piece.name), Function) and _LEAF in found.attrs
    ]
    leaves = [cls for cls in classes if cls.lookup(vm, _LEAF)]
    options = Dict(vm, {"leaf_modules": tuple_of(vm, *leaves), "autowrap_functions": tuple_of(vm, *functions)})
    extractor = vm.library.named(vm, "torchvision.models.feature_extraction.create_feature_extractor", None)
    vm.call(extractor, stand_in(call.node), model, tracer_kwargs=options)
    return UNKNOWN
