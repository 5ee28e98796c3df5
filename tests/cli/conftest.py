from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.cli.workspace")

from tests.cli.workspace import Workspace  # noqa: E402


@pytest.fixture
def project(tmp_path: Path, tmp_path_factory: pytest.TempPathFactory) -> Workspace:
    folder = tmp_path.resolve() / "project"
    (folder / ".git").mkdir(parents=True)
    return Workspace(folder, tmp_path_factory.getbasetemp() / "bytecode")
