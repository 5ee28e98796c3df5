"""Install as a user would, outside the checkout and without a framework, and check a model."""

import json
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.cli.workspace import MODEL, ROOT, Workspace


def call(*command: object, cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A repository of what is packaged, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("analyzers", "server"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for path in (ROOT / "pyproject.toml", ROOT / "README.md", ROOT / ".gitignore", *ROOT.glob("LICEN*")):
        shutil.copy(path, folder)
    call("git", "init", "-q", cwd=folder)
    call("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    call("git", *identity, "commit", "-qm", "Snapshot", cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_install_and_check(project: Workspace, source: Path, tmp_path: Path, origin: str) -> None:
    requirement: object = f"git+{source.as_uri()}"
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    scripts = tmp_path / "env" / "bin"
    call(sys.executable, "-m", "pip", "--python", scripts / "python", "install", "-q", "--no-compile", requirement)
    [site] = (tmp_path / "env").glob("lib/*/site-packages")
    installed = {path.name for path in site.iterdir()}
    assert {"modellint", "modellint_server"} <= installed
    assert not installed & {"torch", "paddle", "numpy", "analyzers", "server", "tests"}
    assert (scripts / "modellint-server").exists()

    project.write("model.py", MODEL)
    command = [scripts / "modellint", "check", "--output-format", "json"]
    done = subprocess.run(command, cwd=project.folder, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert [finding["code"] for finding in json.loads(done.stdout)] == ["ML301"]
    assert "## Why" in call(scripts / "python", "-m", "modellint", "rule", "ML301", cwd=project.folder)


def test_the_pre_commit_hook_honours_excludes(project: Workspace) -> None:
    """pre-commit runs the hook's entry with the staged files as arguments."""
    manifest = (ROOT / ".pre-commit-hooks.yaml").read_text()
    [entry] = [line.partition("entry:")[2] for line in manifest.splitlines() if "entry:" in line]
    program, *arguments = shlex.split(entry)
    project.write("modellint.toml", 'extend-exclude = ["vendor"]')
    project.write("vendor/model.py", MODEL)
    project.write("model.py", MODEL)
    assert program == "modellint"
    assert project.run(*arguments, "vendor/model.py").status == 0
    assert project.run(*arguments, "vendor/model.py", "model.py").status == 1
