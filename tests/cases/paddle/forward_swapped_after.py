"""The swap discards the converted forward and its spec."""
# passes:
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def predict(self, x):
        return F.sigmoid(self.fc(x))

    def forward(self, x):
        return self.fc(x)


def scenario():
    model = paddle.jit.to_static(Net(), input_spec=[InputSpec([None, 4])], full_graph=True)
    model.forward = model.predict  # breaks: to-static
    paddle.jit.save(model, "net")  # breaks: to-static
