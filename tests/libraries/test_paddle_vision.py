"""Paddle's own models are read as source, and nothing else of Paddle is."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("paddle"), reason="Paddle is not installed")


def run(tmp_path, command, source):
    (tmp_path / "ship.py").write_text(f"import paddle\n{source}\n")
    options = ["--isolated", "--no-cache", "--python", sys.executable, "--output-format", "json"]
    line = [sys.executable, "-m", "modellint", *command.split(), *options, "ship.py"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    return result.returncode, json.loads(result.stdout)


def test_wrong_channels_for_a_stock_model(tmp_path):
    _, findings = run(tmp_path, "check", "paddle.vision.resnet18()(paddle.rand([2, 4, 32, 32]))")
    assert [finding["code"] for finding in findings] == ["ML001"]


def test_a_model_with_relative_imports_is_followed_to_its_output(tmp_path):
    source = """from paddle.vision.models import mobilenet_v2
model = mobilenet_v2(num_classes=7)
scores = model(paddle.rand([2, 3, 32, 32]))
paddle.jit.save(model, "net", input_spec=[paddle.static.InputSpec([None, 3, 32, 32])])"""
    assert run(tmp_path, "check --fail-on-unknown", source) == (0, [])
    assert [item["shape"] for item in run(tmp_path, "shapes", source)[1] if item["name"] == "scores"] == [[2, 7]]


SUBCLASS = """{imports}
class Net(Base):
    def forward(self, x):
        return x.tolist()
paddle.jit.save(Net({arguments}), "net", input_spec=[paddle.static.InputSpec([2, 4])])"""


def test_a_subclass_of_a_stock_model_is_a_model(tmp_path):
    source = SUBCLASS.format(imports="from paddle.vision.models.lenet import LeNet as Base", arguments="")
    assert [finding["name"] for finding in run(tmp_path, "check", source)[1]] == ["eager-only-member"]


def test_a_base_class_that_is_not_described_is_a_gap(tmp_path):
    source = SUBCLASS.format(imports="from paddle.incubate.nn import FusedLinear as Base", arguments="4, 4")
    assert run(tmp_path, "check --fail-on-unknown", source) == (1, [])
