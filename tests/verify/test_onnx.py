"""`verify` with named axes, and the file in onnxruntime."""

import json
import subprocess
import sys

import pytest

from modellint.verify.request import VerifyError, parse_axes, parse_input
from tests.verify.test_real_runs import failed, faults, run


def test_named_axes_in_a_shape():
    given = parse_input("ids=batch,max_len,4:int64", parse_axes(["batch=2", "max_len=16"]))
    assert (given.shape, [(axis[0], axis[-1]) for axis in given.axes]) == ((2, 16, 4), [(0, 4), (1, 32)])
    with pytest.raises(VerifyError, match="--axis batch=2"):
        parse_input("batch,4")
    with pytest.raises(VerifyError, match="at least 2"):
        parse_axes(["batch=1"])


def test_a_branch_on_a_named_axis_is_predicted_and_confirmed(write_model):
    forward = "if x.shape[1] > 4:\n    x = x - x.mean(1, keepdim=True)\nreturn {'y': self.fc(x) * scale + mask}"
    write_model(forward, parameters="x, scale=2, mask=None")
    flags = "--input 2,length,4 --input mask=length,1 --axis length=3 --target onnx --output-format json"
    command = [sys.executable, "-m", "modellint", "verify", "model.py:Net", "--python", sys.executable, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    onnx = json.loads(done.stdout)["targets"]["onnx"]
    assert [check["status"] for check in onnx["checks"].values()] == ["ok", "ok", "skipped", "skipped", "differs"]
    assert [(finding["code"], finding["standing"]) for finding in onnx["findings"]] == [("ML531", "confirmed")]


def test_the_exporters_error_names_the_operator(write_model):
    write_model("return self.fc(x).cummax(1).values")
    result = run("onnx")
    assert failed(result) == {"onnx": {"converts": "raises"}}
    assert "No ONNX function found for <OpOverload(op='aten.cummax'" in faults(result, "onnx")[0].message


def test_a_changed_output_type(write_model):
    write_model("return Output(logits=self.fc(x)), [x]", after="class Output(dict):\n    pass")
    result = run("fx", "deepcopy")
    assert list(failed(result)) == ["fx"]
    expected = "type is ({'logits': Tensor}, (Tensor)) instead of (Output{'logits': Tensor}, (Tensor))"
    assert faults(result, "fx")[0].message.endswith(expected)
