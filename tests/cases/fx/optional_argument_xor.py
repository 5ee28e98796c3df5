"""An optional argument is a Proxy, so a check that it goes with a flag fails."""
# passes: trace
import torch
from torch import nn


class Attention(nn.Module):
    def __init__(self, cross=False):
        super().__init__()
        self.cross = cross

    def forward(self, x, context=None):
        assert not (self.cross ^ (context is not None))  # breaks: fx
        return x * 2


def build():
    return Attention(), [(torch.randn(2, 4),)]
