"""The swap holds for the body of the `with`, which is where the model is traced."""

from contextlib import contextmanager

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


@contextmanager
def predicting(model):
    original = model.forward
    model.forward = model.predict  # breaks: fx
    try:
        yield model
    finally:
        model.forward = original


def scenario():
    model, x = Net(), torch.randn(3, 4)
    with predicting(model) as swapped:
        graph = torch.fx.symbolic_trace(swapped)
    assert torch.allclose(graph(x), model.predict(x))
