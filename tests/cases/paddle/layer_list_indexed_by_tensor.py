"""A router picks an expert from a LayerList."""
# passes:
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.experts = nn.LayerList([nn.Linear(4, 4) for _ in range(2)])

    def forward(self, x):
        choice = self.fc(x).mean(0)[:2].argmax()
        return self.experts[choice.item()](x)  # breaks: to-static


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
