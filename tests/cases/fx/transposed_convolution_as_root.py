"""On the root, the optional `output_size` is a Proxy too."""
# passes: trace
import torch
from torch import nn


class Upsample(nn.ConvTranspose2d):
    pass


def build():
    return Upsample(2, 2, 2, stride=2), [(torch.randn(1, 2, 4, 4),)]  # breaks: fx
