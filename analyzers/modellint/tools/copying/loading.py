"""`torch.load` with `weights_only`, which is the default since torch 2.6. It refuses all but tensors and plain data."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from typing import ClassVar, NamedTuple

from modellint.interpreter import (
    NONE,
    Call,
    Class,
    Dict,
    Function,
    Instance,
    Machine,
    OneOf,
    Plain,
    Value,
    Where,
    constant,
)
from modellint.interpreter.described import each, handles
from modellint.interpreter.objects import Opaque
from modellint.interpreter.python.commandline import Arguments
from modellint.interpreter.python.paths import PathText
from modellint.interpreter.values import Made
from modellint.models.events import ScriptFact
from modellint.models.layers import is_layer
from modellint.models.measures import Array
from modellint.models.reach import members, reachable

WEIGHTS_ONLY_BY_DEFAULT = (2, 6)
_ALLOWING = ("add_safe_globals", "safe_globals")
_ALLOWED = "safe globals"
_SWITCH = "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
_LAYER_METHODS = frozenset(("eval", "train", "state_dict", "load_state_dict", "parameters", "named_parameters"))
_KEEP_A_LAYER = frozenset(("to", "cuda", "cpu", "float", "half"))
REFUSED = {
    **dict.fromkeys(
        each("numpy", "array asarray arange linspace zeros ones full eye concatenate stack random.get_state"),
        "a numpy array",
    ),
    **dict.fromkeys(
        each("numpy", "mean average median std var sum min max argmin argmax float32 float64 int32 int64"),
        "a numpy scalar",
    ),
    **{
        name: f"a `{name.rpartition('.')[2]}`"
        for name in (
            *each("collections", "defaultdict deque"),
            *each("torch.optim", "SGD Adam AdamW RMSprop"),
            *("argparse.Namespace", "types.SimpleNamespace", "pathlib.Path"),
        )
    },
    "datetime.datetime.now": "a `datetime`",
}
"""By the name that makes it. The tests try each for real."""


class Refusal(NamedTuple):
    noun: str
    where: Where
    """The line that makes the object, or else the one that saves it."""
    saved: Where
    is_model: bool


class Refused(ScriptFact):
    """The `torch.load` at `where` is given a file that this script saved."""

    concerns_model: ClassVar[bool] = False
    refusal: Refusal
    by_default: bool


class UsedAsModel(ScriptFact):
    """What the `torch.load` at `where` returns is used as only a model can be."""

    concerns_model: ClassVar[bool] = False
    used: Where
    method: str
    by_default: bool


def _noun(value: Value) -> str:
    if is_layer(value):
        return f"the whole model `{value.class_name}`"
    if isinstance(value, Instance):
        return f"a `{value.class_name}`" if isinstance(value.cls, Class) else REFUSED.get(value.cls.name, "")
    if isinstance(value, Array):
        return "a numpy array"
    if isinstance(value, (Class, Function)):
        return f"`{value.name}` itself"
    if isinstance(value, (Arguments, PathText)):
        return REFUSED["argparse.Namespace" if isinstance(value, Arguments) else "pathlib.Path"]
    return REFUSED.get(value.name if isinstance(value, Opaque) else value.type_name() or "", "")


def _contents(value: Value) -> Iterable[Value]:
    """What is surely in it."""
    if isinstance(value, Instance):
        return [value.payload] if isinstance(value.payload, Dict) else []
    return () if isinstance(value, OneOf) else members(value)


def note_saved(vm: Machine, value: Value, place: Hashable, call: Call) -> None:
    where = vm.where(call.node)
    part = next(filter(_noun, reachable(value, _contents)), None)
    made = getattr(part, "where", None) if not is_layer(part) else None
    refusal = None if part is None else Refusal(_noun(part), made or where, where, is_layer(part))
    vm.heap.write(vm.heap.origin, vm.heap.notes, ("refused", place), NONE if refusal is None else _Note(refusal))


class _Note(Value):
    __slots__ = ("refusal",)

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


@handles(*(f"torch.serialization.{name}" for name in _ALLOWING))
def _allow(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _ALLOWED, Plain())
    return Plain()


def _may_allow_more(vm: Machine, where: Where) -> bool:
    """Whether the code makes its own list of classes, switches the default off, or handles the error."""
    if _ALLOWED in vm.heap.notes or any(isinstance(node, ast.Try) and node.handlers for node in where.enclosing()):
        return True
    for source in {site.piece.source for site in (where, *where.callers())}:
        if any(source.index.callers(name) for name in _ALLOWING):
            return True
        if _SWITCH in source.text and any(_SWITCH in piece.references.strings for piece in source.pieces):
            return True
    return False


def loaded(vm: Machine, place: Hashable, call: Call) -> Value:
    """Record what `torch.load` would refuse. Returns what stands for a file whose contents are not known."""
    flag, where, version = call.get(None, "weights_only"), vm.where(call.node), vm.world.project.version("torch")
    by_default = constant(flag or NONE, True) is None and not call.more and call.get(2, "pickle_module") is None
    is_restricted = constant(flag) is True or (by_default and (version is None or version >= WEIGHTS_ONLY_BY_DEFAULT))
    if vm.symbolic_run or not is_restricted or _may_allow_more(vm, where):
        return Plain()
    if isinstance(note := vm.heap.notes.get(("refused", place)), _Note):
        vm.record(Refused(where, "pickle", note.refusal, by_default))
        return Plain()
    return _Weights(where, by_default)


class _Weights(Made):
    """What a restricted load returned, or an item of it. It is never a layer."""

    __slots__ = ("by_default",)

    def __init__(self, where: Where, by_default: bool) -> None:
        super().__init__(where)
        self.by_default = by_default

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return super().item(vm, key, node) if key.symbolic() else self._part(("item", constant(key, key)))

    def _part(self, key: Hashable) -> Plain:
        self._derived = self._derived or {}
        return self._derived.setdefault(key, _Weights(self.where, self.by_default))

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        is_sure = set(vm.conditions) <= set(self.where.conditions) and not vm.guarded and not vm.symbolic_run
        if name in _LAYER_METHODS and is_sure and isinstance(node, ast.Attribute):
            vm.record(UsedAsModel(self.where, "pickle", vm.where(node), name, self.by_default))
        return _Cast(self) if name in _KEEP_A_LAYER else super().attribute(vm, name, node)


class _Cast(Plain):
    __slots__ = ("subject",)

    def __init__(self, subject: _Weights) -> None:
        super().__init__()
        self.subject = subject

    def call(self, vm: Machine, call: Call) -> Value:
        return super().call(vm, call) if any(value.symbolic() for value in call.values()) else self.subject
