"""TinyNN's tracer. It replaces torch's functions while it runs, so it misses a C builtin that was looked up earlier."""

import ast
from itertools import pairwise, starmap

from modellint.interpreter import (
    ANY,
    UNKNOWN,
    Call,
    Condition,
    External,
    Fact,
    Instance,
    Machine,
    Partial,
    Plain,
    Value,
    Where,
    options,
    source_method,
)  # fmt: skip
from modellint.libraries.torch.names import FUNCTIONAL, is_c_builtin, result_kind
from modellint.models.events import Conversion
from modellint.models.inputs import root_call
from modellint.models.layers import descendants, is_layer
from modellint.models.mode import Mode
from modellint.models.runner import inspects
from modellint.models.tensors import Kind, Origin, tensors_in
from modellint.tools.tinynn.calls import is_mistranslated
from modellint.tools.tinynn.imports import PatchedImports

_TRACING = "tinynn"
_NO_GRADIENT = ("_like", ".argmax", ".argmin", ".argsort", ".isnan", ".isinf", ".isfinite")
_ANY_FUNCTION = (f"{FUNCTIONAL}.{ANY}", f"torch.{ANY}")


class LostBuiltin(Fact):
    """A C builtin that was looked up at `taken`, before tracing began, is called at `where`."""

    name: str
    """Ends in `<any>` where the name is not known."""
    taken: Where
    holder: tuple[Instance, str, Where] | None
    """The layer, attribute and assignment through which it is called."""
    uses_patcher: bool
    """Whether the script calls `import_patcher()`, though around something else."""


class InPlaceFunction(Fact):
    name: str


class StoredWrapper(Fact):
    """The attribute set at `where` holds a wrapper that `import_patcher()` put in a function's place."""

    name: str
    attribute: str


class TinyNN(Mode):
    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        self._patched = PatchedImports(vm, conversion)
        self.run_twins_once()

    def use(self, *args: object, **kwargs: object) -> None:
        """TinyNN runs on real tensors, which Python may use as it likes."""

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        name, taken = callee.name, callee.where
        if taken is None or not (is_c_builtin(name) or name in _ANY_FUNCTION):
            return None
        if not _follows_input(call):
            return None
        if is_mistranslated(name):
            vm.record(InPlaceFunction(vm.where(call.node), name))
        elif _TRACING not in taken.scopes and _makes_tensor(name) and not self._patched.covers(taken):
            holder = _holder(vm, call.node)
            called = vm.where(call.node)
            if choice := _open_choice(vm, called):
                called.conditions = (choice,)
                taken = Where(taken.frame, taken.node, (), taken.scopes)
                holder = holder and (*holder[:2], Where(holder[2].frame, holder[2].node))
            vm.record(LostBuiltin(called, name, taken, holder, self._patched.is_used))
        return None


def _open_choice(vm: Machine, called: Where) -> Condition | None:
    """Where an open key picks a layer from an installed table, that says more than any test inside the layer."""
    is_editable = vm.world.project.is_editable
    for inner, outer in pairwise((called, *called.callers())):
        layer, owner = inner.frame.receiver, outer.frame.receiver
        if is_layer(layer) and is_layer(owner) and is_editable(outer.path) and not is_editable(inner.path):
            for name, value in owner.attrs.items():
                if len(options(value)) > 2 and any(one is layer for one, _ in options(value)):
                    kind = called.frame.name.partition(".")[0]
                    return Condition(outer, Plain(bool), True, f"`self.{name}` is or calls a `{kind}`")
    return None


def _follows_input(call: Call) -> bool:
    """A result that depends on neither input nor parameters becomes a constant, and is right."""
    given = [tensor for tensor in tensors_in(call.values()) if tensor.kind in (Kind.TENSOR, Kind.PARTS)]
    if not given:
        return any(value.symbolic() for value in call.values() if not list(tensors_in([value])))
    return any(tensor.origin in (Origin.INPUT, Origin.PARAMETER, Origin.UNKNOWN) for tensor in given)


def _makes_tensor(name: str) -> bool:
    return (
        result_kind(name) in ("tensor", "tensors", "") and not name.endswith(_NO_GRADIENT) and "has_torch" not in name
    )


def _holder(vm: Machine, node: ast.AST) -> tuple[Instance, str, Where] | None:
    owner = vm.frame.receiver
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(), attr=name)) if is_layer(owner) and name in owner.stores:
            return owner, name, owner.stores[name]
    return None


def _may_be_missed(name: str, is_early: bool) -> bool:
    return is_mistranslated(name) or (is_early and (is_c_builtin(name) or name in _ANY_FUNCTION))


def run(vm: Machine, conversion: Conversion) -> None:
    root, where = conversion.model, conversion.where
    if conversion.plain and not any(starmap(_may_be_missed, conversion.plain.called.items())):
        vm.facts += conversion.plain.gaps
    elif is_layer(root):
        vm.observer = TinyNN(vm, conversion)
        vm.scopes += (_TRACING,)
        forward = vm.attribute(root, "forward", where.node)
        root.call(vm, root_call(vm, forward, conversion.examples, where))


@inspects("pickle")
def find_stored_wrappers(vm: Machine, conversion: Conversion) -> None:
    root = conversion.model
    if not is_layer(root) or not (patched := PatchedImports(vm, conversion)).is_used:
        return
    for layer in descendants(root):
        if source_method(vm, layer, "__getstate__") or source_method(vm, layer, "__reduce__"):
            continue
        for attribute, store in layer.stores.items():
            for value, _ in options(layer.attrs.get(attribute, UNKNOWN)):
                function = value.function if isinstance(value, Partial) else value
                if (
                    isinstance(function, External)
                    and function.where
                    and _is_wrapped(function.name)
                    and patched.covers(function.where)
                ):
                    vm.record(StoredWrapper(store, function.name, attribute))


def _is_wrapped(name: str) -> bool:
    return name.startswith(f"{FUNCTIONAL}.") or (is_c_builtin(name) and bool(result_kind(name)))
