"""`patch.object` sets the attribute on the instance, where FX does not look."""

from unittest import mock

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 2)

    def forward(self, x):
        return self.fc(x)

    def predict(self, x):
        return self.fc(x).softmax(-1)


def scenario():
    model, x = Net(), torch.randn(3, 4)
    with mock.patch.object(model, "forward", model.predict):  # breaks: fx
        graph = torch.fx.symbolic_trace(model)
    assert torch.allclose(graph(x), model.predict(x))
