"""A small network that spots spoken keywords in mel spectrograms."""

from itertools import pairwise

import torch.nn.functional as F
from config import SpotterConfig
from torch import nn

ACTIVATIONS = {"relu": F.relu, "gelu": F.gelu}


class Block(nn.Module):
    def __init__(self, inputs, outputs, activation):
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, 3, padding=1)
        self.act = ACTIVATIONS[activation]
        if inputs == outputs:
            self.shortcut = lambda x: x
        else:
            self.shortcut = nn.Conv1d(inputs, outputs, 1)

    def forward(self, x):
        return self.act(self.conv(x)) + self.shortcut(x)


class Spotter(nn.Module):
    def __init__(self, config: SpotterConfig):
        super().__init__()
        sizes = [config.mel_bins] + [config.width] * config.depth
        self.blocks = nn.Sequential(*[Block(a, b, config.activation) for a, b in pairwise(sizes)])
        self.head = nn.Linear(config.width, config.keywords)

    def forward(self, mel):
        return self.head(self.blocks(mel).mean(-1))

    def predict(self, mel):
        return self.head(self.blocks(mel).mean(-1)).softmax(-1)
