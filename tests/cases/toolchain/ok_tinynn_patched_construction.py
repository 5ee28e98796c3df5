"""The builtin is stored under import_patcher."""
# needs: tinynn
# passes: tinynn
import torch
import torch.nn.functional as F
from torch import nn
from tinynn.graph.tracer import import_patcher, model_tracer, trace


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)
        self.act = F.gelu

    def forward(self, x):
        return self.second(self.act(self.first(x)))


def scenario():
    with import_patcher():
        model = Net()
    try:
        with model_tracer():
            trace(model, torch.randn(2, 4))
    except SystemExit as stop:  # TinyNN logs the error, then quits with status 0
        raise RuntimeError("tracing was abandoned") from stop
