"""A table of functions is read during the call."""
# passes: fx trace export compile pickle deepcopy
import torch
import torch.nn.functional as F
from torch import nn

TABLE = {"relu": F.relu, "gelu": F.gelu}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.kind = "gelu"

    def forward(self, x):
        return TABLE[self.kind](self.fc(x))  # breaks: script


def build():
    return Net(), [(torch.randn(2, 4),)]
