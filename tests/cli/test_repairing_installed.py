"""`--fix` makes a script trace a model of an installed package. The script then runs on the real torch."""

import subprocess
import sys

import pytest

from tests.cli.workspace import Workspace

SITE = "../env/lib/python3.11/site-packages"
KERNELS = """\
def attend(layer, x, **options):
    return (x.softmax(-1) if x.shape[1] > 1 else x) * layer.scale, None


TABLE = {"fast": attend}
"""
MODELS = '''\
import functools
from typing import TYPE_CHECKING

import torch
from torch import nn

from .kernels import TABLE

if TYPE_CHECKING:
    from typing import Any

WIDTH = 4


def with_defaults(function):
    @functools.wraps(function)
    def wrapper(self, *args, **kwargs):
        kwargs["gain"] = 2
        return function(self, *args, **kwargs)

    return wrapper


class Base(nn.Module):
    def forward(self, x):
        return x + 1


class Attention(Base):
    def __init__(self):
        super().__init__()
        self.proj, self.kernel, self.scale = nn.Linear(WIDTH, WIDTH), "fast", 3.0

    def forward(self, x: torch.Tensor, **kwargs: "Any") -> torch.Tensor:
        """Attend."""
        leading = x.shape[:-1]
        kernel = TABLE[self.kernel]
        out, _ = kernel(self, self.proj(x).view(*leading, 2, 2), **kwargs)  # two heads
        return super().forward(out.flatten(-2))


class Head(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight, self.bias)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention, self.head = Attention(), Head(WIDTH, 2)

    @with_defaults
    def forward(self, x, mask=None, **kwargs):
        if x.shape[-1] != WIDTH:
            raise ValueError(f"got {x.shape[-1]}")
        x = self.attention(x if mask is None else x * mask, **kwargs)
        return self.head(x) * kwargs["gain"]
'''
SCRIPT = """\
import torch
from speech.models import Encoder

model = Encoder().eval()
example = torch.randn(2, 3, 4)
expected = model(example)
traced = torch.fx.symbolic_trace(model)
"""
PROOF = """\
import importlib.metadata, runpy, pytest, torch

script = runpy.run_path("deploy.py")
traced, model = script["traced"], script["model"]
torch.testing.assert_close(traced(script["example"]), script["expected"])
other = torch.randn(5, 1, 4)
torch.testing.assert_close(traced(other), model(other))
assert [node.target for node in traced.graph.nodes if node.op == "call_module"] == ["0.attention.proj"]
with pytest.raises(ValueError, match="got 5"):
    traced(torch.randn(2, 3, 5))
importlib.metadata.version = lambda name: "2.0"
with pytest.raises(RuntimeError, match="copied from speech-models 1.2.post3"):
    runpy.run_path("deploy.py")
"""
FIX = ("check", "--python", "../env", "--target", "fx", "--fix", "--unsafe-fixes")


@pytest.fixture
def user(project: Workspace) -> Workspace:
    project.write("../env/pyvenv.cfg", "")
    project.write(f"{SITE}/speech/__init__.py", "")
    project.write(f"{SITE}/speech/kernels.py", KERNELS)
    project.write(f"{SITE}/speech/models.py", MODELS)
    project.write(f"{SITE}/speech_models-1.2.post3.dist-info/METADATA", "Name: speech-models\nVersion: 1.2.post3\n")
    project.write(f"{SITE}/speech_models-1.2.post3.dist-info/RECORD", "speech/models.py,,\n")
    project.write("deploy.py", SCRIPT)
    return project


def test_the_script_traces_and_the_package_stays(user: Workspace) -> None:
    pytest.importorskip("torch")
    result = user.run(*FIX)
    text = user.read("deploy.py")
    assert result.status == 0, result.out + text
    assert (user.read(f"{SITE}/speech/models.py"), user.read(f"{SITE}/speech/kernels.py")) == (MODELS, KERNELS)
    assert "# speech.models.Attention.forward\n" in text
    assert "# two heads" in text
    assert "Head.forward" not in text, "only the faulty methods are copied"
    env = user.env | {"PYTHONPATH": str(user.folder / SITE), "PYTHONPYCACHEPREFIX": ""}
    done = subprocess.run([sys.executable, "-c", PROOF], cwd=user.folder, env=env, capture_output=True, text=True)
    assert not done.returncode, done.stderr + text


def test_no_step_is_called_safe(user: Workspace) -> None:
    user.run(*FIX[:-1])
    assert user.read("deploy.py") == SCRIPT


def test_nothing_is_copied_that_no_fix_could_mend(user: Workspace) -> None:
    loop = "for _ in range(int(x.sum())):\n            x = self.head(x)\n        if x.shape[-1] != WIDTH:"
    models = MODELS.replace("if x.shape[-1] != WIDTH:", loop.replace("x.shape[-1] != WIDTH", "False"))
    user.write(f"{SITE}/speech/models.py", models)
    assert user.run(*FIX).status == 1
    assert "Encoder.forward" not in user.read("deploy.py")


def test_a_function_that_calls_a_layer_is_not_hidden(user: Workspace) -> None:
    user.write(f"{SITE}/speech/kernels.py", KERNELS.replace("x.softmax(-1)", "layer.proj(x.flatten(-2))"))
    assert user.run(*FIX).status == 1
    assert "_untraced" not in user.read("deploy.py")
