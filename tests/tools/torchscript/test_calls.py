"""Real calls of `torch.jit.script` switch the TorchScript rules on, and open settings become conditions."""

from textwrap import dedent

import pytest

from tests.proofs.labels import ENTRY, parse
from tests.proofs.linter import Linter, listing

HEAD = "import numpy as np\nimport torch\nfrom torch import nn\n"
NET = """
    class Net(nn.Module):
        def forward(self, x):
            return x * np.sqrt(2)

        def other(self, x):
            return x
    """


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    linter = Linter(tmp_path_factory.mktemp("calls"))

    def run(*parts, target=None):
        case = parse("program", {ENTRY: HEAD + "".join(map(dedent, parts))})
        return linter.findings([case], target)[case]

    return run


def summary(findings):
    return [(finding["code"], finding["severity"]) for finding in findings]


def test_model_that_is_never_scripted_is_quiet(check):
    assert not check(NET, "model = Net()\n")


def test_scripted_model_is_an_error(check):
    assert summary(check(NET, "torch.jit.script(Net().eval())\n")) == [("ML607", "error")]


@pytest.mark.parametrize("program", ["@torch.jit.script\n{}", "{}torch.jit.script(scale)\n"], ids=["decorator", "call"])
def test_scripted_function(check, program):
    assert summary(check(program.format("def scale(x, k=2):\n    return x * k\n"))) == [("ML603", "error")]


def test_method_that_was_not_compiled_is_missing(check):
    fine = NET.replace("np.sqrt(2)", "2")
    findings = check(fine, "torch.jit.script(Net()).other(torch.ones(2))\n")
    assert [finding["targets"] for finding in findings] == [["script"]], listing(findings)


def test_open_setting_is_a_condition(check):
    model = """
        class Net(nn.Module):
            def __init__(self, config):
                super().__init__()
                self.gated = config.gated
                if config.gated:
                    self.gate = nn.Linear(4, 4)

            def forward(self, x):
                return x * self.gate(x) if self.gated else x
        """
    [finding] = check(model, target="script")
    assert finding["message"].endswith("Only if `config.gated` is false.")


def test_open_optional_child_is_quiet(check):
    model = """
        class Net(nn.Module):
            def __init__(self, config):
                super().__init__()
                self.gate = nn.Linear(4, 4) if config.gated else None

            def forward(self, x):
                if self.gate is not None:
                    return x, self.gate(x)
                return x
        """
    assert not check(model, target="script")


def test_joined_parameter_needs_an_annotation(check):
    model = """
        class Net(nn.Module):
            def forward(self, parts):
                return torch.cat(parts, 1)
        """
    [finding] = check(model, target="script")
    assert finding["fix"]["edits"][0]["content"] == "parts: list[torch.Tensor]"
