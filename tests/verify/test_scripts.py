"""`verify script.py`: the model as the script's own call gets it, on the real torch."""

import json
import shutil
import sys

import pytest

from tests.cli.installed_package import SCRIPT, SITE, install
from tests.proofs.linter import modellint

FLAGGED = "return self.fc(x) * (2 if double else 1)"
CALLS = """
if __name__ == "__main__":
    model, x = Net(int(sys.argv[1])).eval(), torch.ones(2, 4)
    torch.fx.symbolic_trace(model, concrete_args={"double": True})
    torch.export.export(model, (x, False), dynamic_shapes=({0: torch.export.Dim.AUTO}, None))
    open("went-on", "w")
"""


def verify(*arguments):
    return modellint("verify", "--python", sys.executable, *arguments, cwd=".")


def test_a_call_is_tried_with_its_own_options(write_model):
    path = write_model(FLAGGED, after=f"import sys\n{CALLS}", parameters="x, double")
    status, output, errors = verify("model.py", "-a", "4", "-i", "2x4")
    assert status == 0, output + errors
    assert "fx          ok          ok          ok          -           ok\n" in output
    assert "Net, as model.py:20 converts it, passes 1 of 1 target" in output
    assert not path.with_name("went-on").exists()


def test_a_later_call_is_chosen_by_line_and_brings_its_example(write_model):
    script = CALLS.replace("    torch.fx", "    # torch.fx")
    write_model(f"{FLAGGED} / len(x)", after=f"import sys\n{script}", parameters="x, double")
    status, output, _ = verify("model.py:21", "-a", "4", "--output-format", "json")
    checks = json.loads(output)["targets"]["export"]["checks"]
    assert (status, checks["outputs"]["status"], checks["batch"]["status"]) == (1, "ok", "raises")


def test_a_file_with_no_call_is_not_run(write_model):
    path = write_model("return x", after='open("ran", "w")')
    status, _, errors = verify("model.py", "-i", "2x4")
    assert status == 2
    assert "names no model" in errors
    assert not path.with_name("ran").exists()


def test_configured_leaves_are_not_traced(write_model):
    gate = "class Gate(nn.Module):\n    def forward(self, x):\n        return x if x.sum() > 0 else -x"
    path = write_model("return self.gate(self.fc(x))", "self.gate = Gate()", gate)
    path.with_name("pyproject.toml").write_text('[tool.modellint]\nfx-leaves = ["Gate"]\n')
    assert verify("model.py:Net", "-i", "2x4", "--target", "fx")[0] == 0


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def write(name, text):
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    write("deploy.py", SCRIPT)
    install(write)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PYTHONPATH", str((tmp_path / "project" / SITE).resolve()))
    return tmp_path / "project"


def test_packages_on_the_path_are_not_the_users_to_fix(installed, monkeypatch):
    libraries = shutil.move(installed / SITE, installed.parent / "libraries")
    monkeypatch.setenv("PYTHONPATH", str(libraries))
    output = verify("deploy.py", "-i", "2x3x4", "--output-format", "json")[1]
    assert {one["filename"] for one in json.loads(output)["targets"]["fx"]["findings"]} == {
        str(installed / "deploy.py")
    }


def test_fix_writes_the_module_and_an_override_is_held_against_the_library(installed):
    status, output, errors = verify("deploy.py", "-i", "2x3x4", "--fix", "--unsafe-fixes")
    assert status == 0, output + errors
    adapter = installed / "encoder_fx.py"
    adapter.write_text(adapter.read_text().replace('* kwargs["gain"]', "* 3"))
    status, output, _ = verify("deploy.py", "-i", "2x3x4")
    assert status == 1
    assert "Compared with the model that the script adapted, the output is off by" in output
