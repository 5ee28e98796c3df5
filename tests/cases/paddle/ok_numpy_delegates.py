"""np.exp and np.sum call the methods of the same name."""
# passes: to-static
import numpy as np
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return paddle.to_tensor(np.exp(x.numpy())) * float(np.sum(x.numpy()))


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
