"""What torch really prints, through a pipe, and the errors that the pages on sizes quote."""

import json
import subprocess
import sys

import pytest

from modellint.explain.texts import matching, quotes
from modellint.rule_pages import pages
from tests.cli.workspace import COMMAND

SCRIPT = """\
import io, json, traceback
import torch
from torch import nn


def scale(x):
    try:  # script
        return x * 2
    except ValueError:
        return x


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.keep = lambda x: x  # pickle

    def forward(self, x):
        x = scale(x)
        if x.sum() > 0:  # fx export compile
            x = -x
        return self.fc(x)  # eager


def main():
    model, x = Net(), torch.ones(2, 4)
    logs = {}
    for name, call in CALLS.items():
        try:
            call(model, x)
        except Exception:
            logs[name] = traceback.format_exc()
    print(json.dumps(logs))


CALLS = {
    "fx": lambda model, x: torch.fx.symbolic_trace(model),
    "script": lambda model, x: torch.jit.script(model),
    "export": lambda model, x: torch.export.export(model, (x,)),
    "compile": lambda model, x: torch.compile(model, fullgraph=True, backend="eager")(x),
    "pickle": lambda model, x: torch.save(model, io.BytesIO()),
    "eager": lambda model, x: model(torch.ones(2, 5)),
}
main()
"""
MISFITS = {
    "ML001": ["nn.Linear(3, 1)(x)", "nn.Conv2d(3, 2, 1)(x)", "nn.BatchNorm2d(3)(x)", "nn.LayerNorm(3)(x)"],
    "ML002": ["torch.cat([x, x[..., :1]])", "torch.stack([x, x[..., :1]])", "x + x[..., :2]"],
    "ML003": ["x.view(7, -1)"],
    "ML004": ["x.transpose(1, 2).view(-1)"],
    "ML005": ["nn.BatchNorm2d(4)(x[0])", "nn.Conv2d(4, 2, 1)(x[0, 0])"],
    "ML006": ["nn.Embedding(2, 2)(x)", "nn.Linear(6, 1)(x.double())"],
    "ML007": ["nn.Conv2d(4, 2, 9)(x)", "x[9]", "x.topk(9)"],
}
PROBE = """\
import json, sys, torch
from torch import nn
x, errors = torch.ones(2, 4, 5, 6), {}
for code in sys.argv[1:]:
    try:
        eval(code)
    except Exception as error:
        errors[code] = f"{type(error).__name__}: {error}"
print(json.dumps(errors))
"""


def python(*arguments, cwd=None):
    return json.loads(subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real").resolve()
    (folder / "main.py").write_text(SCRIPT)
    return folder, python("main.py", cwd=folder)


@pytest.mark.parametrize("target", ["fx", "script", "export", "compile", "pickle", "eager"])
def test_a_real_traceback(failed, target):
    folder, logs = failed
    command = [COMMAND, "explain", "--isolated", "--output-format", "json"]
    done = subprocess.run(command, cwd=folder, input=logs[target], capture_output=True, text=True)
    first = json.loads(done.stdout)[0]
    assert target in SCRIPT.splitlines()[first["location"]["row"] - 1].partition("#")[2].split()
    assert first["code"] != "ML931"


def test_each_quoted_error_of_sizes_is_real():
    errors = python("-c", PROBE, *(code for codes in MISFITS.values() for code in codes))
    for page in (page for page in pages() if page.code in MISFITS):
        best = [matching(errors[code])[0] for code in MISFITS[page.code]]
        assert [(match.page, match.quote) for match in best] == [(page, quote.text) for quote in quotes(page)]
