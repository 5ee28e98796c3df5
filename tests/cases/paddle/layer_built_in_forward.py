"""A layer with parameters is made on every call."""
# passes:
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return nn.LayerNorm(4)(self.fc(x))  # breaks: to-static


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
