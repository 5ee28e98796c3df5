"""Forms of the ML2 and ML3 fixes that the rules' own examples do not show, run before and after."""

import textwrap

import pytest

from tests.proofs.labels import ENTRY, parse

SAVED = """\
import io

import torch
from torch import nn


class Round(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value, step):
{}


class Net(nn.Module):
    def forward(self, x):
        return Round.apply(x + 1, 0.5) * 2


def scenario():
    x, file = torch.randn(4), io.BytesIO()
    torch.jit.save(torch.jit.trace(Net(), x), file)
    assert torch.equal(torch.jit.load(io.BytesIO(file.getvalue()))(-x), Net()(-x))
"""
HELD = """\
import torch
from torch import nn


class Unit:
    def __new__(cls, name, scale=1):
        self = super().__new__(cls)
        {}
        return self


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.unit = Unit("metre")

    def forward(self, x):
        return x * len(self.unit.label)


def build():
    return Net(), [(torch.ones(2),)]
"""


def saved(body):
    return SAVED.format(textwrap.indent(body, " " * 8))


ROWS = {
    "inlined": ("trace", saved("ctx.step = step\nreturn (value / step).round()"), "((x + 1) / 0.5).round() if "),
    "called": ("trace", saved("steps = value / step\nreturn steps.round()"), "Round.forward(None, "),
    "needs-its-context": ("trace", saved("ctx.step = step\nreturn value * ctx.step"), ""),
    "argument-used-twice": ("trace", saved("ctx.step = step\nreturn value * value"), ""),
    "new": ("pickle", HELD.format("self.label = name"), "def __getnewargs__(self):\n        return (self.label,)"),
    "argument-not-kept": ("pickle", HELD.format("self.label = name.upper()"), ""),
}


@pytest.mark.parametrize("name", ROWS)
def test_rewrite(name, linter, frameworks):
    target, text, expected = ROWS[name]
    case = parse(name, {ENTRY: text})
    assert linter.findings([case], target)[case]
    after = linter.fixed([case], target, unsafe=True)[case]
    if not expected:
        assert after.files == case.files
        return
    assert frameworks.failure(case, target)
    assert expected in after.files[ENTRY]
    assert not frameworks.failure(after, target)
    assert not linter.findings([after], target)[after]
