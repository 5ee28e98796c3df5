"""Builtins and `itertools` that go through a collection."""

from collections.abc import Iterable
from itertools import product

from modellint.interpreter import (
    FALSE,
    NO_ITEMS,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Const,
    External,
    Items,
    Iterator,
    Machine,
    Plain,
    Seq,
    Slice,
    Value,
    constant,
    join,
    representatives,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.containers import LONGEST, Deque, concatenate, distinct
from modellint.interpreter.described import HANDLERS, Handler, handles
from modellint.interpreter.objects import from_python, payload, python_or

handles("builtins.len")(lambda vm, call: call.arg(0).length(vm, call.node))


def items_of(vm: Machine, call: Call, position: int, how: str) -> Items:
    value = call.get(position) or call.rest
    return NO_ITEMS if value is None else value.iterate(vm, call.node, how)


def _collect(kind: str) -> Handler:
    def collect(vm: Machine, call: Call) -> Value:
        items = items_of(vm, call, 0, kind)
        for item in items.values if kind == "set" else ():
            vm.observer.hashed(vm, item, call.node)
        return Seq(vm, kind, distinct(items) if kind == "set" else items, call.node)

    return collect


HANDLERS.update({f"builtins.{kind}": _collect(kind) for kind in ("list", "tuple", "set")})
HANDLERS["builtins.frozenset"] = _collect("set")


@handles("collections.deque")
def _deque(vm: Machine, call: Call) -> Value:
    """What one of limited length still holds is left open."""
    items = items_of(vm, call, 0, "list")
    return Deque(
        vm, "list", items if call.get(1, "maxlen") in (None, NONE) else representatives(items.values), call.node
    )


@handles("builtins.slice")
def _slice(vm: Machine, call: Call) -> Slice:
    parts = [NONE, call.arg(0)] if len(call.args) < 2 else call.args
    return Slice(parts[0], parts[1], call.get(2) or NONE)


@handles("builtins.range")
def _range(vm: Machine, call: Call) -> Value:
    bounds = [(bound.traced and bound.needed(vm, "range", call.node)) or bound for bound in call.args]
    try:
        numbers = range(*map(constant, bounds))[: LONGEST + 1]
    except (TypeError, ValueError):
        numbers = range(LONGEST + 1)
    exact = len(numbers) <= LONGEST and call.rest is None
    return Iterator(vm, "range", Items(tuple(map(Const, numbers))) if exact else Items((Plain(int),), False), call.node)


@handles("builtins.enumerate")
def _enumerate(vm: Machine, call: Call) -> Value:
    items, start = items_of(vm, call, 0, "enumerate"), constant(call.get(1, "start") or Const(0))
    known = items.exact and isinstance(start, int)
    pairs = [tuple_of(vm, Const(start + i) if known else Plain(int), value) for i, value in enumerate(items.values)]
    return Iterator(vm, "enumerate", Items(tuple(pairs), items.exact), call.node, call.args)


def _rows(columns: list[Items]) -> tuple[list[tuple[Value, ...]], bool]:
    """The tuples of `zip`. Beside a column of known length, the others are taken to be long enough."""
    lengths = [len(column.values) for column in columns if column.exact]
    if any(not column.values for column in columns):
        return [], bool(lengths) and min(lengths) == 0
    count = min(lengths) if lengths else 1
    others = [None if column.exact else join(column.values) for column in columns]
    rows = [tuple((o.fresh() or o) if o else c.values[i] for c, o in zip(columns, others)) for i in range(count)]
    return rows, bool(lengths)


@handles("itertools.zip_longest")
def _zip_longest(vm: Machine, call: Call) -> Value:
    columns = [items_of(vm, call, index, "zip") for index in range(len(call.args))]
    longest, fill = max((len(column.values) for column in columns), default=0), call.get(None, "fillvalue") or NONE
    padded = [Items(c.values + (fill,) * (longest - len(c.values))) if c.exact else c for c in columns]
    rows, exact = _rows(padded)
    return Iterator(vm, "zip", Items(tuple(tuple_of(vm, *row) for row in rows), exact), call.node, call.args)


@handles("builtins.zip")
def _zip(vm: Machine, call: Call) -> Value:
    if call.rest is not None:
        column = Seq(vm, "tuple", representatives(call.rest.iterate(vm, call.node, "zip").values))
        return Iterator(vm, "zip", Items((column,), False), call.node, call.args)
    columns = [items_of(vm, call, index, "zip") for index in range(len(call.args))]
    first = call.get(0)
    if isinstance(first, Iterator) and first.kind in ("iterator", "generator") and set(call.args) == {first}:
        # The columns take turns at one iterator.
        columns = [Items(one.values[at :: len(columns)]) if one.exact else one for at, one in enumerate(columns)]
    rows, exact = _rows(columns)
    content = Items(tuple(tuple_of(vm, *row) for row in rows), exact) if call.args else NO_ITEMS
    return Iterator(vm, "zip", content, call.node, call.args)


@handles("builtins.map")
def _map(vm: Machine, call: Call) -> Value:
    rows, exact = _rows([items_of(vm, call, index, "map") for index in range(1, len(call.args))])
    results = tuple(vm.call(call.arg(0), call.node, *row) for row in rows)
    return Iterator(vm, "map", Items(results, exact), call.node, call.args)


@handles("builtins.filter")
def _filter(vm: Machine, call: Call) -> Value:
    test, items = call.arg(0), items_of(vm, call, 1, "filter")
    truths = [(v if test is NONE else vm.call(test, call.node, v)).truth(vm, call.node) for v in items.values]
    kept = tuple(value for value, truth in zip(items.values, truths) if truth is not False)
    return Iterator(vm, "filter", Items(kept, items.exact and None not in truths), call.node, call.args)


@handles("builtins.reversed")
def _reversed(vm: Machine, call: Call) -> Value:
    items = items_of(vm, call, 0, "reversed")
    return Iterator(vm, "reversed", Items(items.values[::-1], items.exact), call.node, call.args)


def _compared(vm: Machine, items: Items, key: Value, call: Call) -> list[Value]:
    """The values that ordering these items tests against each other."""
    keys = [value if key is NONE else vm.call(key, call.node, value) for value in items.values]
    traced = [value for value in keys if value.traced]
    if traced and len(keys) > 1:
        traced[0].needed(vm, "branch", call.node)
    return keys


@handles("builtins.list.sort")
def _sort(vm: Machine, call: Call) -> Value:
    if isinstance(own := payload(call.arg(0)), Seq):
        own.replace(vm, _sorted(vm, call).content)
    return NONE


@handles("builtins.sorted")
def _sorted(vm: Machine, call: Call) -> Seq:
    items, key = items_of(vm, call, 0, "sorted"), call.get(None, "key") or NONE
    keys = [python_or(value) for value in _compared(vm, items, key, call)]
    try:
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=bool(constant(call.get(None, "reverse"))))
        content = Items(tuple(items.values[index] for index in order), items.exact)
    except TypeError:
        content = representatives(items.values)
    return Seq(vm, "list", content, call.node)


