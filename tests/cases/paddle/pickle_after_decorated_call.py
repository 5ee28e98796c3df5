"""Calling a decorated method leaves it on the instance."""
# passes:
import pickle

import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    @paddle.jit.to_static(full_graph=True)  # breaks: pickle
    def project(self, x):
        return self.fc(x)

    def forward(self, x):
        return self.project(x)


def scenario():
    model = Net()
    model(paddle.ones([2, 4]))
    pickle.dumps(model)  # breaks: pickle
