"""A stored bound forward is converted."""
# passes: to-static
import paddle
from paddle import nn
from paddle.static import InputSpec


class Pad(nn.Layer):
    def forward(self, x):
        return x + paddle.ones([x.shape[0], 4])


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.pad = Pad()
        self.run = self.pad.forward

    def forward(self, x):
        return self.run(x)


def scenario():
    model, x = Net(), paddle.randn([3, 4])
    expected = model(x)
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    assert paddle.allclose(paddle.jit.load("net")(x), expected, atol=1e-5)
