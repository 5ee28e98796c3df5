"""A comprehension runs over the rows of a dynamic batch (the alarm stops it)."""
# passes:
import signal

import paddle
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return paddle.stack([self.fc(row) for row in x])  # breaks: to-static


def scenario():
    signal.alarm(3)
    model, x = Net(), paddle.randn([3, 4])
    expected = model(x)
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    assert paddle.allclose(paddle.jit.load("net")(x), expected, atol=1e-5)
