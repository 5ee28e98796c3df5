"""The kept graph value is deleted before the copy."""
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
        self.hidden = self.fc(x)
        return self.hidden * x


def scenario():
    model = Net()
    paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
    del model.hidden
    copy.deepcopy(model)
