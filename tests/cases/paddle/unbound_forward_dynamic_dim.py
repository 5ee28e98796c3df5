"""A stored unbound forward is not converted, so the dynamic batch reads as -1."""
# passes:
import paddle
from paddle import nn
from paddle.static import InputSpec


class Pad(nn.Layer):
    def forward(self, x):
        return x + paddle.ones([x.shape[0], 4])  # breaks: to-static


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.pad = Pad()
        self.run = Pad.forward  # breaks: to-static

    def forward(self, x):
        return self.run(self.pad, x)  # breaks: to-static


def scenario():
    model, x = Net(), paddle.randn([3, 4])
    expected = model(x)
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    assert paddle.allclose(paddle.jit.load("net")(x), expected, atol=1e-5)
