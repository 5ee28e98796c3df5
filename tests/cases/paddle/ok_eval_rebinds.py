"""eval rebinds the name it reads, stands outside a branch, or names only a function."""
# passes: to-static
import paddle
import paddle.nn.functional as F
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.act = "relu"

    def forward(self, x):
        y = self.fc(x)
        y = eval(f"F.{self.act}(y)")
        if self.act:
            y = eval("F." + self.act + "(y)")
        if self.act:
            x = eval("F." + self.act)(y)
        return getattr(F, self.act)(x)


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
