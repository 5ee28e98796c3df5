"""A call of the converted layer leaves a graph value on self."""
# passes:
import copy

import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        self.hidden = self.fc(x)  # breaks: deepcopy
        return self.hidden * x


def scenario():
    model = paddle.jit.to_static(Net(), full_graph=True)
    model(paddle.ones([2, 4]))
    copy.deepcopy(model)  # breaks: deepcopy
