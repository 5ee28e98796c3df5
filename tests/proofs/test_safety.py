"""The check of safe fixes notices each way in which one can do harm."""

import pytest

from tests.proofs.labels import ENTRY, parse

MODEL = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.fc = nn.Linear(4, 4)  # the head

    def forward(self, x):
        assert x.size(1) == 4, f"got {x.size(1)}"
        return self.fc(x).relu()


"""
ENDINGS = {
    "build": "def build():\n    return Net(), [(torch.rand(2, 4),)]\n",
    "scenario": "def scenario():\n    Net(4)(torch.rand(2, 4))\n",
}
HARMS = {
    "comment": ({"  # the head": ""}, "drops the comment # the head"),
    "signature": ({"width=4": "width=5"}, "changes the signature Net.__init__"),
    "message": ({'f"got {x.size(1)}"': '"bad"'}, "became AssertionError('bad')"),
    "traced message": ({"assert x.size(1) == 4, ": "torch._assert(x.size(1) == 4, ", '}"\n': '}")\n'}, "Proxy"),
    "saved whole": (
        {"head\n": "head\n        self.act = nn.ReLU()\n", "self.fc(x).relu()": "self.act(self.fc(x))"},
        "saved whole before",
    ),
    "target": ({"self.fc(x).relu()": "(lambda: self.fc(x).relu())()"}, "script now fails"),
    "outputs": ({".relu()": ".tanh()"}, "output"),
    "nothing": ({"self.fc(x).relu()": "torch.relu(self.fc(x))"}, ""),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("name", HARMS)
def test_harm_is_noticed(name, ending, frameworks):
    (edits, expected), text = HARMS[name], MODEL + ENDINGS[ending]
    case = parse(name, {ENTRY: text})
    for old, new in edits.items():
        text = text.replace(old, new)
    harm = frameworks.harm(case, parse(name, {ENTRY: text}), safe=True)
    assert expected in harm if expected else not harm
