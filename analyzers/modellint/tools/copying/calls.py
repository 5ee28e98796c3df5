"""The calls that pickle or deep-copy what they are given."""

from collections.abc import Hashable

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Condition,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    Plain,
    Value,
    constant,
    join_options,
    present,
)  # fmt: skip
from modellint.interpreter.described import HANDLERS, PACKAGES, Handler, alias, describe_class, handles
from modellint.interpreter.objects import Opaque
from modellint.interpreter.python.collections import fill
from modellint.interpreter.python.documents import path_of
from modellint.models.clone import clone
from modellint.models.copies import CopyOptions, deep_copy, models_in, reach
from modellint.models.events import EVIDENCE
from modellint.models.hooks import add_hook
from modellint.models.layers import LAYER, method
from modellint.models.weights import holds_weights
from modellint.tools.copying import loading

_LAST_SAVED = "the last pickled model"
BY_VALUE = ("dill", "cloudpickle")
"""These pickle functions and classes by value, and much else that `pickle` refuses."""
PACKAGES.update(BY_VALUE)
alias(r"(?:_pickle|cPickle|six\.moves\.cPickle)\.(\w+)", r"pickle.\1")
alias(r"torch\.serialization\.(save|load)", r"torch.\1")


@handles("copy.deepcopy")
def _deepcopy(vm: Machine, call: Call) -> Value:
    memo = call.get(1, "memo")
    return deep_copy(
        vm, call.arg(0, "x"), call, "deepcopy", options=CopyOptions(memo=isinstance(memo, Dict) and bool(memo.table))
    )


class Pickled(Plain):
    """The bytes of a pickled value."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        super().__init__(bytes)
        self.value = value


def _place(destination: Value) -> Hashable:
    """The same key for a path and for a file that was opened at it."""
    if isinstance(destination, Opaque) and destination.name == "builtins.open":
        destination = destination.made_by.arg(0, "file")
    return ("pickled", constant(destination, destination))


def _write(vm: Machine, value: Value, destination: Value) -> Value:
    if destination is not UNKNOWN:
        kept = clone(vm, value) if models_in(value) or holds_weights(value) else Plain()
        vm.heap.write(vm.heap.origin, vm.heap.notes, _place(destination), kept)
        if models_in(value):
            vm.heap.write(vm.heap.origin, vm.heap.notes, _LAST_SAVED, kept)
    return NONE


def _options(pickler: str, protocol: object) -> CopyOptions:
    by_value = pickler not in ("pickle", "joblib")
    return CopyOptions(protocol=protocol, by_value=by_value, keeps_resources=pickler != "cloudpickle")


def _dump(name: str) -> Handler:
    def dump(vm: Machine, call: Call) -> Value:
        value, to_file = call.arg(0, "obj", "value"), name.endswith("dump")
        protocol = call.get(None if name == "joblib.dump" else 1 + to_file, "protocol")
        reach(
            vm,
            "pickle",
            [value],
            call,
            name,
            options=_options(name.partition(".")[0], constant(protocol)),
        )
        return _write(vm, value, call.arg(1, "file", "filename")) if to_file else Pickled(clone(vm, value))

    return dump


_DUMPS = ["joblib.dump", *(f"{package}.{name}" for package in ("pickle", *BY_VALUE) for name in ("dump", "dumps"))]
HANDLERS.update({name: _dump(name) for name in _DUMPS})


@handles("torch.save")
def _save(vm: Machine, call: Call) -> Value:
    value, pickler = call.arg(0, "obj"), call.get(2, "pickle_module") or External("pickle")
    protocol = constant(call.get(3, "pickle_protocol") or Const(2))
    reach(
        vm,
        "pickle",
        [value],
        call,
        "torch.save",
        options=_options(pickler.name if isinstance(pickler, External) else "dill", protocol),
    )
    if call.arg(1, "f") is not UNKNOWN:
        loading.note_saved(vm, value, _place(call.arg(1, "f")), call)
    return _write(vm, value, call.arg(1, "f"))


@handles("torch.load")
def _torch_load(vm: Machine, call: Call) -> Value:
    return _saved(vm, call.arg(0, "f"), call, loading.loaded(vm, _place(call.arg(0, "f")), call))


@handles("joblib.load", *(f"{package}.load" for package in ("pickle", *BY_VALUE)))
def _load(vm: Machine, call: Call) -> Value:
    return _saved(vm, call.arg(0, "f", "file", "filename"), call, Plain())


def _saved(vm: Machine, source: Value, call: Call, unknown: Value) -> Value:
    """A path that went through a trainer is no longer recognisable, so the model that was saved last may be meant."""
    vm.errand = None  # A call that loads a model is no errand.
    if (saved := vm.heap.notes.get(_place(source))) is not None:
        return clone(vm, saved)
    if (last := vm.heap.notes.get(_LAST_SAVED)) is None or isinstance(path_of(source), Const):
        return unknown
    guess = Condition(vm.where(call.node), Plain(bool), True, "the file that is loaded is the one that was saved last")
    return join_options([(present(clone(vm, last)), (guess,)), (unknown, ())])


@handles(*(f"{package}.loads" for package in ("pickle", *BY_VALUE)))
def _loads(vm: Machine, call: Call) -> Value:
    return clone(vm, data.value) if isinstance(data := call.arg(0), Pickled) else Plain()


@method("__getstate__", "builtins.object.__getstate__")
def _get_state(vm: Machine, owner: Instance, call: Call) -> Value:
    return Dict(vm, dict(owner.attrs.items()), call.node)


@method("__setstate__")
def _set_state(vm: Machine, owner: Instance, call: Call) -> Value:
    fill(vm, owner.as_dict(vm), call.arg(0, "state"), Call([], {}, call.node))
    return NONE


add_hook("other", "register_state_dict_pre_hook", "register_state_dict_post_hook", "_register_state_dict_hook")
add_hook("other", "register_load_state_dict_post_hook")
add_hook("other", "register_load_state_dict_pre_hook", "_register_load_state_dict_pre_hook")

AVERAGED = "torch.optim.swa_utils.AveragedModel"
describe_class(AVERAGED, "torch.nn.Module", LAYER)


@method(f"{AVERAGED}.__init__")
def _average(vm: Machine, average: Instance, call: Call) -> Value:
    average.store(vm, "module", deep_copy(vm, call.arg(0, "model"), call, "AveragedModel"), call.node)
    for position, name in ((2, "avg_fn"), (3, "multi_avg_fn")):
        average.store(vm, name, call.get(position, name) or NONE, call.node)
    return NONE


method(f"{AVERAGED}.forward")(lambda vm, average, call: vm.attribute(average, "module", call.node).call(vm, call))
EVIDENCE.update(("copy.deepcopy", "torch.save", "torch.load", AVERAGED, *_DUMPS))
