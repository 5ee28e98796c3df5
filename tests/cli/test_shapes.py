"""`modellint shapes`."""

import json

MODEL = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8))
        self.rnn = nn.GRU(8, 4, batch_first=True)

    def forward(self, x):
        features = self.body(x)
        odd = torch.ops.mine.warp(features)
        return self.rnn(features.flatten(2).mT)[0], odd
"""
SCRIPT = "import torch\nfrom net import Net\n\nout, _ = Net()(torch.randn(2, 3, 8, 8))\n"


def test_json_has_numbers_expressions_and_nulls(project):
    path = project.write("net.py", MODEL)
    result = project.run("shapes", "--output-format", "json")
    assert result.status == 0
    assert json.loads(result.out) == [
        {
            "filename": str(path),
            "location": {"row": 12, "column": 9},
            "name": "features",
            "shape": ["batch", 8, "(height + 1) // 2", "(width + 1) // 2"],
            "dtype": "float32",
        },
        {"filename": str(path), "location": {"row": 13, "column": 9}, "name": "odd", "shape": None, "dtype": None},
    ]


def test_text_shows_what_another_file_passes(project):
    project.write("net.py", MODEL)
    project.write("train.py", SCRIPT)
    expected = """\
net.py
  11  x         [2, 3, 8, 8]  float32
  12  features  [2, 8, 4, 4]  float32
  13  odd       [...]
"""
    assert project.run("shapes", "net.py").out == expected
    assert project.run("shapes", "net.py").out == expected, "from the cache"


def test_layers_have_outputs_and_parameter_counts(project):
    project.write("net.py", MODEL)
    project.write("train.py", SCRIPT)
    expected = """\
Net([2, 3, 8, 8])  train.py:4:10
  Layer        Type         Output                 Parameters
  body         Sequential   [2, 8, 4, 4]                  240
    body.0     Conv2d       [2, 8, 4, 4]                  224
    body.1     BatchNorm2d  [2, 8, 4, 4]                   16
  rnn          GRU          [2, 16, 4], [1, 2, 4]         168
  (the model)  Net          [2, 16, 4], [...]             408
"""
    assert project.run("shapes", "--layers").out == expected
    (table,) = json.loads(project.run("shapes", "--layers", "--depth", "1", "--output-format", "json").out)
    assert [(row["name"], row["parameters"]) for row in table["layers"]] == [("", 408), ("body", 240), ("rnn", 168)]


def test_a_size_that_cannot_work_is_told_and_does_not_fail(project):
    project.write("net.py", MODEL)
    project.write("train.py", SCRIPT.replace("2, 3,", "2, 1,"))
    result = project.run("shapes")
    assert result.status == 0
    assert "wrong-width" in result.err


def test_nothing_to_show_is_said(project):
    project.write("empty.py", "answer = 42\n")
    result = project.run("shapes")
    assert (result.status, result.out) == (0, "")
    assert "No name is seen to be given a tensor" in result.err
