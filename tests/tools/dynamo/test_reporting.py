"""How graph breaks are worded, counted, selected and suppressed."""

import json
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.proofs.linter import modellint

MODEL = """\
from torch import nn


class Net(nn.Module):
    def forward(self, x):
        print("start")
        for _ in range(2):
            x = x * x.sum().tolist()
        return x[x > 0]
"""
SCRIPT = "import torch\nfrom net import Net\n\ntorch.compile(Net())(torch.ones(2, 4))\n"
TRAINER = """\
from net import Net
from transformers import Trainer, TrainingArguments

Trainer(model=Net(), args=TrainingArguments("out", torch_compile={})).train()
"""


@pytest.fixture
def run(tmp_path):
    def run(command, *options, model=MODEL, script=SCRIPT, installed=False):
        venv.create(tmp_path / "env", symlinks=True)
        site = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "env")}))
        (folder := tmp_path / "project").mkdir(exist_ok=True)
        ((site if installed else folder) / "net.py").write_text(model)
        (folder / "main.py").write_text(script)
        flags = ("--isolated", "--no-cache", "--jobs", "1", "--python", tmp_path / "env", "--output-format", "json")
        return json.loads(modellint(command, *flags, *options, cwd=folder)[1])

    return run


def brief(findings):
    return [(one["code"], one["severity"], one["location"]["row"]) for one in findings]


def test_break_in_a_loop_costs_the_function_and_hides_the_next(run):
    first, second, _ = found = run("check")
    assert brief(found) == [("MLD05", "warning", 6), ("MLD06", "warning", 8), ("MLD04", "info", 9)]
    assert "between two smaller graphs" in first["message"]
    assert "inside a loop, so the rest of `Net.forward` runs uncompiled" in second["message"]


def test_fullgraph_keeps_the_released_codes(run):
    found = run("check", script=SCRIPT.replace("Net())", "Net(), fullgraph=True)"))
    assert brief(found) == [("ML417", "error", 6), ("ML423", "error", 8)]


def test_each_site_in_a_package_has_a_finding(run):
    found = run("check", installed=True, model=MODEL.replace('print("start")', "print(1)\n        print(2)"))
    assert [one["related"][0]["location"]["row"] for one in found if one["code"] == "MLD05"] == [6, 7]


def test_verdict_counts_breaks_and_stays_clear(run):
    (model,) = run("report", "--target", "compile")
    verdict = model["verdicts"]["compile"]
    assert (verdict["status"], verdict["breaks"], verdict["text"]) == ("clear", 2, "2 breaks")


def test_model_that_nothing_compiles_is_judged_both_ways(run):
    model = "from torch import nn\n\n\nclass Net(nn.Module):\n    def forward(self, x):\n        return x[x > 0]\n"
    assert brief(run("check", "--target", "compile", model=model, script="")) == [("MLD04", "info", 6)]


def test_codes_with_a_letter_select_and_suppress(run):
    assert brief(run("check", "--select", "MLD", "--ignore", "mld04,MLD06")) == [("MLD05", "warning", 6)]
    model = MODEL.replace('"start")', '"start")  # modellint: ignore[MLD05]')
    assert [one["code"] for one in run("check", model=model)] == ["MLD06", "MLD04"]


def test_switches_are_not_offered_where_python_needs_the_value(run):
    body = "k = (x > 0).sum().item()\n        return x if k > 1 else -x"
    (found,) = run("check", model=MODEL[: MODEL.index("print")] + body + "\n")
    assert (found["code"], found["fix"]) == ("MLD03", None)


@pytest.mark.parametrize("is_on", [True, False])
def test_trainer_compiles_only_when_asked(run, is_on):
    assert ("MLD05" in [one["code"] for one in run("check", script=TRAINER.format(is_on))]) == is_on


@pytest.mark.parametrize(("decorator", "code"), [("compile", "MLD05"), ("compile(fullgraph=True)", "ML417")])
def test_decorated_function_that_nothing_calls(run, decorator, code):
    script = f"import torch\n\n\n@torch.{decorator}\ndef step(x):\n    print(x)\n    return x\n"
    assert [one["code"] for one in run("check", script=script)] == [code]
