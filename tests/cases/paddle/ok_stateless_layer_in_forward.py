"""The layers made in forward have no parameters."""
# passes: to-static
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return nn.Softmax()(nn.LayerNorm(4, weight_attr=False, bias_attr=False)(self.fc(x)))


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
