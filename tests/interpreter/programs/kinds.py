import copy
import itertools
import operator
import types
import typing
from collections import OrderedDict, abc, namedtuple


class Bare:
    pass


class Holder:
    def __iter__(self):
        return iter([1])

    def __len__(self):
        return 1

    def __call__(self):
        return 1


class Version:
    def __init__(self, number):
        self.number = number

    def __lt__(self, other):
        return self.number < other.number

    def __floordiv__(self, other):
        return self.number // other

    def __neg__(self):
        return -self.number

    def __str__(self):
        return f"v{self.number}"


def known_ordered_dictionary():
    table = OrderedDict(a=1)
    made = (table, table.copy(), copy.copy(table), copy.deepcopy(table), dict(table))
    return [isinstance(one, OrderedDict) for one in made], isinstance(table, dict), type(table) is dict


def known_reordering():
    table = OrderedDict(a=1, b=2, c=3)
    table.move_to_end("a")
    table.move_to_end("c", last=False)
    return list(table), table.popitem(), table.popitem(last=False), list(table)


def known_abstract_classes():
    values = ([], (), {1}, {}, {}.keys(), iter([]), enumerate([]), (one for one in []), "a", 1)
    kinds = (abc.Collection, abc.Iterable, abc.Iterator, abc.MutableSequence, typing.Sized, abc.Set)
    return [[isinstance(value, kind) for kind in kinds] for value in values]


def known_structural_classes():
    kinds = (abc.Iterable, abc.Sized, abc.Callable, abc.Collection)
    return [[isinstance(value, kind) for kind in kinds] for value in (Holder(), Bare())]


def known_named_types():
    optional, union = typing.Optional[int], typing.Union[int, str]  # noqa: UP007, UP045
    return isinstance(Holder().__len__, types.MethodType), isinstance(None, optional), isinstance("a", union)


def known_sets():
    seen = set()
    seen.add(1)
    seen.update([1, 2])
    alias = seen
    alias |= {3}
    combined = seen - {1}, seen & {2, 9}, seen.union([4]), {"a": 1, "b": 2}.keys() - {"b"}, {n % 2 for n in range(4)}
    return [sorted(one) for one in combined], {1} <= seen, seen == {1}, seen.issubset([1, 2, 3])


def known_updates_in_place():
    table, items = {"a": 1}, [1]
    other_table, other_items = table, items
    other_table |= {"b": 2}
    other_items *= 2
    return table, items, dict.fromkeys("ab", 0), table == {"a": 1, "b": 2}


def known_ordering():
    pairs = [(1, "b"), (0, "c")]
    pairs.sort(key=operator.itemgetter(0))
    return pairs, max([1, 5, 3], key=lambda value: -value), min((), default=7)


def known_iterators():
    shared = iter([1, 2, 3, 4, 5])
    return list(zip(shared, shared)), list(itertools.accumulate([1, 2, 3])), list(itertools.islice([1, 2, 3], 1, None))


def known_attribute_path():
    return operator.attrgetter("a.b")(types.SimpleNamespace(a=types.SimpleNamespace(b=1)))


def known_special_methods():
    return Version(1) < Version(2), Version(1) > Version(2), Version(4) // 2, -Version(1), f"{Version(3)}"


def known_named_tuple_is_a_tuple():
    point = namedtuple("Point", "x y")(1, 2)
    return point == (1, 2), point + (3,), 2 in point  # noqa: RUF005
