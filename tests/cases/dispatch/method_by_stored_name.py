"""A child is fetched from self by a stored name."""
# passes: fx trace export compile pickle deepcopy
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.which = "fc"

    def forward(self, x):
        return getattr(self, self.which)(x)  # breaks: script


def build():
    return Net(), [(torch.randn(2, 4),)]
