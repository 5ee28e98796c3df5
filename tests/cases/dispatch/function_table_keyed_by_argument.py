"""A table of functions is indexed by an argument of the root."""
# passes: trace export compile pickle deepcopy
import torch
import torch.nn.functional as F
from torch import nn

TABLE = {"relu": F.relu, "gelu": F.gelu}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.scale = 2

    def forward(self, x, kind: str = "relu"):
        return TABLE[kind](self.fc(x))  # breaks: fx script


def build():
    return Net(), [(torch.randn(2, 4),)]
