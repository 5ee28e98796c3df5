import textwrap

import pytest

HEADER = """\
import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.fc = nn.Linear(width, width)
"""


@pytest.fixture
def write_model(tmp_path, monkeypatch):
    """Writes model.py from the rest of `__init__` and the body of `forward`, and makes its folder the current one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def write(forward, init="", after="", parameters="x"):
        init, forward = (textwrap.indent(textwrap.dedent(part).strip("\n"), " " * 8) for part in (init, forward))
        text = f"{HEADER}{init}\n\n    def forward(self, {parameters}):\n{forward}\n\n\n{textwrap.dedent(after)}"
        path = tmp_path / "model.py"
        path.write_text(text.rstrip() + "\n")
        return path

    return write
