"""Sequences, lists and dicts of layers. As in the frameworks, members are attributes named by index or key."""

from modellint.interpreter import (
    ABSENT,
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    Instance,
    Items,
    Iterator,
    Machine,
    Plain,
    Seq,
    Slice,
    Value,
    constant,
    join,
    key_of,
    options,
    present,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.described import HANDLERS, describe_class
from modellint.interpreter.python.collections import fill
from modellint.models.layers import LAYER, is_exact, is_layer, method
from modellint.models.tensors import Tensor

LIST, SEQUENCE, MAPPING = "modellint.LayerList", "modellint.LayerSequence", "modellint.LayerDict"
describe_class(LIST, LAYER, "collections.abc.Iterable", closed=True)
describe_class(SEQUENCE, LIST, closed=True)
describe_class(MAPPING, LAYER, "collections.abc.Iterable", closed=True)


def _entries(container: Instance) -> dict[str, Value]:
    """The members by name. Any name that a container gave counts, whatever is known of the value."""
    given = container.notes.get("members", ())
    return {
        name: value
        for name, value in container.attrs.items()
        if name in given or name.isdigit() or any(is_layer(one) for one, _ in options(value))
    }


def members(container: Instance) -> Items:
    exact = is_exact(container) and "inexact" not in container.notes
    return Items(tuple(present(value) for value in _entries(container).values()), exact)


def _extend(vm: Machine, container: Instance, items: Items, call: Call) -> None:
    count = len(_entries(container))
    for index, value in enumerate(items.values, count):
        container.store(vm, str(index), value, call.node)
    if not items.exact:
        container.note(vm, "inexact", True)


def _put_all(vm: Machine, container: Instance, table: Dict, call: Call) -> None:
    names = [str(key) for key in table.table]
    container.note(vm, "members", (*container.notes.get("members", ()), *names))
    for name, value in zip(names, table.table.values()):
        container.store(vm, name, value, call.node)


@method(f"{LIST}.__init__", f"{LIST}.extend", f"{LIST}.__iadd__")
def _from_iterable(vm: Machine, container: Instance, call: Call) -> None:
    given = call.get(0, "modules", "sublayers", "values", "parameters")
    if given is not None and given is not NONE:
        _extend(vm, container, given.iterate(vm, call.node, "list"), call)


@method(f"{SEQUENCE}.__init__")
def _from_arguments(vm: Machine, container: Instance, call: Call) -> None:
    given = [*call.args, *([call.rest] if call.rest else [])]
    if len(given) == 1 and isinstance(given[0], Dict):
        _put_all(vm, container, given[0], call)
    elif given and all(isinstance(pair, Seq) and len(pair.content.values) == 2 for pair in given):  # Paddle's form
        _put_all(vm, container, fill(vm, Dict(vm, {}), tuple_of(vm, *given), Call([], {}, call.node)), call)
    else:
        _extend(vm, container, Items(tuple(given), call.rest is None), call)


method(f"{LIST}.append")(lambda vm, container, call: _extend(vm, container, Items((call.arg(0),)), call))
method(f"{LIST}.__iter__")(lambda vm, container, call: Iterator(vm, "iterator", members(container), call.node))
method(f"{LIST}.__len__", f"{MAPPING}.__len__")(
    lambda vm, container, call: Seq(vm, "tuple", members(container)).length(vm, call.node)
)


def _rebuild(vm: Machine, container: Instance, values: list[Value], call: Call) -> None:
    for name in _entries(container):
        container.delete_attribute(vm, name, call.node)
    _extend(vm, container, Items(tuple(values)), call)


@method(f"{LIST}.insert")
def _insert(vm: Machine, container: Instance, call: Call) -> None:
    values, index = list(members(container).values), constant(call.get(0))
    values.insert(index if isinstance(index, int) and abs(index) < 10**6 else 0, call.arg(1))
    _rebuild(vm, container, values, call)


@method(f"{LIST}.pop", f"{LIST}.__delitem__")
def _remove(vm: Machine, container: Instance, call: Call) -> Value:
    values = Seq(vm, "list", members(container))
    removed = values.item(vm, call.arg(0), call.node)
    values.delete_item(vm, call.arg(0), call.node)
    _rebuild(vm, container, list(values.content.values), call)
    return removed


@method(f"{LIST}.__getitem__")
def _item(vm: Machine, container: Instance, call: Call) -> Value:
    key, items = call.arg(0), members(container)
    if isinstance(key, Tensor):
        key = vm.library.used_as_key(vm, key, container, call.node)
        key = key if isinstance(key, Const) else Plain(int)
    if isinstance(constant(key), str):
        return container.attrs.get(constant(key), UNKNOWN)
    found = Seq(vm, "list", items).item(vm, key, call.node)
    if isinstance(key, Slice) and isinstance(found, Seq):
        part = Instance(vm, container.cls, call.node)
        part.notes["slice_of"] = container
        _extend(vm, part, found.content, call)
        return part
    return found.read_from(vm, container, str(constant(key, ANY)), call.node) if found.reactive else found


@method(f"{LIST}.__setitem__")
def _set_item(vm: Machine, container: Instance, call: Call) -> None:
    names, index = list(_entries(container)), constant(call.get(0))
    if isinstance(index, int) and -len(names) <= index < len(names):
        container.store(vm, names[index], call.arg(1), call.node)


@method(f"{LIST}.__add__")
def _concatenated(vm: Machine, container: Instance, call: Call) -> Value:
    both = Instance(vm, container.cls, call.node)
    _extend(vm, both, members(container), call)
    _extend(vm, both, call.arg(0).iterate(vm, call.node, "list"), call)
    return both


@method(f"{SEQUENCE}.forward")
def _run_in_turn(vm: Machine, container: Instance, call: Call) -> Value:
    value, layers = call.arg(0, "input"), members(container)
    with vm.approximately(not layers.exact):
        for layer in layers.values:
            if layer is not NONE:
                value = layer.call(vm, Call([value], {}, call.node))
    return value


def _as_dict(vm: Machine, container: Instance) -> Dict:
    return Dict(vm, dict(_entries(container).items()))


@method(f"{MAPPING}.__init__", f"{MAPPING}.update")
def _update(vm: Machine, container: Instance, call: Call) -> None:
    given = call.get(0, "modules", "sublayers", "parameters")
    _put_all(vm, container, fill(vm, Dict(vm, {}), given, Call([], {}, call.node)), call)


@method(f"{MAPPING}.__setitem__")
def _set_key(vm: Machine, container: Instance, call: Call) -> None:
    _put_all(vm, container, Dict(vm, {key_of(call.arg(0)): call.arg(1)}), call)


@method(f"{MAPPING}.__getitem__")
def _get_key(vm: Machine, container: Instance, call: Call) -> Value:
    key, table = call.arg(0), _as_dict(vm, container)
    if isinstance(key, Tensor):
        vm.library.used_as_key(vm, key, container, call.node)
        return join(map(present, table.table.values()))
    found = present(table.find(vm, key, call.node) or ABSENT)
    return found.read_from(vm, container, str(constant(key, ANY)), call.node) if found.reactive else found


@method(f"{MAPPING}.__delitem__", f"{MAPPING}.pop")
def _delete_key(vm: Machine, container: Instance, call: Call) -> Value:
    found = _get_key(vm, call.with_args([container, *call.args]))
    if isinstance(key := call.arg(0), Const):
        container.delete_attribute(vm, str(key.value), call.node)
    return found


def _delegate(name: str) -> None:
    method(f"{MAPPING}.{name}")(
        lambda vm, container, call: HANDLERS[f"builtins.dict.{name}"](
            vm, call.with_args([_as_dict(vm, container), *call.args])
        )
    )


for _name in ("keys", "values", "items", "__iter__", "__contains__"):
    _delegate(_name)
