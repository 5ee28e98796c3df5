"""An eager call makes the attribute a buffer, which the conversion keeps."""
# passes: deepcopy
import copy

import paddle
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        hidden = self.fc(x)
        self.hidden = hidden
        return hidden * x


def scenario():
    model = Net()
    model(paddle.ones([2, 4]))
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    copy.deepcopy(model)
