"""`paddle.jit.save`, `paddle.jit.load` and `paddle.save`."""

import ast
from collections.abc import Hashable, Iterator
from typing import Literal

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    UNRESOLVED,
    Bound,
    Call,
    Class,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    OneOf,
    Plain,
    Raised,
    Seq,
    Unknown,
    Value,
    Where,
    constant,
)  # fmt: skip
from modellint.interpreter.described import describe_class, handles
from modellint.interpreter.objects import text_key
from modellint.libraries.paddle.layers import PADDLE_LAYER, PARALLEL
from modellint.models.events import EVIDENCE, ScriptFact, convert
from modellint.models.layers import is_layer, method
from modellint.models.reach import members, reachable
from modellint.models.tensors import result_of_call
from modellint.tools.paddle_static.leftovers import build_graph
from modellint.tools.paddle_static.options import StaticOptions
from modellint.tools.paddle_static.specs import BadSpec, InputSpec, example_for, given
from modellint.tools.paddle_static.static_functions import StaticFunction, eager_part, method_of, static_part

LOADED = "paddle.jit.TranslatedLayer"
describe_class(LOADED, PADDLE_LAYER, closed=True)
EVIDENCE.update(("paddle.jit.save", "paddle.jit.load", "paddle.save", "paddle.onnx.export"))


class MissingSpec(ScriptFact):
    """A method is saved that has neither a spec nor a call to take one from."""

    method: str
    converted: Where | None
    swapped: Where | None
    """The assignment that replaced the converted `forward`."""


class NotExported(ScriptFact):
    """Something is asked of a loaded layer that only the original had."""

    name: str
    kind: Literal["method", "sublayer", "attribute", "keyword"]
    loaded: Where
    saved: Where | None


class LayerSaved(ScriptFact):
    """`paddle.save` is given a layer. `where` is the expression for it, if that is in sight."""

    is_exact: bool


class Saved(Value):
    """The files that one `jit.save` wrote."""

    __slots__ = ("layer", "methods", "where")

    def __init__(self, layer: Instance, methods: frozenset[str], where: Where) -> None:
        self.layer = layer
        self.methods = methods
        self.where = where


def _files(path: Value) -> Hashable:
    return ("paddle.jit", constant(path, path))


def _static_methods(vm: Machine, layer: Instance, node: ast.AST) -> dict[str, Value]:
    """`forward`, and every other method that `to_static` has wrapped."""
    names = [name for name, value in layer.attrs.items() if static_part(value)]
    for cls in layer.cls.mro if isinstance(layer.cls, Class) else ():
        if isinstance(cls, Class):
            pieces = cls.piece.members if cls.piece else []
            names += [*cls.attrs, *[piece.name for piece in pieces if piece.decorators]]
    others = [name for name in names if static_part(layer.attrs.get(name) or layer.lookup(vm, name))]
    return {name: method_of(vm, layer, name, node) for name in ("forward", *others)}


def save(vm: Machine, model: Value, path: Value, spec: Value | None, call: Call, tool: str) -> Value:
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: save(vm, one, path, spec, call, tool))
    if is_layer(model) and model.is_a(vm, PARALLEL):
        model = model.attrs.get("_layers", UNKNOWN)
    layer = model.receiver if isinstance(model, Bound) else model
    if not is_layer(layer):
        if isinstance(entry := eager_part(model), Function):
            spec = spec or getattr(model, "spec", None)
            examples = [example] if (example := example_for(vm, spec, call.node)) else []
            convert(vm, "to-static", entry, call, tool, examples, options=StaticOptions(entry=entry, unsaved=True))
        elif isinstance(model, (Unknown, Plain, Instance)):
            convert(vm, "to-static", model, call, tool)  # Nothing runs, and the call is told as one without a model.
        return NONE
    methods = _static_methods(vm, layer, call.node) if layer is model else {"forward": model}
    where = vm.where(call.node)
    if spec is not None and isinstance(spec, (Seq, InputSpec)) and len(methods) > 1:
        other = list(methods)[1]
        vm.record(
            BadSpec(where, "to-static", "other methods", other, getattr(static_part(methods[other]), "where", None))
        )
    for name, found in methods.items():
        static, entry = static_part(found), eager_part(found)
        if static is not None and name not in layer.attrs and layer is model:
            static.bind(vm, layer, layer.cls, call.node)
        own_spec = static and static.spec
        if name == "forward" and not isinstance(own_spec, Seq):  # Paddle ignores this one if `to_static` had its own.
            own_spec = spec or own_spec
        if own_spec is None:
            _check_called(vm, layer, name, static, entry, where)
        else:
            _check_spec(vm, own_spec, entry, where)
        example = example_for(vm, own_spec, call.node)
        made = convert(vm, "to-static", layer, call, tool, [example] if example else [], StaticOptions(entry=entry))
        made.earlier += [(static.where, f"marked for conversion here ({static.tool})")] if static else []
        arguments = example or Call([], {}, call.node)
        build_graph(vm, layer, lambda: entry.call(vm, arguments), where)  # noqa: B023
    if path is not UNKNOWN:
        vm.heap.write(vm.heap.origin, vm.heap.notes, _files(path), Saved(layer, frozenset(methods), where))
    return NONE


def _signature(entry: Value) -> Function | None:
    function = entry.function if isinstance(entry, Bound) else None
    return function if isinstance(function, Function) and not function.closure else None


