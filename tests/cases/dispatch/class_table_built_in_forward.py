"""A class from a table is instantiated during the call."""
# passes: trace export compile pickle deepcopy
import torch
from torch import nn

TABLE = {"relu": nn.ReLU, "gelu": nn.GELU}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.kind = "gelu"

    def forward(self, x):
        return TABLE[self.kind]()(self.fc(x))  # breaks: fx script


def build():
    return Net(), [(torch.randn(2, 4),)]
