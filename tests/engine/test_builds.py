"""A class's verdict covers every way that the project builds it."""

import pytest

from modellint.checker import Checker
from modellint.checker.verdicts import status
from modellint.config import Options
from modellint.interpreter.limits import FAST

BLOCKS = """\
from torch import nn


class Block(nn.Module):
    def __init__(self, inputs=2, outputs=4, **extras):
        super().__init__()
        self.outputs = outputs
        self.shortcut = (lambda x: x) if inputs == outputs else nn.Linear(inputs, outputs)
        for name, value in extras.items():
            setattr(self, name, value)

    def forward(self, x):
        if self.outputs > 100 and x.sum() > 0:
            return x
        return self.shortcut(x)


class Stage(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.blocks = nn.ModuleList([Block(*pair) for pair in sizes])

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


class Head(nn.Module):
    def forward(self, x):
        return x
"""


def verdicts(tmp_path, parts, *, same_file=False):
    script = f"model = nn.Sequential(Head(), {parts})\n"
    (tmp_path / "blocks.py").write_text(BLOCKS + script * same_file)
    if not same_file:
        (tmp_path / "train.py").write_text(f"from torch import nn\nfrom blocks import Block, Head, Stage\n{script}")
    checker = Checker(Options(targets=("fx", "pickle")), cwd=str(tmp_path), cache=False, verdicts=True)
    return {model.name: [status(one) for one in model.verdicts] for model in checker.check(["."]).models}


@pytest.mark.parametrize("same_file", [True, False])
def test_a_later_build_counts_also_for_the_classes_around_it(tmp_path, same_file):
    found = verdicts(tmp_path, "Stage([(2, 4)]), Stage([(4, 8), (8, 8)])", same_file=same_file)
    assert found == {"Block": ["clear", "blocked"], "Stage": ["clear", "blocked"], "Head": ["clear", "clear"]}


def test_builds_that_differ_only_in_a_number(tmp_path):
    assert verdicts(tmp_path, "Block(2, 4), Block(4, 200)")["Block"] == ["blocked", "clear"]


def test_past_the_limit_the_verdict_is_unknown(tmp_path):
    many = ", ".join(f"Block(option{number}=True)" for number in range(FAST.builds))
    assert verdicts(tmp_path, many)["Block"] == ["clear", "clear"]
    assert verdicts(tmp_path, f"{many}, Block(4, 4)")["Block"] == ["clear", "unknown"]
