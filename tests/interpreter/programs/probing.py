"""Code that tries an operation out, to learn what it was given."""

from contextlib import suppress


class Bare:
    pass


class Lazy:
    @property
    def size(self):
        raise AttributeError

    def __getattr__(self, name):
        return 7


class Manager:
    def __init__(self, swallows):
        self.swallows, self.has_left = swallows, False

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.has_left = True
        return self.swallows


def as_pair(size):
    try:
        iter(size)
    except TypeError:
        return size, size
    return size


def count(value):
    try:
        return len(value)
    except:  # noqa: E722
        return "none"


def two(value):
    try:
        first, second = value
    except (TypeError, ValueError):
        first = second = 0
    return first + second


def known_iterable_or_not():
    return as_pair(3), as_pair((1, 2)), as_pair(None)


def known_length_or_not():
    return count(3), count("ab"), count(Bare())


def known_unpacking():
    return two((1, 2)), two(5), two((1, 2, 3))


def known_failures():
    seen, nothing, names = [], None, ["a"]
    with suppress(ValueError):
        seen.append(names.index("b"))
    with suppress(ValueError):
        seen.append(names.remove("b"))
    with suppress(ValueError):
        seen.append(max([]))
    with suppress(KeyError):
        seen.append({}.pop("a"))
    with suppress(StopIteration):
        seen.append(next(iter([])))
    with suppress(ArithmeticError):
        seen.append(1 / 0)
    with suppress(TypeError):
        seen.append(nothing + 1)
    with suppress(TypeError):
        seen.append(issubclass(two, int))
    with suppress(TypeError):
        seen.append(Bare()[0])
    with suppress(TypeError):
        seen.append(two(1, 2))
    with suppress(AttributeError):
        seen.append((3).shape)
    with suppress(IndexError):
        seen.append("a"[3])
    return seen


def known_property_falls_back():
    return Lazy().size


def known_manager_swallows():
    with Manager(True):
        raise ValueError
    return "went on"


def known_manager_is_left():
    manager = Manager(False)
    try:
        with manager:
            raise ValueError
    except ValueError:
        return manager.has_left
