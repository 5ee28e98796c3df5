"""jit.save is given no spec, and an eager call does not supply one."""
# passes:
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
    model(paddle.ones([2, 4]))
    paddle.jit.save(model, "net")  # breaks: to-static
