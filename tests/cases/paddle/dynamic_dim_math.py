"""math.sqrt is given the dynamic batch."""
# passes:
import math

import paddle
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return self.fc(x) / math.sqrt(x.shape[0])  # breaks: to-static


def scenario():
    model, x = Net(), paddle.randn([3, 4])
    expected = model(x)
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    assert paddle.allclose(paddle.jit.load("net")(x), expected, atol=1e-5)
