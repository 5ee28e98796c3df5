"""Traces a mixer block with TinyNN. The table holds `F.gelu` itself, so TinyNN quits, with exit status 0."""

import torch
import torch.nn.functional as F
from tinynn.graph.tracer import model_tracer, trace
from torch import nn

ACTIVATIONS = {"relu": F.relu, "gelu": F.gelu}


class Mixer(nn.Module):
    def __init__(self, width=8, activation="gelu"):
        super().__init__()
        self.expand = nn.Linear(width, 4 * width)
        self.act = ACTIVATIONS[activation]
        self.shrink = nn.Linear(4 * width, width)

    def forward(self, tokens):
        return tokens + self.shrink(self.act(self.expand(tokens)))


def main():
    with model_tracer():
        graph = trace(Mixer().eval(), torch.randn(1, 16, 8))
        graph.generate_code("mixer.py", "mixer.pth", "Mixer")


if __name__ == "__main__":
    main()
