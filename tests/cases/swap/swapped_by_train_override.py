"""`eval()` calls the class's own `train`."""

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

    def train(self, mode=True):
        if not mode:
            self.__dict__["forward"] = self.predict  # breaks: fx
        return super().train(mode)


def scenario():
    model, x = Net().eval(), torch.randn(3, 4)
    assert torch.allclose(torch.fx.symbolic_trace(model)(x), model(x))
