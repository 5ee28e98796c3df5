"""Save the trained spotter, and trace its probabilities for quantization."""

import torch
from config import SpotterConfig
from model import Spotter


def main():
    model = Spotter(SpotterConfig()).eval()
    torch.save(model, "spotter.pt")
    model.forward = model.predict
    graph = torch.fx.symbolic_trace(model)
    print(graph(torch.randn(1, 40, 100)).sum())


if __name__ == "__main__":
    main()
