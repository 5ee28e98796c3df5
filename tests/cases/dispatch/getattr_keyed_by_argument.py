"""A function is fetched by a name that is an argument of the root."""
# passes: trace export compile pickle deepcopy
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.scale = 2

    def forward(self, x, kind: str = "relu"):
        return getattr(nn.functional, kind)(self.fc(x))  # breaks: fx script


def build():
    return Net(), [(torch.randn(2, 4),)]
