"""Quantizes a stereo matcher with PPQ. Both views share a norm, and PPQ raises PermissionError."""

import torch
from ppq import TargetPlatform
from ppq.api import quantize_onnx_model
from torch import nn


class Matcher(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.input_norm = nn.LayerNorm(width)
        self.shift = nn.Linear(width, width)
        self.view_norm = nn.LayerNorm(width)

    def forward(self, x):
        x = self.input_norm(x)
        left = self.view_norm(x)
        right = self.view_norm(self.shift(x))
        return left * right


def main():
    sample = torch.randn(1, 4, 8)
    torch.onnx.export(Matcher().eval(), (sample,), "matcher.onnx", opset_version=13, dynamo=False)
    quantize_onnx_model("matcher.onnx", [sample] * 8, 8, [1, 4, 8], platform=TargetPlatform.TRT_INT8, device="cpu")


if __name__ == "__main__":
    main()
