"""np.array wraps the graph value in an object array."""
# passes:
import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return paddle.to_tensor(np.array(self.fc(x)))  # breaks: to-static


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
