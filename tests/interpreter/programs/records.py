import dataclasses
from dataclasses import InitVar, dataclass, field


@dataclass
class Stage:
    width: int = 1
    hidden: int = field(init=False, default=4)
    dropout: float = field(default=0.5, kw_only=True)
    ratio: InitVar[int] = 3
    depth: int = 9

    def __post_init__(self, ratio):
        self.hidden = self.width * ratio


@dataclass
class Size:
    height: int = 2


@dataclass
class Config:
    size: Size = field(default_factory=Size)


def known_order_of_arguments():
    stage = Stage(2, 5, 7)
    return stage.hidden, stage.dropout, stage.depth, Stage().hidden


def known_nested_as_dict():
    return dataclasses.asdict(Config()), dataclasses.is_dataclass(Config()), dataclasses.is_dataclass({})


def describe(value):
    match value:
        case {"type": "conv", "sizes": [first, *others]}:
            return first, others
        case {"type": name}:
            return name
        case Size(height=1):
            return "flat"
        case Size(height=height):
            return height
        case [_, _] | True:
            return "pair or true"
        case int(number):
            return number
    return None


def known_patterns():
    values = ({"type": "conv", "sizes": [1, 2, 3]}, {"type": "pool"}, Size(1), Size(6), (1, 2), True, 8, "ab", [1])
    return [describe(value) for value in values]
