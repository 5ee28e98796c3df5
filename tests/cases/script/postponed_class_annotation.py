"""Postponed annotations are text, and TorchScript does not evaluate those of a module's class."""
# passes: trace
from __future__ import annotations

import torch
from torch import nn


class Scale(nn.Module):
    factor: float

    def __init__(self):
        super().__init__()
        self.factor = 2.0  # breaks: script

    def forward(self, x):
        return x * self.factor


def build():
    return Scale(), [(torch.randn(2, 4),)]
