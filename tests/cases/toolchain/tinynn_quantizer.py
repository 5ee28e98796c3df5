"""QATQuantizer traces the model too."""
# needs: tinynn
import torch
import torch.nn.functional as F
from torch import nn
from tinynn.graph.quantization.quantizer import QATQuantizer


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 2)
        self.act = torch.tanh  # breaks: tinynn

    def forward(self, x):
        return self.second(self.act(self.first(x)))


def scenario():
    try:
        QATQuantizer(Net(), torch.randn(2, 4), work_dir="out").quantize()
    except SystemExit as stop:
        raise RuntimeError("tracing was abandoned") from stop
