import textwrap

import pytest

from modellint.checker import Checker

HEAD = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


@pytest.fixture
def analyse(tmp_path):
    """The analysis of one program, with its shapes."""

    def run(program, **options):
        (tmp_path / "main.py").write_text(HEAD + textwrap.dedent(program), "utf-8")
        checker = Checker(cwd=str(tmp_path), isolated=True, cache=False, **({"shapes": True} | options))
        analysis = checker.check(["main.py"])
        assert not analysis.failures
        return analysis

    return run
