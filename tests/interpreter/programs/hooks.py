"""Metaclasses and descriptors."""

import abc


class Finishing(abc.ABCMeta):
    def __call__(cls, *args, **kwargs):
        made = super().__call__(*args, **kwargs)
        made.finish()
        return made

    def label(cls):
        return cls.__name__.lower()


class Finished(metaclass=Finishing):
    def __init__(self, size):
        self.size = size

    def finish(self):
        self.size *= 2

    def __call__(self):
        return "called"


class Heir(Finished):
    def finish(self):
        self.size = -self.size


def known_metaclass_call():
    return Finished(2).size, Heir(size=3).size, Heir(1)()


def known_method_of_a_metaclass():
    return Heir.label(), hasattr(Heir, "label"), hasattr(Heir(1), "label")


def known_singleton():
    class Single(type):
        made = {}  # noqa: RUF012

        def __call__(cls, size):
            if cls not in cls.made:
                cls.made[cls] = type.__call__(cls, size)
            return cls.made[cls]

    class Pool(metaclass=Single):
        def __init__(self, size):
            self.size = size

    return Pool(1) is Pool(2), Pool(3).size


class Doubled:
    def __set_name__(self, owner, name):
        self.slot = "_" + name

    def __get__(self, instance, owner):
        return getattr(instance, self.slot)

    def __set__(self, instance, value):
        setattr(instance, self.slot, value * 2)


class Box:
    width = Doubled()
    height = Doubled()

    def __init__(self):
        self.width, self.height = 1, 5


class Crate(Box):
    pass


def known_descriptor_that_sets():
    crate = Crate()
    crate.height += 1
    return crate.width, crate.height, list(vars(crate))


def known_descriptor_in_a_local_class():
    class Local:
        depth = Doubled()

    local = Local()
    local.depth = 4
    return local.depth, local._depth
