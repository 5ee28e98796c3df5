import textwrap

import pytest

from modellint.engine import Session
from modellint.settings import Settings

LAYERS = """
from torch import nn
{imports}

{decorator}
class Gate({base}):
    {attribute}
    def __init__(self, width=4):
        super().__init__()
        self.fc = nn.Linear(width, width)

    def forward(self, x):
        if x.sum() > 0:
            x = x * 2
        return self.fc(x)

{other}
class Sound({base}):
    def forward(self, x):
        return x

{after}
"""
EXPORT = "\ntorch.export.export(model, (torch.ones(2, 4),))\n"


def layers(imports="", decorator="", other="", base="nn.Module", attribute="", after=""):
    """A file with a layer that cannot be exported, and one that can."""
    return LAYERS.format(**locals())


class Folder:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text), "utf-8")

    def check(self, reported=None, cache=None, session=None):
        paths = sorted(map(str, self.root.rglob("*.py")))
        session = session or Session(Settings(), str(self.root), cache_dir=cache and str(cache))
        analysis = session.check([str(self.root / reported)] if reported else paths, paths)
        assert not analysis.failures
        return analysis

    def export(self, script, files):
        """The findings of exporting the `model` that `script` builds."""
        self.write({"layers.py": layers(), "main.py": "import torch\n" + textwrap.dedent(script) + EXPORT, **files})
        return exported(self.check())


def exported(analysis):
    return [finding for finding in analysis.findings if "export" in finding.targets and finding.severity != "info"]


def severities(findings):
    return [finding.severity for finding in findings]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return Folder(tmp_path / "project")
