"""Quantizes a segmenter with MQBench. Its kept method skips the activation quantizers, and breaks deployment."""

import torch
from mqbench.convert_deploy import convert_deploy
from mqbench.prepare_by_platform import BackendType, prepare_by_platform
from mqbench.utils.state import enable_calibration, enable_quantization
from torch import nn


class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Conv2d(3, 8, 3, padding=1)
        self.head = nn.Conv2d(8, 2, 1)

    def forward(self, x):
        return self.head(self.body(x).relu())

    def predict(self, x):
        return self.head(self.body(x).relu()).softmax(1)


def main():
    model = prepare_by_platform(Segmenter(), BackendType.SNPE, {"preserve_attr": {"": ["predict"]}})
    enable_calibration(model)
    model.predict(torch.randn(1, 3, 16, 16))
    enable_quantization(model)
    convert_deploy(model.eval(), BackendType.SNPE, {"x": [1, 3, 16, 16]})


if __name__ == "__main__":
    main()
