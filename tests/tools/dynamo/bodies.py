"""The bodies of `forward` in bodies.txt, as programs.

Blank lines part the bodies. A line that starts with `| ` goes above the class. `# breaks` marks a line where a plain
`torch.compile` breaks the graph, and `# stops` the line where `fullgraph=True` fails.
"""

import re
from pathlib import Path
from typing import NamedTuple

LABEL = re.compile(r"  # ((?:breaks|stops| )+)$")
MODULES = "collections contextlib copy datetime functools gc inspect itertools json logging math os random re sys threading time warnings"  # noqa: E501
HEAD = f"""\
import {", ".join(MODULES.split())}
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
logger = logging.getLogger("net")
"""
CLASS = """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.gru = nn.GRU(4, 4)
        self.layers = nn.ModuleList([nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4)])
        self.register_buffer("steps", torch.ones((), dtype=torch.long))
        self.table = torch.tensor([1, 3])
        self.scales = [1.0, 2.0, 3.0]

    def forward(self, x, n):
"""
TAIL = """\
        return self.fc(x)

def scenario():
    model = torch.compile(Net().eval(), backend="eager", fullgraph={})
    model(torch.randn(3, 4), torch.tensor([1, 2, 0]))
"""


class Body(NamedTuple):
    lines: list[str]

    @property
    def name(self):
        return "; ".join(LABEL.sub("", line).strip() for line in self.lines)[:100]

    def _laid_out(self):
        above = [line[2:] for line in self.lines if line.startswith("| ")]
        inside = [f"        {line}" for line in self.lines if not line.startswith("| ")]
        return [*HEAD.splitlines(), *above, *CLASS.splitlines(), *inside]

    def program(self, fullgraph):
        return "".join(f"{LABEL.sub('', line)}\n" for line in self._laid_out()) + TAIL.format(fullgraph)

    def rows(self, fullgraph):
        labels = enumerate(map(LABEL.search, self._laid_out()), 1)
        return [row for row, label in labels if label and ("stops" if fullgraph else "breaks") in label[1]]


def read(path):
    return [Body(block.splitlines()) for block in Path(path).read_text("utf-8").strip().split("\n\n")]
