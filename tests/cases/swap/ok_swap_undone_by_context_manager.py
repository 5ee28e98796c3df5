"""Both swaps are undone before the model is traced."""

# passes: fx
from contextlib import contextmanager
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


@contextmanager
def predicting(model):
    model.forward = model.predict
    yield
    del model.forward


def scenario():
    model, x = Net(), torch.randn(3, 4)
    with predicting(model):
        model(x)
    with mock.patch.object(model, "forward", model.predict):
        model(x)
    assert torch.allclose(torch.fx.symbolic_trace(model)(x), model(x))
