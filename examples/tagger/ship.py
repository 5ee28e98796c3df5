import torch
from model import Tagger

model = Tagger().eval()
tokens = torch.randint(0, 100, (2, 7))
torch.compile(model)(tokens)
torch.onnx.export(model, (tokens,), "tagger.onnx", dynamic_shapes=({0: torch.export.Dim("batch")},))
