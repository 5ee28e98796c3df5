"""Methods of lists, sets and dicts, and of their subclasses."""

from collections.abc import Callable, Hashable
from functools import partial, reduce

from modellint.interpreter import (
    ABSENT,
    ANY,
    NO_ITEMS,
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    External,
    Instance,
    Items,
    Iterator,
    Machine,
    Plain,
    Seq,
    Value,
    constant,
    instantiate,
    join,
    key_of,
    may_be_absent,
    present,
    representatives,
    tuple_of,
    value_of,
)  # fmt: skip
from modellint.interpreter.containers import concatenate, distinct, set_operation
from modellint.interpreter.described import HANDLERS, describe_class, handles, returns
from modellint.interpreter.dicts import Ordered, listed
from modellint.interpreter.objects import payload

SeqMethod = Callable[[Machine, Seq, Call], Value | None]
DictMethod = Callable[[Machine, Dict, Call], Value | None]


def _seq_method(*names: str) -> Callable[[SeqMethod], None]:
    def register(method: SeqMethod) -> None:
        def handler(vm: Machine, call: Call) -> Value:
            receiver = call.arg(0)
            if isinstance(receiver, Instance) and receiver.payload is None:
                receiver.payload = Seq(vm, "list", NO_ITEMS, call.node)
            own = payload(receiver)
            return (method(vm, own, call) or NONE) if isinstance(own, Seq) else UNKNOWN

        handles(*[f"builtins.{name}" for name in names])(handler)

    return register


def _dict_method(*names: str) -> Callable[[DictMethod], None]:
    def register(method: DictMethod) -> None:
        def handler(vm: Machine, call: Call) -> Value:
            receiver = call.arg(0)
            if isinstance(receiver, Instance) and receiver.payload is None:
                receiver.payload = Dict(vm, {}, call.node)
            own = payload(receiver)
            return (method(vm, own, call) or NONE) if isinstance(own, Dict) else UNKNOWN

        handles(*[f"builtins.dict.{name}" for name in names])(handler)

    return register


@_seq_method("list.append")
def _append(vm: Machine, own: Seq, call: Call) -> None:
    vm.observer.added(vm, own, call.arg(1), call.node)
    own.extend(vm, Items((call.arg(1),)))


@_seq_method("set.add")
def _add(vm: Machine, own: Seq, call: Call) -> None:
    own.replace(vm, distinct(concatenate(own.content, Items((call.arg(1),)))))


def _set_method(name: str, operator: str, in_place: str) -> None:
    def combined(vm: Machine, own: Seq, call: Call) -> Items:
        others = (other.iterate(vm, call.node, "set") for other in call.args[1:])
        return reduce(partial(set_operation, operator), others, own.content)

    _seq_method(f"set.{name}")(lambda vm, own, call: Seq(vm, "set", combined(vm, own, call), call.node))
    _seq_method(f"set.{in_place}")(lambda vm, own, call: own.replace(vm, combined(vm, own, call)))


_set_method("union", "BitOr", "update")
_set_method("intersection", "BitAnd", "intersection_update")
_set_method("difference", "Sub", "difference_update")


def _set_test(name: str, operator: str) -> None:
    @_seq_method(f"set.{name}")
    def test(vm: Machine, own: Seq, call: Call) -> Value:
        return vm.operate(operator, own, Seq(vm, "set", call.arg(1).iterate(vm, call.node, "set")), call.node)


_set_test("issubset", "LtE")
_set_test("issuperset", "GtE")


@_seq_method("list.extend", "list.__init__")
def _extend(vm: Machine, own: Seq, call: Call) -> None:
    if len(call.args) > 1:
        own.extend(vm, call.args[1].iterate(vm, call.node, "extend"))


@_seq_method("list.insert")
def _insert(vm: Machine, own: Seq, call: Call) -> None:
    values, index = list(own.content.values), constant(call.get(1))
    known = isinstance(index, int) and abs(index) < 10**6
    values.insert(index if known else 0, call.arg(2))
    own.replace(vm, Items(tuple(values)) if own.content.exact and known else representatives(values))


@_seq_method("list.pop", "set.pop")
def _pop(vm: Machine, own: Seq, call: Call) -> Value:
    index = call.get(1) or Const(-1)
    value = own.item(vm, index, call.node)
    own.delete_item(vm, index, call.node)
    return value


