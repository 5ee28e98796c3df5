"""A call of the converted layer supplies the spec."""
# passes: to-static
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return self.fc(x)


def scenario():
    model = paddle.jit.to_static(Net(), full_graph=True)
    model(paddle.ones([2, 4]))
    paddle.jit.save(model, "net")
