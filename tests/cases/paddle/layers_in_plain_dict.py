"""Sublayers sit in a plain dict."""
# passes:
import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.heads = {"box": nn.Linear(4, 4), "label": nn.Linear(4, 2)}  # breaks: to-static

    def forward(self, x):
        return self.heads["box"](self.fc(x))


def build():
    return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
