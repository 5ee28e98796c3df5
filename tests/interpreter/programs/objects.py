"""Classes, inheritance, descriptors, special methods and records."""

# ruff: noqa
import copy
import dataclasses
import enum
import functools
import types
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass, field
from typing import NamedTuple


class Top:
    kind = "top"

    def __init__(self):
        self.log = ["top"]

    def name(self):
        return self.kind


class Left(Top):
    def __init__(self):
        super().__init__()
        self.log.append("left")


class Right(Top):
    kind = "right"

    def __init__(self):
        super(Right, self).__init__()
        self.log.append("right")


class Both(Left, Right):
    def __init__(self):
        super().__init__()
        self.log.append("both")


def known_diamond():
    both = Both()
    return both.log, both.name(), Top.name(Left()), [cls.__name__ for cls in Both.__mro__[:4]]


def known_type_tests():
    both = Both()
    return (
        (isinstance(both, Top), isinstance(Top(), (Left, Right)), issubclass(Both, Right), issubclass(Top, Left)),
        (type(both) is Both, type(both) == Top, both.__class__.__name__, isinstance(Top, type)),
        (isinstance(True, int), isinstance(1, float), isinstance((), list | tuple), isinstance("a", str)),
    )


class Box:
    made = 0
    double = made + 2

    def __init__(self, size):
        self.size = size
        self.__secret = size + 1
        Box.made += 1

    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = value * 2

    @classmethod
    def unit(cls):
        return cls(1)

    @staticmethod
    def add(a, b):
        return a + b

    @functools.cached_property
    def area(self):
        return self.size**2

    def secret(self):
        return self.__secret


class Crate(Box):
    pass


def known_properties_and_class_methods():
    crate = Crate.unit()
    return crate.size, type(crate).__name__, crate.add(1, 2), Box.add(2, 3), Box(3).area, Crate.made, Box.double


def known_private_names():
    box = Box(1)
    return box.secret(), box._Box__secret, hasattr(box, "__secret")


def known_instance_dict():
    top = Top()
    top.__dict__.update(a=1)
    vars(top)["b"] = 2
    setattr(top, "c", 3)
    del top.log
    return top.a, top.b, dict(top.__dict__), hasattr(top, "log")


def known_methods_swapped_on_an_instance_and_a_class():
    first, second = Top(), Top()
    first.name = types.MethodType(lambda self: "swapped", first)
    before = first.name(), second.name()
    Top.name = lambda self: "patched"
    return before, first.name(), Left().name()


class Fallback:
    def __init__(self):
        object.__setattr__(self, "table", {})

    def __setattr__(self, name, value):
        self.table[name] = value

    def __getattr__(self, name):
        if name in self.table:
            return self.table[name]
        raise AttributeError(name)


def known_attribute_hooks():
    fallback = Fallback()
    fallback.a = 1
    return fallback.a, fallback.table, hasattr(fallback, "b"), getattr(fallback, "b", 2)


class Positive:
    def __get__(self, instance, owner):
        return 7


class Described:
    value = Positive()


def covered_descriptor():
    return Described().value + 1, Described().value == 7, isinstance(Described().value, int)


class Vector:
    def __init__(self, *items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]

    def __iter__(self):
        yield from self.items

    def __add__(self, other):
        return Vector(*self.items, *other.items)

    def __call__(self, index):
        return self[index]

    def __eq__(self, other):
        return self.items == other.items


def known_special_methods():
    vector = Vector(1, 2) + Vector(3)
    return len(vector), vector[-1], [x for x in vector], vector(0), bool(Vector()), vector == Vector(1, 2, 3)


def covered_derived_special_methods():
    return Vector(1) != Vector(1), 2 in Vector(1, 2)


def known_local_class():
    scale = 3

    class Local(Top):
        offset = scale + 1

        def name(self):
            return super().name() * scale

    return Local().name(), Local.offset


class Single:
    def __new__(cls, wrap):
        return [wrap] if wrap else super().__new__(cls)


def covered_new_returns_another_type():
    return isinstance(Single(1), list)


class Plugin:
    known = {}

    def __init_subclass__(cls):
        Plugin.known[cls.__name__] = cls


class First(Plugin):
    pass


def covered_subclass_hook():
    return "First" in Plugin.known, Plugin.known.get("First") is None


@dataclass
class Config:
    width: int = 8
    names: list = field(default_factory=list)
    depth: int = field(default=2)

    def __post_init__(self):
        self.area = self.width * self.depth


@dataclass
class Wide(Config):
    width: int = 16
    act: str = "gelu"


def known_dataclasses():
    first, second = Config(), Wide(depth=3)
    first.names.append("a")
    return first.area, second.area, second.names, Wide(1, [], 2, "relu").act, dataclasses.replace(first, width=1).area


def covered_dataclass_helpers():
    return dataclasses.asdict(Wide()), Config() == Config()


class Point(NamedTuple):
    x: int
    y: int = 5


Pair = namedtuple("Pair", "left right")


def known_named_tuples():
    x, y = Point(1)
    return x, y, Point(2, 3).y, Point(4)[0], Pair(1, right=2).right, len(Pair(1, 2))


class Mode(enum.Enum):
    FAST = "fast"
    SLOW = "slow"


def known_enums():
    return Mode.FAST is Mode.FAST, Mode("slow") == Mode.SLOW, Mode.FAST == Mode.SLOW, Mode.FAST.value


class Options(dict):
    __getattr__ = dict.__getitem__


class Lazy(OrderedDict):
    def __getitem__(self, key):
        return super().__getitem__(key)()


def known_dict_subclasses():
    groups = defaultdict(list)
    groups["a"].append(1)
    return Options(a=1).a, Lazy({"a": lambda: 2})["a"], groups["a"], types.SimpleNamespace(a=3).a


def known_copies():
    top = Top()
    shallow, deep = copy.copy(top), copy.deepcopy(top)
    top.log.append("later")
    return shallow.log, deep.log, deep is top


class Workshop:
    def __init__(self):
        class Base:
            def __init__(self):
                self.size = 1

        class Part(Base):
            def __init__(self):
                super().__init__()
                self.size += 1

        self.part = Part()


def known_super_in_a_class_that_a_method_defines():
    shop = Workshop()
    return shop.part.size, hasattr(shop, "size")


class Remembering(Workshop):
    def __init__(self, size):
        self.names = list(locals())
        super().__init__()


def known_locals_of_a_method_that_uses_super():
    return Remembering(2).names