@handles("builtins.iter")
def _iter(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Iterator) and value.kind == "generator":
        return value
    return Iterator(vm, "iterator", items_of(vm, call, 0, "iter"), call.node, call.args)


@handles("builtins.next")
def _next(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Iterator):
        return value.advance(vm, call.get(1), call.node)
    return join(items_of(vm, call, 0, "next").values)


def _accumulate(vm: Machine, call: Call, items: Items, total: Value, step: Handler) -> Value:
    for value in items.values:
        result = step(vm, Call([total, value], {}, call.node))
        if not items.exact:  # A tool follows the result of any number of steps but none.
            result = join([step(vm, Call([result, value], {}, call.node)) if result.runtime else total, result])
        total = result
    return total


@handles("builtins.sum")
def _sum(vm: Machine, call: Call) -> Value:
    def add(vm: Machine, pair: Call) -> Value:
        return vm.operate("Add", pair.args[0], pair.args[1], call.node)

    return _accumulate(vm, call, items_of(vm, call, 0, "sum"), call.get(1, "start") or Const(0), add)


@handles("functools.reduce")
def _reduce(vm: Machine, call: Call) -> Value:
    items, start = items_of(vm, call, 1, "reduce"), call.get(2)
    if start is None:
        if not items.values:
            return UNKNOWN
        start, items = items.values[0], Items(items.values[1:]) if items.exact else items
    return _accumulate(vm, call, items, start, lambda vm, pair: call.arg(0).call(vm, pair))


def _quantifier(name: str, stops_on: bool) -> Handler:
    def quantify(vm: Machine, call: Call) -> Value:
        items = items_of(vm, call, 0, name)
        undecided = False
        for value in items.values:
            truth = value.truth(vm, call.node)
            if truth is stops_on and (items.exact or len(items.values) == 1):
                return TRUE if stops_on else FALSE
            undecided = undecided or truth is not (not stops_on)
        return Plain(bool) if undecided else FALSE if stops_on else TRUE

    return quantify


