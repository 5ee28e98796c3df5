"""What `pytest --modellint` adds: one test for each declared deployment."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from modellint.config import ConfigError, Options, Resolver
from modellint.settings import Deployment


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "modellint: a declared deployment, run through its real tools")


@pytest.hookimpl(tryfirst=True)  # Before `-k` and `-m` choose.
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    root = str(config.rootpath)
    try:
        declared = Resolver(Options(), root).config(root).settings.deployments
    except ConfigError as error:
        raise pytest.UsageError(f"modellint: {error}") from None
    if not declared:
        raise pytest.UsageError(f"modellint: {root} declares no deployment. `modellint init` writes a first list.")
    items += session.genitems(Declarations.from_parent(session, path=Path(declared[0].file), declared=declared))


class Declarations(pytest.File):
    def __init__(self, *, declared: tuple[Deployment, ...], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._declared = declared

    def collect(self) -> Iterator[pytest.Item]:
        return (Shipped.from_parent(self, name=one.name, deployment=one) for one in self._declared)


class Shipped(pytest.Item):
    """It runs in a process of its own, so that a crash or a hang of the tool fails only this test."""

    def __init__(self, *, deployment: Deployment, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._deployment = deployment
        self.add_marker("modellint")

    def runtest(self) -> None:
        command = [sys.executable, "-P", "-m", "modellint", "verify", f"--deployment={self.name}"]
        if not Resolver(Options(), str(self.path.parent)).config(str(self.path.parent)).settings.python:
            command += ["--python", sys.executable]
        done = subprocess.run(command, cwd=self.path.parent, capture_output=True, text=True, errors="replace")
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._deployment.line()[0] - 1, f"deployment {self.name}"
