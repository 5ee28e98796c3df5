"""`modellint.check`, `report` and `shapes`."""

import dataclasses
import json
import subprocess
import sys

import pytest

import modellint
from tests.cli.workspace import BRANCHING, MODEL, notebook


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(MODEL + "\n\nout = Net()(torch.ones(2, 4))\n")
    (tmp_path / "gate.py").write_text(BRANCHING)


def test_check(tmp_path):
    (found,) = modellint.check()
    assert (found.code, found.fix, found.place.row, found.place.column) == ("ML301", "safe", 9, 21)
    assert str(found).startswith(f"{tmp_path.resolve() / 'model.py'}:9:21: warning ML301 stored-lambda ")
    assert json.dumps(dataclasses.asdict(found))
    assert [one.name for one in modellint.check(tmp_path / "gate.py", targets="fx")] == ["traced-branch"]


def test_a_notebook_has_cells(tmp_path):
    (tmp_path / "try.ipynb").write_text(notebook("# Title", MODEL))
    assert [(one.place.cell, one.place.row) for one in modellint.check("try.ipynb")] == [(2, 9)]


def test_configuration(tmp_path):
    (tmp_path / "modellint.toml").write_text('ignore = ["ML301"]\n')
    assert modellint.check() == []
    assert len(modellint.check(config=False)) == 1


def test_gaps_are_findings_where_they_fail_a_run(tmp_path):
    (tmp_path / "gate.py").write_text("from nowhere import mystery\n" + BRANCHING.replace("x.sum() > 0", "mystery(x)"))
    (tmp_path / "modellint.toml").write_text("fail-on-unknown = true\n")
    assert [one.code for one in modellint.check("gate.py", targets=["fx"])] == ["unknown"]


def test_report():
    models = {model.name: model.verdicts for model in modellint.report(targets=["fx", "pickle"])}
    assert (models["Gate"]["fx"].status, models["Gate"]["pickle"].status) == ("blocked", "clear")
    assert models["Net"]["pickle"].fixable == 1


def test_shapes():
    assert [(one.name, one.shape, one.dtype) for one in modellint.shapes("model.py")] == [("out", (2, 4), "float32")]


def test_bad_input(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        modellint.check("absent.py")
    with pytest.raises(ValueError, match="Did you mean `export`"):
        modellint.check(targets="exprot")
    with pytest.raises(ValueError, match="Nett"):
        modellint.report(models="Nett")
    (tmp_path / "gate.py").write_bytes(b"\xff")
    with pytest.raises(ValueError, match=r"gate\.py"):
        modellint.report()


def test_what_is_imported():
    program = """
import sys, modellint
assert [name for name in sys.modules if name.startswith("modellint.")] == []
import modellint.shapes.table
from modellint import shapes
assert shapes() and modellint.shapes() and modellint.check() and modellint.report()
assert not {"torch", "paddle", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
