"""eval names a local that the converted branch cannot see."""
# passes:
import paddle
import paddle.nn.functional as F
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.act = "relu"

    def forward(self, x):
        y = self.fc(x)
        if self.act is not None:
            return eval("F.{}(y)".format(self.act))  # breaks: to-static
        return y


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
