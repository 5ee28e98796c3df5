"""A small project with an installed package, for tests of what a session reuses."""

from pathlib import Path

from modellint.engine import Session
from modellint.findings import Analysis
from modellint.settings import Settings

BASE = """\
from torch import nn


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        self.skip = {}
"""
MODEL = """\
from base import Base
from library import make


class Net(Base):
    def __init__(self):
        super().__init__()
        self.act = make()

    def forward(self, x):
        if x.sum() > 0:
            return self.act(x)
        return self.skip(x)
"""
SCRIPT = """\
import torch
from model import Net

model = Net()
{}
"""
LIBRARY = """\
from torch import nn


def make():
    return {}
"""
OTHER = """\
from torch import nn


class Other(nn.Module):
    def forward(self, x):
        return x
"""
LAMBDA = "lambda x: x"
TRACE = "torch.fx.symbolic_trace(model)"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "project"
        self.site = folder / "env/lib/python3.11/site-packages"
        self.cache = folder / "cache"
        self.settings = Settings(python=str(folder / "env"))
        self.redone = 0
        """How many files the last check had to work on."""
        self.write("base.py", BASE.format("nn.Identity()"))
        self.write("model.py", MODEL)
        self.write("train.py", SCRIPT.format(""))
        self.write("other.py", OTHER)
        self.write(self.site / "library/__init__.py", LIBRARY.format("nn.ReLU()"))

    def path(self, name: str | Path) -> str:
        return str(self.root / name)

    def write(self, name: str | Path, content: str | bytes) -> None:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def files(self) -> list[str]:
        return sorted(map(str, self.root.rglob("*.py")))

    def session(self, *, cache: bool = False, jobs: int = 1) -> Session:
        return Session(self.settings, str(self.root), cache_dir=str(self.cache) if cache else None, jobs=jobs)

    def check(self, session: Session, *reported: str) -> Analysis:
        steps: list[int] = []
        files = self.files()
        paths = [self.path(name) for name in reported] or files
        analysis = session.check(paths, files, progress=lambda done, _: steps.append(done))
        self.redone = len(steps)
        return analysis

    def cold(self, *reported: str) -> Analysis:
        return self.check(self.session(), *reported)

    def cached(self, *reported: str) -> Analysis:
        return self.check(self.session(cache=True), *reported)


def places(analysis: Analysis) -> list[tuple[str, str, int]]:
    """The family, file name and row of each finding that would fail a run."""
    assert not analysis.failures
    return [
        (found.code[:3], Path(found.location.filename).name, found.location.start.row)
        for found in analysis.findings
        if found.severity != "info"
    ]
