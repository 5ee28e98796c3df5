"""`modellint verify` as a user runs it: real analysis, real torch."""

import json
import os
import sys

import pytest

from tests.proofs.linter import modellint

DROPOUT = "x = x.view(len(x), -1)\nreturn F.dropout(self.fc(x), 0.5, self.training)"


def verify(*arguments, model="model.py:Net"):
    return modellint("verify", model, "--python", sys.executable, "-i", "2x4", *arguments, cwd=os.getcwd())


def standings(output, target):
    findings = json.loads(output)["targets"][target]["findings"]
    return [(finding["name"], finding["standing"]) for finding in findings]


def test_says_that_it_executes_and_passes_a_sound_model(write_model):
    write_model("return self.fc(x)")
    status, output, errors = verify("--target", "fx,to-static")
    assert status == 0
    assert "Executing model.py:Net" in errors and "Not run, as this is a torch model: to-static" in errors
    assert "fx          ok          ok          ok          ok          ok\n" in output


def test_findings_of_other_models_and_arguments(write_model):
    other = "class Other(nn.Module):\n    def forward(self, x):\n        return x / len(x)"
    init = "self.wide = width < 5\nself.act = lambda x: x"
    write_model("if self.wide:\n    assert x.size(1) > 1\nreturn F.dropout(x, 0.5, self.training)", init, other)
    status, output, _ = verify("--target", "fx,pickle", "--arg", "width=8", "--output-format", "json")
    assert status == 1
    assert standings(output, "fx") == [("traced-assert", "not reproduced"), ("training-flag-frozen", "confirmed")]
    assert standings(output, "pickle") == [("stored-lambda", "confirmed")]


def test_failure_that_was_not_predicted_points_at_the_line(write_model):
    write_model("exec('assert x.dim() == 2')\nreturn x")
    status, output, _ = verify("--target", "fx")
    assert status == 1
    assert "not predicted model.py:13\n    observed: TraceError" in output
    assert "13 | exec('assert x.dim() == 2')" in output


def test_fix_keeps_line_ends_and_proves_the_result(write_model):
    path = write_model(DROPOUT)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    status, output, _ = verify("--target", "fx", "--fix", "--unsafe-fixes")
    assert status == 0
    assert "fixed ML404 len-of-traced in model.py, Net.forward" in output
    assert "Net passes 1 of 1 target after the fixes" in output
    assert b"self.drop = nn.Dropout(0.5)\r\n" in path.read_bytes()


def test_diff_writes_nothing(write_model):
    path = write_model(DROPOUT)
    before = path.read_bytes()
    status, output, errors = verify("--target", "fx", "--diff", "--unsafe-fixes")
    assert (status, path.read_bytes()) == (1, before)
    assert output.startswith("--- model.py") and "+        return self.drop(self.fc(x))" in output
    assert "would fix ML404" in errors


def test_fix_that_adds_keys_is_dropped(write_model):
    path = write_model("return self.heads[0](x)", "self.heads = [nn.Linear(4, 4)]")
    before = path.read_bytes()
    status, output, _ = verify("--target", "fx", "--fix", "--unsafe-fixes")
    assert (status, path.read_bytes()) == (1, before)
    assert "dropped ML412 unregistered-layer in model.py, Net.__init__\n  the checkpoint gains heads.0.weight" in output


def test_model_that_raises_is_shown_at_its_line(write_model):
    write_model("return self.missing(x)")
    status, _, errors = verify()
    assert status == 2
    assert "fails on these inputs before any conversion" in errors
    assert "model.py:13: return self.missing(x)" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "ppq"], "verify cannot run ppq"),
        (["--target", "fz"], "Unknown target"),
        (["--python", "/nowhere/python"], "does not exist"),
        (["-i", "wide"], "'wide' is no input shape"),
        (["--diff", "--output-format", "json"], "cannot be combined"),
    ],
)
def test_bad_options_run_nothing(write_model, arguments, message):
    path = write_model("return x", after="open('ran', 'w')")
    status, _, errors = verify(*arguments)
    assert (status, path.with_name("ran").exists()) == (2, False)
    assert message in errors
