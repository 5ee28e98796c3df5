"""Code that asks a framework what it has gets the real answers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from modellint.engine import Session
from modellint.settings import Settings

ROOT = Path(__file__).parents[2]
IMPORTS = """\
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.modules.utils import _ntuple

def makes(layer, **keywords):
    try:
        layer(**keywords)
    except TypeError:
        return False
    return True

def finds(name):
    try:
        getattr(nn, name)
    except AttributeError:
        return False
    return True
"""
MODEL = """
class Net{number}(nn.Module):
    def __init__(self):
        super().__init__()
        if {question}:
            self.act = lambda x: x
"""
QUESTIONS = [
    *(f"hasattr({space}, {name!r})" for space in ("nn", "F") for name in ("ReLU", "relu", "Swish")),
    *(f"hasattr(nn.{layer}, {name!r})" for layer in ("GELU()", "ELU()", "Linear(1, 1)") for name in ("bias", "eps")),
    *(f"makes(nn.{layer}, inplace=True)" for layer in ("ReLU", "GELU", "Tanh", "Identity")),
    "getattr(F, 'swish', None) is None",
    "finds('Mish')",
    "finds('mish')",
    "nn.LayerNorm(4).normalized_shape == (4,)",
    "nn.BatchNorm2d(4, track_running_stats=False).running_mean is None",
    "nn.InstanceNorm2d(4).running_mean is None",
    "_ntuple(3)(1) == (1, 1, 1)",
]


@pytest.fixture(scope="module")
def real():
    program = f"{IMPORTS}\nimport json\nprint(json.dumps([{', '.join(QUESTIONS)}]))"
    return json.loads(subprocess.check_output([sys.executable, "-c", program]))


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    path = tmp_path_factory.mktemp("members") / "model.py"
    path.write_text(IMPORTS + "".join(MODEL.format(number=n, question=one) for n, one in enumerate(QUESTIONS)))
    analysis = Session(Settings(targets=("pickle",)), str(path.parent)).check([str(path)], [str(path)])
    return {finding.symbol.partition(".")[0]: finding.message for finding in analysis.findings}


@pytest.mark.parametrize("question", QUESTIONS)
def test_real_answer_is_given(question, real, findings):
    number = QUESTIONS.index(question)
    message = findings.get(f"Net{number}", "")
    assert bool(message) == real[number]
    assert "Only if" not in message


@pytest.mark.parametrize(("name", "lines"), [("relu", 1), ("quick_gelu", 0)])
def test_paddle_has_only_its_own_functions(tmp_path, name, lines):
    path = tmp_path / "model.py"
    model = MODEL.format(number="", question=f"hasattr(nn.functional, {name!r})").replace("nn.Module", "nn.Layer")
    path.write_text(f"from paddle import nn\n{model}")
    assert len(Session(Settings(targets=("pickle",)), str(tmp_path)).check([str(path)], [str(path)]).findings) == lines


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_real_table_is_current(framework):
    run = subprocess.run([sys.executable, ROOT / "scripts/generate-members", framework, "--check"], capture_output=True)
    assert run.returncode == 0, run.stderr
