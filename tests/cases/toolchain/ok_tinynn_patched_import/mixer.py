import torch
import torch.nn.functional as F
from torch import nn

TABLE = {"gelu": F.gelu}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)
        self.act = TABLE["gelu"]

    def forward(self, x):
        return self.second(self.act(self.first(x)))
