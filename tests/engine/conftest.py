import textwrap

import pytest

from modellint.engine import Session
from modellint.settings import Settings
from tests.engine.workspace import Workspace

HEADER = "import copy, pickle, torch; from torch import nn; import torch.nn.functional as F\n"


@pytest.fixture
def analyse(tmp_path):
    """Check a project. Each file gets the usual imports on its first line, which is otherwise empty."""

    def run(main, reported=None, others=None, **settings):
        files = {"main.py": main, **(others or {})}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(HEADER + textwrap.dedent(text).lstrip("\n"))
        paths = [str(tmp_path / name) for name in files]
        chosen = [str(tmp_path / name) for name in reported] if reported else paths
        analysis = Session(Settings(**settings), str(tmp_path)).check(chosen, paths)
        assert not analysis.failures
        return analysis

    return run


@pytest.fixture
def found(analyse):
    """The (severity, rule name) of each finding."""
    return lambda *args, **kwargs: [(f.severity, f.name) for f in analyse(*args, **kwargs).findings]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return Workspace(tmp_path)