@_seq_method("list.remove", "set.remove", "set.discard")
def _remove(vm: Machine, own: Seq, call: Call) -> None:
    keys, key = [key_of(value) for value in own.content.values], key_of(call.arg(1))
    if not own.content.exact or ANY in (key, *keys):
        own.replace(vm, representatives(own.content.values))
    elif key in keys:
        own.delete_item(vm, Const(keys.index(key)), call.node)
    elif own.kind == "list":
        vm.fails("ValueError", call.node)


@_seq_method("list.index", "tuple.index")
def _index(vm: Machine, own: Seq, call: Call) -> Value:
    keys, key = [key_of(value) for value in own.content.values], key_of(call.arg(1))
    if own.content.exact and ANY not in (key, *keys) and len(call.args) == 2:
        if key in keys:
            return Const(keys.index(key))
        vm.fails("ValueError", call.node)
    return Plain(int)


_seq_method("list.reverse")(lambda vm, own, call: own.replace(vm, Items(own.content.values[::-1], own.content.exact)))
_seq_method("list.clear", "set.clear")(lambda vm, own, call: own.replace(vm, NO_ITEMS))
_seq_method("list.copy", "set.copy")(lambda vm, own, call: Seq(vm, own.kind, own.content, call.node))
returns(lambda: Plain(int), "builtins.list.count", "builtins.tuple.count")
returns(lambda: Plain(bool), "builtins.set.isdisjoint")
_seq_method("list.appendleft")(lambda vm, own, call: own.replace(vm, concatenate(Items((call.arg(1),)), own.content)))
handles("builtins.list.popleft")(
    lambda vm, call: HANDLERS["builtins.list.pop"](vm, call.with_args([call.arg(0), Const(0)]))
)
for _kind in ("list", "tuple"):
    _seq_method(f"{_kind}.__getitem__")(lambda vm, own, call: own.item(vm, call.arg(1), call.node))
    _seq_method(f"{_kind}.__iter__")(lambda vm, own, call: own)
    _seq_method(f"{_kind}.__len__")(lambda vm, own, call: own.length(vm, call.node))
_seq_method("list.__setitem__")(lambda vm, own, call: own.set_item(vm, call.arg(1), call.arg(2), call.node))


def fill(vm: Machine, target: Dict, source: Value | None, call: Call) -> Dict:
    """What `dict(source, **keywords)` puts in."""
    if source is not None and source is not NONE:
        table = None if isinstance(source, (Seq, Iterator)) else source.keywords(vm, call.node)
        if isinstance(source, (Seq, Iterator)):
            for pair in source.content.values:
                parts = pair.iterate(vm, call.node, "unpack")
                key, value = parts.values if len(parts.values) == 2 else (UNKNOWN, join(parts.values))
                target.put(vm, key_of(key), value)
            if not source.content.exact and ANY not in target.table:
                target.put(vm, ANY, Plain())
        else:
            target.put_all(vm, table)
    target.put_all(vm, dict(call.kwargs.items()))
    if call.more:
        target.put(vm, ANY, Plain())
    return target


handles("builtins.dict")(lambda vm, call: fill(vm, Dict(vm, {}, call.node), call.get(0), call))


@_dict_method("__init__", "update")
def _update(vm: Machine, own: Dict, call: Call) -> None:
    fill(vm, own, call.get(1), call)


@_dict_method("get")
def _get(vm: Machine, own: Dict, call: Call) -> Value:
    found, default = own.find(vm, call.arg(1), call.node), call.get(2, "default") or NONE
    if found is None and own.may_be_filled(vm):
        return join([default, UNKNOWN])
    return default if found is None else present(found, default)


@_dict_method("pop")
def _pop_key(vm: Machine, own: Dict, call: Call) -> Value:
    found = own.find(vm, call.arg(1), call.node)
    if found is None and call.get(2) is None and not own.may_be_filled(vm):
        vm.fails("KeyError", call.node)
    own.delete_item(vm, call.arg(1), call.node)
    return present(found or ABSENT, call.get(2))


@_dict_method("setdefault")
def _setdefault(vm: Machine, own: Dict, call: Call) -> Value:
    found = own.find(vm, call.arg(1), call.node)
    if found is None or may_be_absent(found):
        found = present(found or ABSENT, call.get(2) or NONE)
        own.set_item(vm, call.arg(1), found, call.node)
    return found