def _check_called(
    vm: Machine, layer: Instance, name: str, static: StaticFunction | None, entry: Value, where: Where
) -> None:
    function = _signature(entry)
    if function is not None and len(function.node.args.args) - len(function.node.args.defaults) < 2:
        return
    if not isinstance(entry, Bound) or (static is not None and static.was_called(vm, layer)):
        return
    if static is not None and _is_handed_on(layer, where):
        return
    earlier = layer.notes.get("converted")
    swapped = layer.stores.get("forward") if static is None and earlier is not None else None
    source = static or earlier
    vm.record(MissingSpec(where, "to-static", name, source and source.where, swapped))


def _is_handed_on(layer: Instance, where: Where) -> bool:
    """Whether a function on the stack passes the layer to some other code, which may call it."""
    sites = [where, *where.callers()]
    for site in sites:
        names = {name for name, value in site.frame.vars.items() if value is layer}
        pieces = [site.piece] if site.frame.function else [p for p in site.piece.source.pieces if p.kind == "other"]
        for node in (node for piece in pieces for statement in piece.tree() for node in ast.walk(statement)):
            if isinstance(node, ast.Call) and all(node is not other.node for other in sites):
                arguments = [*node.args, *[keyword.value for keyword in node.keywords]]
                converts = getattr(node.func, "attr", getattr(node.func, "id", "")) == "to_static"
                if not converts and any(isinstance(a, ast.Name) and a.id in names for a in arguments):
                    return True
    return False


def _check_spec(vm: Machine, spec: Value, entry: Value, where: Where) -> None:
    if isinstance(spec, InputSpec):
        vm.record(BadSpec(spec.where, "to-static", "not a list"))
    function = _signature(entry)
    if function is None or not isinstance(spec, Seq) or not spec.content.exact:
        return
    arguments, count = function.node.args, len(spec.content.values)
    names = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
    if not names or arguments.vararg is not None:
        return
    required = len(names) - 1 - len(arguments.defaults)
    if names[0] != "self" and count <= required:
        vm.record(BadSpec(where, "to-static", "no self", names[0], function.where))
    elif count < required:
        vm.record(BadSpec(where, "to-static", "too few", names[count + 1], function.where))
    elif count >= len(names):
        vm.record(BadSpec(where, "to-static", "too many", function.name, function.where))


def _save_with_spec(name: str, tool: str) -> None:
    @handles(name)
    def handler(vm: Machine, call: Call) -> Value:
        spec = given(call.get(2, "input_spec")) or (UNKNOWN if call.more or "skip_forward" in call.kwargs else None)
        return save(vm, call.arg(0, "layer"), call.arg(1, "path"), spec, call, tool)


_save_with_spec("paddle.jit.save", "jit.save")
_save_with_spec("paddle.onnx.export", "paddle.onnx.export")


@handles("paddle.jit.load")
def _load(vm: Machine, call: Call) -> Value:
    loaded = Instance(vm, External(LOADED), call.node)
    saved = vm.heap.notes.get(_files(call.arg(0, "path")))
    loaded.notes["saved"] = saved if isinstance(saved, Saved) else None
    return loaded


@method(f"{LOADED}.forward")
def _run_loaded(vm: Machine, loaded: Instance, call: Call) -> Value:
    if call.kwargs and not vm.symbolic_run:
        vm.record(NotExported(vm.where(call.node), "to-static", next(iter(call.kwargs)), "keyword", loaded.where, None))
    return UNKNOWN if loaded.notes.get("saved") is None and not call.args else result_of_call(vm, call)


@method(f"{LOADED}.__getattr__")
def _loaded_member(vm: Machine, loaded: Instance, call: Call) -> Value:
    """Only a member of the saved layer is reported: any other name may be one of Paddle's own."""
    saved, name = loaded.notes.get("saved"), text_key(call.arg(0))
    if saved is None or name in saved.methods:
        return Bound(External(f"{LOADED}.forward"), loaded) if saved else UNKNOWN
    source = saved.layer
    member = source.attrs.get(name) or source.lookup(vm, name)
    if member is None or (isinstance(source.cls, Class) and UNRESOLVED in source.cls.mro):
        return UNKNOWN
    if vm.guarded or not isinstance(call.node, ast.Attribute):
        raise Raised("AttributeError", vm.where(call.node))
    kind: Literal["method", "sublayer", "attribute"] = "attribute"
    if is_layer(member) or isinstance(member, Function):
        kind = "sublayer" if is_layer(member) else "method"
    vm.record(NotExported(vm.where(call.node), "to-static", name, kind, loaded.where, saved.where))
    return Plain()


def _layers_in(value: Value, node: ast.AST, is_exact: bool) -> Iterator[tuple[ast.AST, bool]]:
    """Where each layer in a value is written, or else the nearest expression around it."""
    items, written = list(members(value)) if isinstance(value, (Seq, Dict)) else [], []
    if isinstance(node, (ast.List, ast.Tuple, ast.Dict)):
        written = node.values if isinstance(node, ast.Dict) else node.elts
    if items and len(items) == len(written):
        for item, part in zip(items, written):
            yield from _layers_in(item, part, is_exact)
    elif is_layer(value) or (items and any(map(is_layer, reachable(value)))):
        yield node, is_exact and is_layer(value)


@handles("paddle.save")
def _save_object(vm: Machine, call: Call) -> Value:
    written = call.node_of(0, "obj")
    for node, is_exact in _layers_in(call.arg(0, "obj"), written, written is not call.node):
        vm.record(LayerSaved(vm.where(node), "pickle", is_exact))
    return NONE
