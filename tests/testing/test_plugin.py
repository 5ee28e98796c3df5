"""`pytest --modellint`."""

import subprocess
import sys

import pytest

from tests.cli.workspace import MODEL

DECLARED = """\
[[deployments]]
name = "{}"
model = "model.py:Net"
inputs = [{{ shape = [2, 4] }}]
targets = ["{}"]
"""
OWN_TEST = """\
import sys

def test_little_is_loaded():
    assert {name for name in sys.modules if name.startswith("modellint")} == {"modellint", "modellint.pytest_plugin"}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "test_own.py").write_text(OWN_TEST)
    (tmp_path / "modellint.toml").write_text(DECLARED.format("graph", "fx") + DECLARED.format("saved", "pickle"))

    def run(*flags):
        command = [sys.executable, "-m", "pytest", "-p", "modellint.pytest_plugin", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def test_each_deployment_is_a_test(run):
    output = run("--modellint", "-m", "modellint", "--strict-markers", "-v")
    assert "modellint.toml::graph PASSED" in output and "modellint.toml::saved FAILED" in output, output
    assert "model.py:9:21: ML301 stored-lambda" in output
    assert "1 failed, 1 passed, 1 deselected" in output


def test_without_the_option_nothing_happens(run):
    assert " 1 passed in " in run()


def test_no_deployment_is_an_error(run, tmp_path):
    (tmp_path / "modellint.toml").write_text("")
    assert "declares no deployment" in run("--modellint")
