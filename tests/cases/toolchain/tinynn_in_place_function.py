"""TinyNN writes a model that lacks the in-place function."""
# needs: tinynn
import torch
import torch.nn.functional as F
from torch import nn
from tinynn.graph.tracer import model_tracer, trace


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)

    def forward(self, x):
        return self.second(torch.relu_(self.first(x)))  # breaks: tinynn


def scenario():
    with model_tracer():
        trace(Net(), torch.randn(2, 4)).generate_code("written.py", "written.pth", "Written")
    with open("written.py") as written:
        assert "relu" in written.read().lower()
