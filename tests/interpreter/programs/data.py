"""Numbers, text, containers, unpacking and comprehensions."""

# ruff: noqa
import itertools
import math


def known_arithmetic():
    return 7 // 2, -7 % 3, 2**10, 1 / 4, 5 & 3 | 8, ~1, round(2.5), int(3.9), abs(-2), divmod(7, 2), math.ceil(1.2)


def known_text():
    name = "Conv_Block"
    return (
        (name.lower(), name.split("_"), name[:4], name[::-1], "-".join(["a", "b"]), "on" in name, len(name)),
        (f"{name!r} {3:02d} {1.5}", "%s%d" % ("a", 1), "{}_{n}".format(1, n=2), str(3) + "x" * 2),
    )


def known_unpacking():
    a, (b, *c), *d, e = 1, (2, 3, 4), 5, 6, 7
    a, b = b, a
    x = y = [0]
    return a, b, c, d, e, x is y, [*c, *d], {**{"a": 1, "b": 1}, "a": 2}


def known_lists():
    items = [3, 1]
    alias, duplicate = items, items[:]
    items.append(2)
    items.insert(0, 4)
    items += [5]
    last = items.pop()
    items[1] = 9
    del items[0]
    return alias, duplicate, last, items[::-1], items + [0], [0] * 2, len(items), 9 in items


def covered_other_list_methods():
    items = [3, 1, 2, 1]
    items.remove(1)
    items.reverse()
    reversed_ = list(items)
    items.sort()
    sorted_ = list(items)
    items[1:] = [7]
    return reversed_, sorted_, items, items.index(7), items.count(7)


def known_tuples_are_not_changed_in_place():
    first = second = (1,)
    second += (2,)
    return first, second, (1, 2) < (1, 3), (1, 2) == (1, 2)


def known_dicts():
    table = dict(a=1, b=2)
    table.setdefault("a", 5)
    table.setdefault("c", 3)
    table.update({"d": 4}, e=5)
    gone = table.pop("b")
    other = table.copy()
    other["z"] = 0
    return table, gone, table.get("z"), list(table), list(table.values()), list(table.items())[0], table | {"a": 0}


def covered_sets():
    names = {"a", "b", "a"}
    names.add("b")
    smaller = {"a", "b"} - {"a"}
    return len(names), "a" in names, "c" in names, "a" in smaller, len(set([1, 1])), {1, 2} == {2, 1}


def covered_set_discard():
    names = {"a", "b"}
    names.discard("a")
    return "a" in names


def known_comprehensions():
    x = "outer"
    grid = [(x, y) for x in range(3) if x for y in range(x)]
    return grid, x, {k: v for v, k in enumerate("ab", 1)}, tuple(n * 2 for n in (1, 2))


def known_builtins_over_sequences():
    sizes = [3, 1, 2]
    return (
        (sum(sizes), min(sizes), max(1, 5), any(n > 2 for n in sizes), all(sizes), sorted(sizes)),
        (list(zip(sizes, "ab")), list(reversed(sizes)), list(range(5, 0, -2)), list(filter(None, [0, 1]))),
    )


def covered_keys_and_order():
    words = ["bb", "a", "ccc"]
    return sorted(words, key=len), sorted(words, reverse=True), max(words, key=len), min([], default=0)


def known_itertools():
    return list(itertools.chain([1], (2, 3))), tuple(itertools.repeat(4, 2))


def covered_other_itertools():
    return (
        list(itertools.product([1, 2], "a")),
        list(itertools.accumulate([1, 2, 3])),
        list(itertools.islice([1, 2, 3], 2)),
        list(itertools.zip_longest([1, 2], [3])),
    )


def covered_an_iterator_is_used_up():
    numbers = iter([1, 2, 3])
    next(numbers)
    return list(numbers)


def covered_long_sequences():
    sizes = [1] * 300 + [2]
    return len(sizes), sizes[-1], sum(sizes)


def known_removal_keeps_the_order():
    names = ["self", "width", "depth", "width"]
    names.remove("self")
    names.remove("width")
    return names, len({name[0] for name in ("ab", "ac", "bc")})


def open_copy_of_a_table_that_may_lack_a_key(flag):
    table, copy = {"width": 4}, {}
    if flag:
        table["depth"] = 2
    for key, value in table.items():
        copy[key] = value + 1
    return copy, {key: value for key, value in table.items() if value > 2 or flag}
