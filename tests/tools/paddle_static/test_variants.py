"""Each small program gets exactly the stated finding, real Paddle agrees, and a fix repairs it."""

import re
import textwrap
from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse

HERE = Path(__file__).parent
LAYER = """\
import copy
import math
import signal

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

{top}

class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
{init}
    def forward(self, x):
{body}

def arrays(value):
    if isinstance(value, (dict, list, tuple)):
        return [array for item in (value.values() if isinstance(value, dict) else value) for array in arrays(item)]
    return [np.asarray(value)]

def scenario():
    signal.alarm({seconds})
    inputs = [paddle.rand([2, 4]) + 0.1, -paddle.rand([{rows}, 4]) - 0.1]
    paddle.seed(0)
    eager = Net()
    paddle.seed(0)
    model = Net()
    eager.eval()
    model.eval()
    paddle.jit.save(model, "net", input_spec=[paddle.static.InputSpec([{batch}, 4])])
    loaded = paddle.jit.load("net")
    for x in inputs:
        for actual, expected in zip(arrays(loaded(x)), arrays(eager(x.clone())), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-4)
"""


def forwards():
    for block in re.split(r"^## ", (HERE / "forwards.txt").read_text(), flags=re.MULTILINE)[1:]:
        heading, *lines = block.strip().split("\n")
        code, *flags = heading.split()
        top, init = ([line[len(tag) :] for line in lines if line.startswith(tag)] for tag in ("top: ", "init: "))
        body = [line for line in lines if not line.startswith(("top: ", "init: "))]
        text = LAYER.format(
            top="\n".join(top),
            init=textwrap.indent("".join(f"{line}\n" for line in init), " " * 8),
            body=textwrap.indent("\n".join(body), " " * 8),
            seconds=4 if "endless" in flags else 60,
            rows=3 if "dynamic" in flags else 2,
            batch=None if "dynamic" in flags else 2,
        )
        yield code, parse(f"{heading}: {' '.join(' '.join(body).split())[:70]}", {ENTRY: text})


def scripts():
    layers = (HERE / "layers.txt").read_text()
    for line in (HERE / "scripts.txt").read_text().splitlines():
        code, script = line.split(maxsplit=1)
        text = f"{layers}\ndef scenario():\n" + "".join(f"    {step}\n" for step in script.split("; "))
        yield code, parse(f"{code}: {script}", {ENTRY: text})


VARIANTS = [*forwards(), *scripts()]
each = pytest.mark.parametrize(("code", "case"), VARIANTS, ids=[case.name for _, case in VARIANTS])


@pytest.fixture(scope="module")
def findings(linter):
    return linter.findings([case for _, case in VARIANTS], None)


@each
def test_lint(code, case, findings):
    own = [finding["code"] for finding in findings[case] if finding["code"].startswith(("ML5", "ML7", "ML8"))]
    assert own == ([] if code == "ok" else [code])


@each
def test_real_paddle(code, case, frameworks):
    error = frameworks.failure(case, None)
    assert bool(error) == (code != "ok"), error


def test_fixes_repair(findings, linter, frameworks):
    broken = [case for code, case in VARIANTS if any(f["code"] == code and f["fix"] for f in findings[case])]
    fixed = {
        case: after for case, after in linter.fixed(broken, None, unsafe=True).items() if after.files != case.files
    }
    assert len(fixed) >= 30
    assert {case.name: error for case, after in fixed.items() if (error := frameworks.failure(after, None))} == {}
