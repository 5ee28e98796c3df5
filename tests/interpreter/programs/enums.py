import enum
from enum import Enum, auto


class Mode(Enum):
    FAST = auto()
    SLOW = auto()
    QUICK = FAST

    def short(self):
        return self.name.lower()

    @classmethod
    def parse(cls, text):
        return cls[text.upper()]

    @property
    def is_fast(self):
        return self is Mode.FAST


class Text(str, Enum):  # noqa: UP042
    def __str__(self):
        return self.value


class Activation(Text):
    RELU = "relu"
    GELU = "gelu"


class Odd(Enum):
    ZERO = 0
    ONE = 1
    NOTHING = None
    PAIR = (1, 2)
    MAKER = dict


class Named(enum.StrEnum):
    MEAN = auto()


class Level(enum.IntEnum):
    OFF = 0
    HIGH = 2


class Access(enum.Flag):
    READ = auto()
    WRITE = auto()
    RUN = auto()


class Lenient(Enum):
    ONLY = "only"

    @classmethod
    def _missing_(cls, value):
        return cls.ONLY


def known_automatic_values():
    return Mode.SLOW.value, Named.MEAN == "mean", Access.RUN.value


def known_comparisons():
    return Mode.FAST == Mode.SLOW, Mode.FAST is Mode.QUICK, Mode.FAST is not Mode.SLOW, Mode.FAST == Odd.ONE


def known_lookups():
    return Activation["GELU"].value, Activation("relu").name, Mode.parse("slow").name, Lenient("other").name


def known_types():
    member = Activation.RELU
    own = isinstance(member, Activation), isinstance(member, Enum), isinstance(member, str), type(member) is Activation
    return own, isinstance("relu", Activation), isinstance(Lenient.ONLY, str), isinstance(Mode, enum.EnumMeta)


def known_truth():
    return bool(Odd.ZERO), Odd.NOTHING is None, bool(Level.OFF)


def known_methods():
    return Mode.FAST.short(), Mode.SLOW.is_fast, Activation.RELU.upper(), Level.HIGH * 2


def known_values_that_are_no_constants():
    return Odd.PAIR.value, Odd.MAKER.value(a=1), Odd.NOTHING.value


def known_listing():
    return list(Mode.__members__), [member.name for member in Mode], len(Mode), Mode.SLOW in Mode


def known_keys():
    return {Mode.FAST: 1, Mode.SLOW: 2}[Mode.SLOW], {"relu": 3}[Activation.RELU]


def known_texts():
    return str(Activation.RELU), str(Mode.FAST), f"{Named.MEAN}", f"{Mode.SLOW}"


def known_wrong_value():
    try:
        return Activation("tanh")
    except ValueError:
        return "refused"


def known_local_enum():
    class Side(Enum):
        LEFT = auto()
        RIGHT = auto()

    return Side.RIGHT.value


def open_choice(flag):
    return Activation("relu" if flag else "gelu").name
