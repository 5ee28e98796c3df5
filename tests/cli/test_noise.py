"""A first run fails only for what the project can be seen to do, and one cause gives one finding."""

import json

import pytest

from tests.proofs.linter import modellint

MODEL = """\
import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
{init}

    def {method}(self, x):
        return self.act(x)
"""
BUILTIN = MODEL.format(init="        self.act = F.gelu", method="forward")
FACADE = MODEL.format(init="        self.act = nn.ReLU()", method="__call__")
CLOSURE = MODEL.format(init="        self.act = lambda x: self.fc(x)", method="forward")
TABLES = MODEL.format(
    init="""\
        self.act = nn.ReLU()
        self.flat = {
            "skip": lambda width: nn.Identity(),
            "dense": lambda width: nn.Linear(width, self.fc.in_features),
        }
        self.deep = [lambda width: nn.Conv1d(width, 2, 1)]""",
    method="forward",
)


@pytest.fixture
def check(tmp_path):
    def run(*flags, **files):
        for name, text in {"pyproject_toml": "", **files}.items() if files else ():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text, "utf-8")
        status, output, errors = modellint("check", "--jobs", "1", "--output-format", "json", *flags, cwd=tmp_path)
        assert status in (0, 1), errors
        return json.loads(output or "[]") if "--write-baseline" not in flags else []

    return run


def summary(findings):
    return [(finding["code"], finding["severity"], *finding["targets"]) for finding in findings]


def test_an_unused_toolchain_is_told_and_explained(check):
    [finding] = check(model_py=BUILTIN, notes_py="# import tinynn\n")
    assert (finding["code"], finding["severity"]) == ("ML101", "info")
    assert "TinyNN is Alibaba's toolkit" in finding["message"]


@pytest.mark.parametrize(
    "sign",
    [
        {"prune_py": "def main():\n    from tinynn.prune import OneShotChannelPruner\n"},
        {"requirements_txt": "torch\nTinyNeuralNetwork\n"},
        {"requirements_txt": "git+https://example.org/alibaba/TinyNeuralNetwork.git@main\n"},
        {"pyproject_toml": '[tool.modellint]\ntargets = ["tinynn"]\n'},
    ],
)
@pytest.mark.parametrize("paths", [(), ("model.py",)])
def test_any_sign_of_the_toolchain_makes_it_a_warning(check, sign, paths):
    assert summary(check(*paths, model_py=BUILTIN)) == [("ML101", "info", "tinynn")]
    assert summary(check(*paths, **sign)) == [("ML101", "warning", "tinynn")]


def test_call_logic_matters_once_something_traces_the_class(check):
    assert summary(check(model_py=FACADE)) == [("ML208", "info", "fx", "script")]
    assert summary(check("--target", "fx")) == [("ML208", "warning", "fx")]
    script = "import torch\nfrom model import Net\n\ntorch.fx.symbolic_trace(Net())\n"
    assert summary(check(ship_py=script)) == [("ML208", "error", "fx")]


def test_hushed_call_logic_still_counts_in_the_verdict(check, tmp_path):
    check(model_py=FACADE)
    _, output, _ = modellint("report", "--target", "fx", cwd=tmp_path)
    assert "1 blocker" in output


def test_one_lambda_is_one_finding(check):
    [finding] = check(model_py=CLOSURE)
    assert summary([finding]) == [("ML301", "warning", "pickle", "deepcopy")]
    assert "ML303: A deep copy silently keeps using the original's weights" in finding["message"]


@pytest.mark.parametrize(("code", "target", "other"), [("ML301", "pickle", "ML303"), ("ML303", "deepcopy", "ML301")])
def test_either_code_can_still_be_named(check, code, target, other):
    alone = [(code, "warning", target)]
    assert summary(check("--select", code, model_py=CLOSURE)) == alone
    assert summary(check("--target", target)) == alone
    assert summary(check(model_py=CLOSURE.replace("fc(x)", f"fc(x)  # modellint: ignore[{other}]"))) == alone
    assert check(model_py=CLOSURE.replace("fc(x)", f"fc(x)  # modellint: ignore[{code}, {other}]")) == []


@pytest.mark.parametrize("model", [CLOSURE, TABLES], ids=["closure", "tables"])
@pytest.mark.parametrize("flag", ["--write-baseline", "--add-ignore", "--fix"])
def test_accepting_or_fixing_a_finding_covers_its_whole_cause(check, model, flag):
    baseline = ["--baseline", "accepted.json"] * (flag == "--write-baseline")
    check(flag, *baseline, model_py=model)
    assert [finding for finding in check(*baseline) if finding["severity"] != "info"] == []


def test_tables_of_lambdas_are_one_finding_that_lists_each(check):
    [finding] = check(model_py=TABLES)
    assert summary([finding]) == [("ML301", "warning", "pickle")]
    assert {12, 13, 15} <= {place["location"]["row"] for place in (finding, *finding["related"])}
