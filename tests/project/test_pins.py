"""Where nothing is installed, versions come from what the project asks for."""

import pytest

from modellint.project import Project, find_environment


def torch_version(root):
    (root / "env/lib/python3.11/site-packages").mkdir(parents=True, exist_ok=True)
    return Project(str(root), find_environment(str(root / "env"), str(root))).version("torch")


@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("requirements.txt", "torchvision==0.9\nTorch[opt] == 2.1.0+cu118  # not 2.2\n", (2, 1, 0)),
        ("requirements.txt", "torch==2.1.0\r\n".encode("utf-16"), (2, 1, 0)),
        ("requirements.txt", "torch==2.1.0 --hash=sha256:12\n", (2, 1, 0)),
        ("requirements.txt", "torch>=1.7,!=1.12.0\n# torch==1.0\n", None),
        ("requirements.txt", "torch @ file:///wheels/1.zip\n", None),
        ("requirements.txt", "torch==1.13; python_version < '3.8'\ntorch==2.4.*\n", (2, 4)),
        ("requirements-gpu.txt", "torch>=2.0,<2.5.0\n", (2, 4)),
        ("requirements/base.in", "torch~=2.1.0\n", (2, 1)),
        ("constraints.txt", "torch<2\n", (1, 99)),
        ("pyproject.toml", '[project]\ndependencies = ["torch (<=2.3)"]', (2, 3)),
        ("pyproject.toml", '[project]\ndependencies = ["torch"]\noptional-dependencies.old = ["torch==1.8"]', None),
        ("pyproject.toml", '[dependency-groups]\ntrain = ["torch==2.2", {include-group = "x"}]', (2, 2)),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = {version = "^1.13", source = "cu117"}', (1, 99)),
        ("pyproject.toml", "[project]\ndependencies = 3", None),
        ("uv.lock", '[[package]]\r\nname = "torch"\r\nversion = "2.4.1+cpu"\r\n', (2, 4, 1)),
        ("Pipfile.lock", '{"default": {"torch": {"version": "==2.0.1"}}}', (2, 0, 1)),
        ("environment.yml", "dependencies:\n  - pytorch::pytorch=1.12.1=py3.9_cuda11.3_0\n", (1, 12, 1)),
    ],
)
def test_pins(tmp_path, name, text, version):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    assert torch_version(tmp_path) == version


def test_what_is_installed_comes_first_and_then_a_lock(tmp_path):
    (tmp_path / "requirements.txt").write_text("torch<2.5")
    assert torch_version(tmp_path) == (2, 4)
    (tmp_path / "poetry.lock").write_text('name = "torch"\nversion = "2.2.0"\n')
    assert torch_version(tmp_path) == (2, 2, 0)
    (tmp_path / "env/lib/python3.11/site-packages/torch-2.9.0.dist-info").mkdir()
    assert torch_version(tmp_path) == (2, 9, 0)
