"""Compiles a frame scorer with nncase, for clips of 1 to 64 frames. The compiler aborts."""

import nncase
import onnx
import onnxsim
import torch
from torch import nn


def export(path):
    scorer = nn.Sequential(nn.Linear(8, 8, bias=False), nn.Softmax(-1))
    axes = {"audio": {1: "frames"}}
    torch.onnx.export(scorer, torch.randn(1, 64, 8), path, input_names=["audio"], dynamic_axes=axes, dynamo=False)
    slim, _ = onnxsim.simplify(onnx.load(path), overwrite_input_shapes={"audio": [1, 64, 8]})
    onnx.save(slim, path)


def main():
    export("scorer.onnx")
    options = nncase.CompileOptions()
    options.shape_bucket_enable = True
    options.shape_bucket_range_info = {"frames": [1, 64]}
    options.shape_bucket_segments_count = 4
    compiler = nncase.Compiler(options)
    with open("scorer.onnx", "rb") as file:
        compiler.import_onnx(file.read(), nncase.ImportOptions())
    compiler.compile()


if __name__ == "__main__":
    main()
