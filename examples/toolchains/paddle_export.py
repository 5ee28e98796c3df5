"""Exports a tagger with Paddle. Its heads are in a plain list, and the export leaves the model unpicklable."""

import pickle
from pathlib import Path

import paddle
from paddle import nn
from paddle.static import InputSpec


class Tagger(nn.Layer):
    def __init__(self, width, label_counts):
        super().__init__()
        self.shared = nn.Linear(width, width)
        self.heads = [nn.Linear(width, count) for count in label_counts]

    def forward(self, x):
        hidden = self.shared(x).tanh()
        return paddle.concat([head(hidden) for head in self.heads], axis=-1)


def main():
    model = Tagger(16, [3, 5])
    model.eval()
    exported = paddle.jit.to_static(model, input_spec=[InputSpec([None, 16])])
    paddle.jit.save(exported, "tagger")
    Path("tagger.pickle").write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main()
