"""The contract of `modellint check`: flags, exit codes and standard input."""

import json
import subprocess
import sys

import pytest

from modellint import __version__
from tests.cli.workspace import BRANCHING, FIXED, MODEL, Workspace

TRACER = "import torch.fx\nfrom gate import Gate\n\ntorch.fx.symbolic_trace(Gate())\n"


def test_exit_codes(project: Workspace) -> None:
    project.write("good.py", FIXED)
    project.write("model.py", MODEL)
    assert project.run("check", "good.py").status == 0
    assert project.run("check").status == 1
    assert project.run("check", "--exit-zero").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.py"], "`missing.py` does not exist"),
        (["check", "--target", "onnx-fx"], "Unknown target `onnx-fx`"),
        (["check", "--target", "to_static"], "Did you mean `to-static`?"),
        (["check", "--select", "stored-lamda"], "Did you mean `stored-lambda`?"),
        (["check", "--python", "no/such/venv"], "does not exist"),
        (["check", "--jobs", "0"], "--jobs"),
        (["check", "--fixx"], "--fix"),
        (["check", "--fix", "--write-baseline"], "cannot be combined"),
        (["chekc"], "Did you mean `check`?"),
        (["model.py"], "Did you mean `modellint check model.py`?"),
    ],
)
def test_usage_errors_name_the_cause(project: Workspace, arguments: list[str], message: str) -> None:
    project.write("model.py", MODEL)
    result = project.run(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_run_with_nothing_to_look_at_says_so(project: Workspace) -> None:
    assert "No Python files" in project.run("check").err
    project.write("model.py", MODEL)
    assert "`Nett` matches no class in the project. Did you mean `Net`?" in project.run("check", "--model", "Nett").err


def test_evidence_comes_from_files_that_are_not_named(project: Workspace) -> None:
    project.write("gate.py", BRANCHING)
    assert project.flagged("gate.py") == []
    project.write("train.py", TRACER)
    result = project.run("check", "gate.py")
    assert "gate.py:6:" in result.out
    assert "Targets inferred from calls in the project: fx." in result.out
    assert "`targets" not in result.out
    assert "inferred" not in project.run("check", "--target", "fx").out


def test_statistics(project: Workspace) -> None:
    project.write("a.py", MODEL)
    project.write("b.py", MODEL)
    assert project.run("check", "--statistics", "-q").out == "2  ML301  stored-lambda (2 fixable)\n"
    [row] = json.loads(project.run("check", "--statistics", "--output-format", "json").out)
    assert (row["code"], row["count"], row["fixable"]) == ("ML301", 2, True)


def test_standard_input_stands_in_for_the_file(project: Workspace) -> None:
    project.write("gate.py", "")
    project.write("train.py", TRACER)
    [(name, row, _)] = project.flagged("--stdin-filename", "gate.py", stdin=BRANCHING.encode())
    assert (name, row) == ("gate.py", 6)
    assert project.flagged("-", stdin=MODEL.encode()) == [("-", 9, "stored-lambda")]
    [finding] = project.findings("--stdin-filename", "new.py", "-", stdin=b"x = '\xff'\n")
    assert finding["name"] == "undecodable-file"


def test_fixing_standard_input_prints_the_code_and_writes_nothing(project: Workspace) -> None:
    project.write("model.py", MODEL)
    arguments = ("check", "--fix", "--stdin-filename", "model.py")
    assert project.run(*arguments, stdin=MODEL.encode())[:2] == (0, FIXED.encode())
    assert project.run(*arguments, stdin=b"\xff")[:2] == (1, b"\xff")
    assert project.read("model.py") == MODEL


def test_version(project: Workspace) -> None:
    assert project.run("--version").out == f"modellint {__version__}\n"


def test_version_and_a_cached_run_import_nothing_heavy(project: Workspace) -> None:
    project.write("model.py", MODEL.replace("x: x", "x: x  # modellint: ignore[stored-lambda]"))
    project.write("other.py", MODEL)
    project.write("modellint.toml", 'select = ["ML3", "unused-suppression"]')
    first = project.run("check")
    for arguments in (["--version"], ["check"]):
        result = project.run(*arguments, PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
        assert "click" in imported
        assert not imported & {"libcst", "jedi", "rich", "modellint.lint", "modellint.interpreter"}
    assert result.out == first.out


def test_checking_runs_none_of_the_project(project: Workspace) -> None:
    marker = project.folder.parent / "marker"
    alarm = f"open({str(marker)!r}, 'w').close()\n"
    shadows = ("json", "click", "libcst", "jedi", "torch", "difflib", "tomllib", "sitecustomize", "conftest", "setup")
    for name in (*shadows, "pkg/__init__", ".venv/lib/python3.11/site-packages/vendored"):
        project.write(f"{name}.py", alarm)
    project.write("pkg/model.py", f"import vendored, unresolved\n{alarm}{MODEL}")
    project.write(".venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    project.write(".venv/lib/python3.11/site-packages/start.pth", "import os; " + alarm)
    project.write(".venv/bin/python", f"#!/bin/sh\ntouch '{marker}'\n").chmod(0o755)
    module = subprocess.run(
        [sys.executable, "-m", "modellint", "check", "-n", "--jobs", "2"],
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert module.returncode == 1, module.stderr
    assert "ML301" in module.stdout
    assert project.run("report").status == 0
    assert project.run("check", "--fix").status == 0
    assert not marker.exists()


def test_cache_flags(project: Workspace) -> None:
    project.write("model.py", MODEL)
    project.run("check", "--no-cache")
    project.run("check", "--cache-dir", "elsewhere")
    assert {path.name for path in project.folder.iterdir()} == {".git", "model.py", "elsewhere"}
    project.run("check")
    assert (project.folder / ".modellint_cache").is_dir()
