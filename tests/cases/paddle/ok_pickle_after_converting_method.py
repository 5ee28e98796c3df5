"""Converting the bound method leaves the layer alone."""
# passes: pickle
import pickle

import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return self.fc(x)


def scenario():
    model = Net()
    fast = paddle.jit.to_static(model.forward, full_graph=True)
    fast(paddle.ones([2, 4]))
    pickle.loads(pickle.dumps(model))
