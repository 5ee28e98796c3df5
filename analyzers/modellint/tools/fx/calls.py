"""`torch.fx`: `symbolic_trace`, tracers and their subclasses, and torchvision's feature extractor."""

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Class,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    OneOf,
    Plain,
    Seq,
    SourceModule,
    Value,
    boolean,
    constant,
    source_method,
)  # fmt: skip
from modellint.interpreter.described import REPLACED, describe_class, handles
from modellint.libraries.timm.features import is_marked
from modellint.models.events import EVIDENCE, Conversion, Eager, convert
from modellint.models.layers import LAYER, descendants, is_layer, method
from modellint.tools.fx.options import FxOptions
from modellint.tools.tracing.functions import note_called_layers, rejects_method
from modellint.tools.tracing.rehearsal import Usage, usage_of
from modellint.tools.tracing.results import GRAPH, Converted, graph_module
from modellint.tools.tracing.wrappers import WRAPPERS, unwrapped

TRACER = "torch.fx.Tracer"
EXTRACTOR = "torchvision.models.feature_extraction.create_feature_extractor"
Leaves = Callable[[Instance], bool | None]
_CHANGES_PROXIES = ("proxy", "create_proxy", "to_bool", "iter", "call_module", "getattr", "create_args_for_root")
"""A tracer that overrides one of these no longer fails where FX does."""
describe_class(TRACER)
REPLACED.add(EXTRACTOR)
EVIDENCE.update(("torch.fx.symbolic_trace", TRACER, EXTRACTOR))


def is_stock_leaf(layer: Instance) -> bool:
    name = "" if isinstance(layer.cls, Class) else layer.cls.name
    return name.startswith(("torch.nn.", "torch.ao.")) and name != "torch.nn.Sequential"


def listed(vm: Machine, value: Value | None, call: Call) -> list[Value] | None:
    """The items of an optional list, or None when they are not all known."""
    if value is None or value is NONE:
        return []
    items = value.iterate(vm, call.node, "list")
    return list(items.values) if items.exact else None


def leaves_by_class(vm: Machine, classes: list[Value] | None, call: Call, *, exact: bool = False) -> Leaves:
    """Where the list is not known, any layer may be on it. With `exact`, a subclass is not."""
    if exact and classes is not None and all(isinstance(cls, (Class, External)) for cls in classes):
        return lambda layer: layer.cls in classes or None
    return lambda layer: (
        (classes is None or layer.is_instance(vm, classes, call.node).truth(vm, call.node) is not False) or None
    )


def trace(
    vm: Machine, model: Value, call: Call, tool: str, options: FxOptions, examples: list[Call] | None = None
) -> Value:
    """Fire the `fx` target, and return the GraphModule."""
    model = unwrapped(vm, model, call, "fx", tool, rejects=WRAPPERS)
    if isinstance(model, OneOf):
        return model.each(vm, lambda one: trace(vm, one, call, tool, options, examples))
    if rejects_method(vm, model, call, "fx", tool):
        return UNKNOWN
    if isinstance(vm.observer, Eager):
        options = replace(options, calls=cast("dict[Value, list[Call]]", vm.observer.calls))
    conversion = convert(vm, "fx", model, call, tool, examples, options)
    if isinstance(model, Converted):
        model.revert_swap(vm, conversion.where)
        return model.successor(vm)
    usage = _usage(vm, conversion)
    if not is_layer(model):
        note_called_layers(vm, conversion, usage)
    return graph_module(vm, conversion, usage)


def _usage(vm: Machine, conversion: Conversion) -> Usage:
    root, node, chosen = conversion.model, conversion.where.node, conversion.given(FxOptions).is_leaf
    if is_layer(root):
        root = (root.lookup(vm, conversion.options.method) or UNKNOWN).bind(vm, root, root.cls, node)

    def is_leaf(vm: Machine, layer: Instance) -> bool:
        answer = layer in getattr(conversion.mode, "leaves", ()) or (chosen(layer) if chosen else None)
        return is_stock_leaf(layer) if answer is None else bool(answer)

    return usage_of(vm, root, node, is_leaf=is_leaf)


def concrete_arguments(value: Value | None) -> dict[Any, Value]:
    """By name, or by position for a tuple. `torch.fx.PH` leaves an argument traced."""
    table: dict[Any, Value] = dict(value.table) if isinstance(value, Dict) else {}
    table |= dict(enumerate(value.content.values)) if isinstance(value, Seq) else {}
    return {key: item for key, item in table.items() if item != External("torch.fx.PH")}


@handles("torch.fx.symbolic_trace")
def _symbolic_trace(vm: Machine, call: Call) -> Value:
    concrete = concrete_arguments(call.get(1, "concrete_args"))
    return trace(vm, call.arg(0, "root"), call, "symbolic_trace", FxOptions(concrete_args=concrete))


