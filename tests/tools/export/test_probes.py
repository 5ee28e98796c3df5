"""Small programs, and torch's own ExportDB: modellint reports those that the real export refuses, and no others.

A line of `bodies.txt` is `code variant: body`, and one of `calls.txt` is `code: expression`. The code `-` means that it
works.
"""

import contextlib
import io
import runpy
from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse
from tests.proofs.linter import listing

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")

HEAD = """\
import collections, logging, math, time, types
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn, randn
from torch.export import Dim, export

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.bn = nn.LSTM(8, 4, batch_first=True), nn.BatchNorm1d(8)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1)
        self.product = Product()
        self.plain, self.plain1 = torch.ones(3), torch.tensor(2)
        self.register_buffer("buf", torch.ones(3))

    def forward(self, x):
        {body}

class Product(nn.Module):
    def forward(self, x, y=None):
        return x * 2 if y is None else x * y

class Idle(nn.Module):
    def forward(self, x):
        return torch.ones(2)

{call}
"""
VARIANTS = {
    "static": "",
    "strict": "strict=True",
    "dynamic": "dynamic_shapes=[{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}]",
    "strict-dynamic": "dynamic_shapes=[{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}], strict=True",
    "named": "dynamic_shapes=[{0: Dim('b'), 1: Dim('n')}]",
}
EXPORT_DB = Path(torch.__file__).parent / "_export" / "db" / "examples"
NOT_PREDICTED = {"dynamic_shape_round"}  # There is no expression for `round`, so the verdict is `unknown`.
DB_CALL = "\ntorch.export.export(model, {}, {}, dynamic_shapes={})\n"


def lines(name):
    return [line.split(": ", 1) for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


def probes():
    for label, body in lines("bodies.txt"):
        code, variant = label.split()
        call = f"export(Net().eval(), (randn(4, 6, 8),), {VARIANTS[variant]})"
        text = HEAD.format(body=body.replace("; ", "\n        "), call=call)
        yield code, parse(f"{variant}: {body}", {ENTRY: text})
    for code, call in lines("calls.txt"):
        yield code, parse(call, {ENTRY: HEAD.format(body="return x", call=call)})


def database():
    for path in sorted(EXPORT_DB.glob("[a-z]*.py")):
        text = path.read_text("utf-8")
        defaults = {"example_args": "()", "example_kwargs": "None", "dynamic_shapes": "None"}
        arguments = [name if f"\n{name} = " in text else default for name, default in defaults.items()]
        yield parse(path.stem, {ENTRY: text + DB_CALL.format(*arguments)})


PROBES, DATABASE = list(probes()), list(database())


@pytest.fixture(scope="module")
def findings(linter):
    found = linter.findings([case for _, case in PROBES] + DATABASE, "export")
    return {case: [finding for finding in own if not finding["silent"]] for case, own in found.items()}


def failure(case, folder):
    script = folder / ENTRY
    script.write_text(case.files[ENTRY], "utf-8")
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            runpy.run_path(str(script))
    except Exception as error:
        assert not isinstance(error, (NameError, SyntaxError, ImportError))
        return repr(error)[:300]
    return ""


@pytest.mark.parametrize(("code", "case"), PROBES, ids=[case.name for _, case in PROBES])
def test_probe(code, case, findings, tmp_path):
    assert bool(error := failure(case, tmp_path)) == (code != "-"), error or "it works"
    codes = [finding["code"] for finding in findings[case]]
    assert code in codes if error else not codes, listing(findings[case])


@pytest.mark.parametrize("case", DATABASE, ids=[case.name for case in DATABASE])
def test_export_db(case, findings, tmp_path):
    error = failure(case, tmp_path)
    assert bool(findings[case]) == (bool(error) and case.name not in NOT_PREDICTED), error or listing(findings[case])
