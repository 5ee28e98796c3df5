"""Model code for the tests to open."""

LAMBDA = "lambda x: x"

MODEL = """\
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.act = lambda x: x

    def forward(self, x):
        return self.act(self.fc(x))
"""
CLEAN = MODEL.replace(LAMBDA, "nn.Identity()")
TWO_LAMBDAS = MODEL.replace("self.fc = nn.Linear(4, 4)", "self.fc = lambda y: y")

# An emoji and CJK text on the finding's line, with a form feed, U+2028 and CRLF above it.
AWKWARD = (
    MODEL.replace("\n\n\nclass", "\n\f\n# 一\u2028二 😀\nclass")
    .replace("self.act = ", 'self.名 = "😀 模型"; self.act = ')
    .replace("\n", "\r\n")
)

# Breaks FX, which matters only once a script traces it or the target is chosen.
BRANCHING = CLEAN.replace("        return self", "        if x.sum() > 0:\n            x = -x\n        return self")
TRACING_SCRIPT = """\
import torch.fx

from model import Net

traced = torch.fx.symbolic_trace(Net())
"""

# Whether this is faulty depends on what `acts.make` returns.
IMPORTING = MODEL.replace("import nn\n", "import nn\n\nimport acts\n").replace(LAMBDA, "acts.make()")
BAD_FACTORY = "def make():\n    return lambda x: x\n"
GOOD_FACTORY = "from torch import nn\n\n\ndef make():\n    return nn.ReLU()\n"

# The child's branch is on a tensor only when the base class passes one.
BASE = """\
from torch import nn


class Base(nn.Module):
    def gate(self, x):
        return x.sum()
"""
HARMLESS_BASE = BASE.replace("x.sum()", "1")
CHILD = """\
from base import Base


class Net(Base):
    def forward(self, x):
        if self.gate(x) > 0:
            return x
        return -x
"""

# A wrapper module mends this, and changes the checkpoint's keys.
UNSAFE = (
    CLEAN.replace("from torch", "import torch.fx\nfrom torch")
    + """
    def inference(self, x):
        return self.fc(x) + 1


model = Net()
model.forward = model.inference
traced = torch.fx.symbolic_trace(model)
"""
)
