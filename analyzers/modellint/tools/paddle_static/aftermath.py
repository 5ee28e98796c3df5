"""What an earlier conversion left on a model that is now pickled or copied."""

from collections.abc import Iterator

from modellint.interpreter import (
    Class,
    External,
    Fact,
    Instance,
    Machine,
    Value,
    Where,
    source_method,
)
from modellint.models.events import Conversion
from modellint.models.layers import framework_of, is_layer
from modellint.models.reach import reachable
from modellint.models.runner import inspects
from modellint.tools.paddle_static.leftovers import Leftover
from modellint.tools.paddle_static.saving import LOADED
from modellint.tools.paddle_static.static_functions import static_part

_OWN_PROTOCOL = ("__getstate__", "__reduce__", "__reduce_ex__")


class ConvertedLayer(Fact):
    """`where` is the call that pickles or copies, as in the facts below."""

    converted: Where
    tool: str
    name: str
    """The method that is a static function."""
    is_root: bool
    looked_up: Where | None = None
    """For a decorated method, its first use on this instance."""


class LeftoverValue(Fact):
    leftover: Leftover
    name: str


class LoadedLayer(Fact):
    loaded: Where
    is_root: bool


@inspects("pickle", "deepcopy")
def inspect_converted(vm: Machine, conversion: Conversion) -> None:
    root, where = conversion.model, conversion.where
    if not conversion.real or (is_layer(root) and framework_of(root) != "paddle"):
        return
    for owner in _objects(vm, root, conversion.target):
        if owner.cls == External(LOADED):
            vm.record(LoadedLayer(where, owner.where, owner is root))
        if lookup := owner.notes.get("looked up"):
            vm.record(ConvertedLayer(where, lookup.decorator, "to_static", lookup.name, owner is root, lookup.where))
        for name, value in owner.attrs.items():
            for part in reachable(value):
                if isinstance(part, Leftover):
                    vm.record(LeftoverValue(where, part, name))
                elif (static := static_part(part)) is not None and not lookup:
                    vm.record(ConvertedLayer(where, static.where, static.tool, name, owner is root))


def _objects(vm: Machine, root: Value, target: str) -> Iterator[Instance]:
    """Every object that the default protocol reaches. One with a protocol of its own may leave anything out."""
    methods = (*_OWN_PROTOCOL, "__deepcopy__") if target == "deepcopy" else _OWN_PROTOCOL
    pending = [part for part in reachable(root) if isinstance(part, Instance)]
    seen = set(pending)
    while pending:
        owner = pending.pop()
        if isinstance(owner.cls, Class) and any(source_method(vm, owner, name) for name in methods):
            continue
        yield owner
        for part in (part for value in owner.attrs.values() for part in reachable(value)):
            if isinstance(part, Instance) and part not in seen:
                seen.add(part)
                pending.append(part)
