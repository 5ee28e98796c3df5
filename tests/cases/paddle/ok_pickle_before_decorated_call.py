"""A decorated method that was never looked up is not on the instance."""
# passes: pickle
import pickle

import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    @paddle.jit.to_static(full_graph=True)
    def project(self, x):
        return self.fc(x)

    def forward(self, x):
        return self.project(x)


def scenario():
    pickle.loads(pickle.dumps(Net()))