def _extreme(name: str) -> Handler:
    def extreme(vm: Machine, call: Call) -> Value:
        items = items_of(vm, call, 0, name) if len(call.args) == 1 else Items(tuple(call.args), call.rest is None)
        traced = [value for value in items.values if value.traced]
        if traced and len(items.values) > 1 and "key" not in call.kwargs:
            traced[0].needed(vm, "min or max", call.node, name)
        elif traced and "key" in call.kwargs:
            _compared(vm, items, call.kwargs["key"], call)
        if traced:
            return traced[0].fresh() or traced[0]
        if items.exact and not items.values:
            if "default" not in call.kwargs:
                vm.fails("ValueError", call.node)
            return call.kwargs.get("default") or Plain()
        if not items.exact:
            return join([*items.values, Plain()])
        if "key" in call.kwargs:
            keys = [python_or(key) for key in _compared(vm, items, call.kwargs["key"], call)]
            try:
                return items.values[keys.index((min if name == "min" else max)(keys))]
            except TypeError:
                return join(items.values)
        if all(isinstance(value, Plain) and value.type is float for value in items.values):
            return Plain(float)
        try:
            return from_python(vm, (min if name == "min" else max)(python_or(value) for value in items.values))
        except TypeError:
            return Plain()

    return extreme


HANDLERS.update({"builtins.any": _quantifier("any", True), "builtins.all": _quantifier("all", False)})
HANDLERS.update({"builtins.min": _extreme("min"), "builtins.max": _extreme("max")})


def _chained(vm: Machine, call: Call, parts: Iterable[Value], exact: bool) -> Value:
    content = Items((), exact)
    for part in parts:
        content = concatenate(content, part.iterate(vm, call.node, "chain"))
    return Iterator(vm, "chain", content, call.node, call.args)


handles("itertools.chain")(lambda vm, call: _chained(vm, call, call.values(), call.rest is None))


@handles("itertools.chain.from_iterable")
def _chain_from(vm: Machine, call: Call) -> Value:
    items = items_of(vm, call, 0, "chain")
    return _chained(vm, call, items.values, items.exact)


@handles("itertools.repeat")
def _repeat(vm: Machine, call: Call) -> Value:
    count = constant(call.get(1, "times"))
    exact = isinstance(count, int) and count <= LONGEST
    return Iterator(vm, "repeat", Items((call.arg(0),) * (count if exact else 1), exact), call.node, call.args)


@handles("itertools.groupby")
def _groupby(vm: Machine, call: Call) -> Value:
    """Where the groups begin is left open."""
    items, key = representatives(items_of(vm, call, 0, "groupby").values), call.get(1, "key")
    keys = [
        item if constant(key, True) is None or key is None else vm.call(key, call.node, item) for item in items.values
    ]
    pairs = [tuple_of(vm, one, Iterator(vm, "generator", items, call.node)) for one in keys]
    return Iterator(vm, "groupby", Items(tuple(pairs), False), call.node, call.args)


def _some_of(vm: Machine, call: Call, kind: str) -> Value:
    return Iterator(vm, kind, representatives(items_of(vm, call, 0, "islice").values), call.node, call.args)


handles("itertools.cycle")(lambda vm, call: _some_of(vm, call, "cycle"))


@handles("itertools.islice")
def _islice(vm: Machine, call: Call) -> Value:
    items, bounds = items_of(vm, call, 0, "islice"), _slice(vm, call.with_args(call.args[1:])).known()
    is_known = items.exact and bounds is not None and not isinstance(call.arg(0), Iterator)  # It would use that up.
    content = Items(items.values[bounds]) if bounds and is_known else representatives(items.values)
    return Iterator(vm, "islice", content, call.node, call.args)


@handles("itertools.accumulate")
def _running_totals(vm: Machine, call: Call) -> Value:
    items, step = items_of(vm, call, 0, "accumulate"), call.get(1, "func") or External("operator.add")
    totals = [] if (initial := call.get(None, "initial") or NONE) is NONE else [initial]
    for value in items.values * (1 if items.exact else 2):
        totals.append(vm.call(step, call.node, totals[-1], value) if totals else value)
    return Iterator(
        vm, "accumulate", Items(tuple(totals)) if items.exact else representatives(totals), call.node, call.args
    )


@handles("itertools.pairwise")
def _pairwise(vm: Machine, call: Call) -> Value:
    items = items_of(vm, call, 0, "pairwise")
    rows, exact = _rows([items, Items(items.values[1:]) if items.exact else items])
    return Iterator(vm, "pairwise", Items(tuple(tuple_of(vm, *row) for row in rows), exact), call.node, call.args)


@handles("itertools.product")
def _product(vm: Machine, call: Call) -> Value:
    columns = [items_of(vm, call, index, "product") for index in range(len(call.args))]
    size = 1
    for column in columns:
        size *= len(column.values)
    exact = size <= 16 and all(column.exact for column in columns) and not call.kwargs
    rows = product(*[column.values if exact else [join(column.values)] for column in columns])
    return Iterator(vm, "product", Items(tuple(tuple_of(vm, *row) for row in rows), exact), call.node, call.args)