def _view(kind: str, entry: Callable[[Machine, Hashable, Value], Value]) -> None:
    @_dict_method(kind)
    def view(vm: Machine, own: Dict, call: Call) -> Value:
        entries = own.entries(vm)
        if not entries and own.epoch.heap is not vm.heap and vm.world.registrations.has_many(vm, own):
            entries = {ANY: UNKNOWN}
        values = tuple(entry(vm, key, present(value)) for key, value in entries.items())
        return Iterator(vm, f"dict_{kind}", listed(entries, values), call.node, [call.arg(0)])


_view("keys", lambda vm, key, value: value_of(vm, key))
_view("values", lambda vm, key, value: value)
_view("items", lambda vm, key, value: tuple_of(vm, value_of(vm, key), value))


@_dict_method("clear")
def _clear(vm: Machine, own: Dict, call: Call) -> None:
    for key in list(own.table):
        own.put(vm, key, ABSENT)


@_dict_method("__getitem__")
def _get_item(vm: Machine, own: Dict, call: Call) -> Value:
    receiver, key = call.arg(0), call.arg(1)
    may_be_missing = isinstance(receiver, Instance) and receiver.lookup(vm, "__missing__") is not None
    if isinstance(receiver, Instance) and may_be_missing and own.find(vm, key, call.node) is None:
        return receiver.invoke(vm, "__missing__", [key], call.node) or UNKNOWN
    return own.item(vm, key, call.node)


_dict_method("copy")(lambda vm, own, call: own.same_kind(vm, dict(own.table), call.node))
_dict_method("__setitem__")(lambda vm, own, call: own.set_item(vm, call.arg(1), call.arg(2), call.node))
_dict_method("__delitem__")(lambda vm, own, call: own.delete_item(vm, call.arg(1), call.node))
_dict_method("__contains__")(lambda vm, own, call: own.contains(vm, call.arg(1), call.node))
_dict_method("__len__")(lambda vm, own, call: own.length(vm, call.node))
_dict_method("__iter__")(lambda vm, own, call: own)


@_dict_method("move_to_end")
def _move_to_end(vm: Machine, own: Dict, call: Call) -> None:
    key, is_last = key_of(call.arg(1, "key")), constant(call.get(2, "last"), True)
    for moved in [one for one in own.table if (one == key) == bool(is_last)] if key != ANY else ():
        value = own.table[moved]
        own.put(vm, moved, ABSENT)
        own.put(vm, moved, value)


@_dict_method("popitem")
def _pop_item(vm: Machine, own: Dict, call: Call) -> Value:
    if not (own.exact and own.table):
        return tuple_of(vm, Plain(), join(own.table.values()))
    key, value = list(own.table.items())[-1 if constant(call.get(1, "last"), True) else 0]
    own.put(vm, key, ABSENT)
    return tuple_of(vm, value_of(vm, key), value)


@handles("builtins.dict.fromkeys")
def _from_keys(vm: Machine, call: Call) -> Value:
    keys, value = call.arg(0).iterate(vm, call.node, "list"), call.get(1) or NONE
    return Dict(vm, dict.fromkeys(map(key_of, keys.values) if keys.exact else [ANY], value), call.node)


describe_class("collections.OrderedDict", "builtins.dict", closed=True)
describe_class("collections.UserDict", "builtins.dict", closed=True)
describe_class("collections.defaultdict", "builtins.dict", closed=True)
handles("collections.OrderedDict")(lambda vm, call: fill(vm, Ordered(vm, {}, call.node), call.get(0), call))


@handles("collections.defaultdict.__init__")
def _defaultdict(vm: Machine, call: Call) -> Value:
    call.arg(0).set_attribute(vm, "default_factory", call.get(1) or NONE, call.node)
    return HANDLERS["builtins.dict.__init__"](vm, call.with_args([call.arg(0), *call.args[2:]]))


@handles("collections.defaultdict.__missing__")
def _missing(vm: Machine, call: Call) -> Value:
    value = vm.call(vm.attribute(call.arg(0), "default_factory", call.node), call.node)
    call.arg(0).set_item(vm, call.arg(1), value, call.node)
    return value


@handles("collections.Counter")
def _counter(vm: Machine, call: Call) -> Value:
    if call.values():
        return Plain(dict)
    return instantiate(vm, External("collections.defaultdict"), call.with_args([External("builtins.int")]))
