"""A builtin is a class attribute."""
# needs: tinynn
import torch
import torch.nn.functional as F
from torch import nn
from tinynn.graph.tracer import model_tracer, trace


class Net(nn.Module):
    act = torch.sigmoid  # breaks: tinynn

    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)

    def forward(self, x):
        return self.second(self.act(self.first(x)))


def scenario():
    try:
        with model_tracer():
            trace(Net(), torch.randn(2, 4))
    except SystemExit as stop:  # TinyNN logs the error, then quits with status 0
        raise RuntimeError("tracing was abandoned") from stop
