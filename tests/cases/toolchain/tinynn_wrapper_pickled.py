"""A model that stored a function under import_patcher is pickled."""
# needs: tinynn
import pickle

import torch
import torch.nn.functional as F
from torch import nn
from tinynn.graph.tracer import import_patcher


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)
        self.act = F.gelu  # breaks: pickle

    def forward(self, x):
        return self.second(self.act(self.first(x)))


def scenario():
    with import_patcher():
        model = Net()
    pickle.dumps(model)
