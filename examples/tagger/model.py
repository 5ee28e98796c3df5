from torch import nn


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(100, 32)
        self.head = nn.Linear(32, 5)

    def forward(self, tokens):
        x = self.embed(tokens)
        x = x.reshape(len(x), -1, 32).mean(1)
        if x.abs().max() > 10:
            x = x / 10
        return self.head(x)
