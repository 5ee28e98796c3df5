"""A Python list is indexed by int() of a tensor."""
# passes:
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.gains = [0.5, 2.0]

    def forward(self, x):
        level = int((x.sum() > 0).astype("int64"))
        return self.fc(x) * self.gains[level]  # breaks: to-static


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
