"""A dynamic batch goes into reshape and arange; math sees only the fixed width."""
# passes: to-static
import math

import paddle
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        batch, width = x.shape
        steps = paddle.arange(batch).astype("float32").reshape([batch, 1])
        columns = paddle.stack([x[:, i] for i in range(width)], axis=1)
        return (self.fc(columns) + steps) / math.sqrt(width)


def scenario():
    model, x = Net(), paddle.randn([3, 4])
    expected = model(x)
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    assert paddle.allclose(paddle.jit.load("net")(x), expected, atol=1e-5)
