"""A layer restored by jit.load is pickled."""
# passes:
import pickle

import paddle
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return self.fc(x)


def scenario():
    paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
    served = paddle.jit.load("net")  # breaks: pickle
    pickle.dumps(served)  # breaks: pickle
