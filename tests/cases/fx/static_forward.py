"""FX passes the root itself as the first argument of `forward`."""
# passes: trace
import torch
from torch import nn


class Swish(nn.Module):
    @staticmethod
    def forward(x):  # breaks: fx
        return x * torch.sigmoid(x)


def build():
    return Swish(), [(torch.randn(2, 4),)]
