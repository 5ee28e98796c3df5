"""A lambda made in __init__ is not converted, so its tensor test is a plain bool()."""
# passes:
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.gate = lambda t: t if t.sum() > 0 else -t  # breaks: to-static

    def forward(self, x):
        return self.gate(self.fc(x))


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
