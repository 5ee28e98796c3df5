"""The tables of torch's names are true of the installed torch. It runs in a process of its own, apart from Paddle."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from modellint.libraries.torch import names as script_names
from modellint.lint.activations import LAYERS

ROOT = Path(__file__).parents[3]
PROGRAM = """
import json, sys, warnings
warnings.simplefilter("ignore")
from tests.tools.torchscript import torch_facts
print(json.dumps(torch_facts.prove(*json.loads(sys.argv[1]))))
"""


@pytest.fixture(scope="module")
def measured():
    question = json.dumps([LAYERS, script_names.FLOAT_FIELDS])
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, question], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_real_table_is_current(measured):
    shipped = Path(script_names.__file__).with_name("script_torch.json").read_text("utf-8")
    assert measured["table"] == json.loads(shipped), "run `python -m tests.tools.torchscript.torch_facts`"


def test_real_layers_equal_their_builtins(measured):
    assert measured["equal_layers"] == list(LAYERS)
    assert all(map(script_names.is_c_builtin, LAYERS))


def test_real_layers_refuse_ints(measured):
    assert measured["refuse_ints"] == {layer: list(fields) for layer, fields in script_names.FLOAT_FIELDS.items()}


def test_real_captured_builtins_escape_a_patch(measured):
    """TinyNN's mechanism, without TinyNN: a Python function calls into torch again, where a patch still sees it."""
    assert measured["escapes"] == {"gelu": True, "softplus": True, "logsigmoid": True, "relu": False, "selu": False}
    for name, escapes in measured["escapes"].items():
        assert script_names.is_c_builtin(f"torch.nn.functional.{name}") == escapes
