"""A ModuleList is indexed by a tensor."""
# passes: pickle deepcopy
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.experts = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])

    def forward(self, x, route):
        return self.experts[route.argmax()](self.fc(x))  # breaks: fx script trace export compile


def build():
    return Net(), [(torch.randn(2, 4), torch.tensor([0.0, 1.0])), (torch.randn(2, 4), torch.tensor([1.0, 0.0]))]