@method(f"{TRACER}.__init__")
def _new_tracer(vm: Machine, tracer: Instance, call: Call) -> Value:
    tracer.notes["wrapped"] = listed(vm, call.get(1, "autowrap_functions"), call) or []
    modules = listed(vm, given, call) if (given := call.get(0, "autowrap_modules")) else None
    tracer.notes["wrapped_modules"] = modules or []
    is_known = modules is not None and all(isinstance(one, (External, SourceModule)) for one in modules)
    tracer.notes["wraps_math"] = not is_known or External("math") in (modules or ())
    tracer.notes["constant_shapes"] = constant(call.get(2, "param_shapes_constant") or Const(False), True)
    return NONE


@method(f"{TRACER}.is_leaf_module")
def _is_leaf_module(vm: Machine, tracer: Instance, call: Call) -> Value:
    return boolean(is_stock_leaf(layer) if is_layer(layer := call.arg(0, "m")) else None)


@handles(f"{LAYER}.__module__", is_property=True)
def _module_name(vm: Machine, call: Call) -> Value:
    """Tracers tell torch's own layers by it."""
    cls = layer.cls if isinstance(layer := call.arg(0), Instance) else None
    if isinstance(cls, Class):
        return Const(cls.where.frame.namespace.module.name)
    return Const(cls.name.rpartition(".")[0] + ".modules") if isinstance(cls, External) else Plain(str)


def trace_with(vm: Machine, tracer: Value, model: Value, call: Call, tool: str, concrete: Value | None) -> Value:
    if not isinstance(tracer, Instance) or any(source_method(vm, tracer, name) for name in _CHANGES_PROXIES):
        return UNKNOWN
    paths = descendants(model) if is_layer(model) else {}

    def is_leaf(layer: Instance) -> bool:
        path = Const(paths[layer]) if layer in paths and not layer.shared else Plain(str)
        answer = vm.call(vm.attribute(tracer, "is_leaf_module", call.node), call.node, layer, path)
        return answer.truth(vm, call.node) is not False

    def setting(name: str) -> Any:
        return constant(tracer.attrs.get(name) or tracer.lookup(vm, name))

    version = vm.world.project.version("torch")
    has_own_test = "is_leaf_module" in tracer.attrs or source_method(vm, tracer, "is_leaf_module")
    options = FxOptions(
        concrete_args=concrete_arguments(concrete),
        is_leaf=is_leaf if has_own_test else None,
        method=(None if version and version < (1, 11) else setting("traced_func_name")) or "forward",
        proxy_buffers=bool(setting("proxy_buffer_attributes")),
        wrapped=tracer.notes.get("wrapped", ()),
        wrapped_modules=tracer.notes.get("wrapped_modules", ()),
        wraps_math=tracer.notes.get("wraps_math", True),
        constant_shapes=bool(tracer.notes.get("constant_shapes")),
    )
    return trace(vm, model, call, tool, options)


class _Graph(Value):
    __slots__ = ("result",)

    def __init__(self, result: Value) -> None:
        self.result = result

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if isinstance(self.result, Converted) and name not in ("lint", "print_tabular"):
            self.result.exact = False  # New nodes may bring in other parts of the root.
        return Plain()


@method(f"{TRACER}.trace")
def _trace(vm: Machine, tracer: Instance, call: Call) -> Value:
    model = call.arg(0, "root")
    tracer.store(vm, "root", model, call.node)
    return _Graph(trace_with(vm, tracer, model, call, "Tracer.trace", call.get(1, "concrete_args")))


@handles(GRAPH)
def _graph_module(vm: Machine, call: Call) -> Value:
    return graph.result if isinstance(graph := call.arg(1, "graph"), _Graph) else UNKNOWN


@handles(EXTRACTOR)
def _feature_extractor(vm: Machine, call: Call) -> Value:
    """It traces once for each of train and eval, and switches between the graphs."""
    given = call.get(4, "tracer_kwargs") or NONE
    table = given.table if isinstance(given, Dict) else {} if given is NONE else {"leaf_modules": UNKNOWN}
    on_list = leaves_by_class(vm, listed(vm, table.get("leaf_modules"), call), call)
    is_timm = vm.frame.namespace.module.name.partition(".")[0] == "timm"

    def is_leaf(layer: Instance) -> bool | None:
        is_operator = isinstance(layer.cls, Class) and layer.cls.dotted.startswith("torchvision.ops.")
        return is_operator or (is_timm and is_marked(layer.cls)) or on_list(layer)

    options = FxOptions(
        concrete_args=concrete_arguments(call.get(6, "concrete_args")),
        is_leaf=is_leaf,
        wrapped=listed(vm, table.get("autowrap_functions"), call) or (),
        wrapped_modules=listed(vm, table.get("autowrap_modules"), call) or (),
        wraps=is_marked if is_timm else None,
        both_modes=True,
    )
    trace(vm, call.arg(0, "model"), call, "create_feature_extractor", options)
    return UNKNOWN
