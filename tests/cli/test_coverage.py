"""A run says what it did not follow, and `--fail-on-unknown` makes that fail it."""

import json

import pytest

from modellint.checker import Checker
from modellint.config import Options
from modellint.findings import Coverage
from tests.cli.workspace import FIXED, Workspace, notebook

HEAD = "import torch, absent, unused\nfrom torch import nn\n\n"


def model(body: str, parameters: str = "", forward: str = "self.body(x)") -> str:
    return (
        f"{HEAD}class Net(nn.Module):\n    def __init__(self{parameters}):\n        super().__init__()\n"
        f"        self.body = {body}\n\n    def forward(self, x):\n        return {forward}\n"
    )


def covered(project: Workspace, *paths: str, **options: tuple[str, ...]) -> Coverage:
    return Checker(Options(**options), cwd=str(project.folder), cache=False).check(paths or ["."]).coverage


@pytest.mark.parametrize(
    "code",
    [
        model("absent.build()"),
        model("absent.Auto.load('name').encoder.eval()"),
        model("nn.Sequential(nn.ReLU(), absent.Block())"),
        model("None", forward="absent.ops.attend(x)"),
        model("body", ", body") + "\ndef build():\n    return Net(absent.build())\n",
        HEAD + "class Net(absent.Base):\n    def forward(self, x):\n        return x\n",
        HEAD + "class Net(absent.Base):\n    def __init__(self):\n        self.head = nn.Linear(2, 2)\n",
    ],
)
def test_a_gap_is_traced_to_the_import_that_causes_it(project: Workspace, code: str) -> None:
    project.write("net.py", code)
    coverage = covered(project, targets=("export",))
    assert (coverage.followed, coverage.unfollowed) == ((), ("Net",))
    assert [(gap.message, gap.models) for gap in coverage.gaps] == [("The import `absent` did not resolve.", ("Net",))]


def test_an_import_that_no_model_needs_is_no_gap(project: Workspace) -> None:
    project.write("net.py", model("nn.ReLU()") + "\nclass Log(absent.Handler): ...\n\nabsent.start(Net())\n")
    assert covered(project, targets=("export", "pickle")) == Coverage(("Net",))


def test_a_model_that_is_never_given_its_parts(project: Workspace) -> None:
    project.write("net.py", "from starred import *\n" + model("body", ", body"))
    [gap] = covered(project, targets=("fx",)).gaps
    assert (gap.message, gap.location.start.row, gap.targets) == (
        "Could not follow the call of `self.body`.",
        11,
        ("fx",),
    )
    assert "builds the model with real ones" in gap.advice
    project.write("use.py", "from net import Net, nn\n\nnet = Net(nn.ReLU())\n")
    assert covered(project, "net.py", targets=("fx",)) == Coverage(("Net",))


def test_a_constructor_that_stops_is_the_one_cause(project: Workspace) -> None:
    code = model("fail()", forward="self.head(self.body(x))")
    project.write("net.py", code + "\ndef fail():\n    raise ValueError\n")
    [gap] = covered(project, targets=("export",)).gaps
    assert gap.location.start.row == 13


def test_a_call_whose_model_is_not_found(project: Workspace) -> None:
    project.write("net.py", FIXED)
    project.write("a.py", HEAD + "torch.jit.script(torch.load('net.pt'))\n")
    project.write("b.py", HEAD + "def main():\n    net = absent.build().eval()\n    torch.jit.script(net)\n")
    project.write("c.py", HEAD + "def convert(net):\n    torch.jit.script(net)\n")
    assert [(gap.kind, gap.location.filename[-4:]) for gap in covered(project).gaps] == [
        ("import", "b.py"),
        ("call", "a.py"),
        ("call", "c.py"),
    ]
    assert covered(project, "c.py", "net.py", targets=("script",)).gaps == ()
    assert covered(project, models=("Net",)) == Coverage(("Net",))


def test_a_model_name_must_match(project: Workspace) -> None:
    project.write("pkg/__init__.py", "")
    project.write("pkg/net.py", FIXED + "\n# class Nte\ndef build():\n    return Net()\n")
    project.write("tools.py", "")
    for glob in ("Nte", "pgk.net.Net", "build"):
        assert [gap.kind for gap in covered(project, models=(glob, "Net")).gaps] == ["name"]
    assert covered(project, models=("pkg.*",)) == Coverage(("Net",))
    assert covered(project, "tools.py", models=("Net",)).gaps == ()


def test_a_folder_without_a_model_and_a_file_that_is_not_written_yet(project: Workspace) -> None:
    project.write("tools.py", "")
    assert [gap.kind for gap in covered(project).gaps] == ["empty"]
    assert covered(project, "tools.py") == Coverage()
    project.write("n.ipynb", notebook("%%writefile net.py\n" + FIXED))
    assert ["`net.py`" in gap.message for gap in covered(project).gaps] == [True]
    project.write("net.py", FIXED)
    assert covered(project) == Coverage(("Net",))


def test_the_gate(project: Workspace) -> None:
    project.write("plain.py", FIXED)
    project.write("blind.py", model("absent.build()"))
    cold = project.run("check", "--target", "pickle")
    assert cold.status == 0
    assert "Followed 1 model fully, and 1 not." in cold.out
    assert "blind.py:7:21: The import `absent` did not resolve. (Net)" in cold.out
    assert project.run("check", "--target", "pickle") == cold
    assert "`absent` did not resolve" in project.run("report").err
    assert project.run("check", "--fail-on-unknown", "plain.py").status == 0
    assert project.run("check", "--fail-on-unknown", "--model", "Nte", "plain.py").status == 1
    project.write("modellint.toml", "fail-on-unknown = true")
    result = project.run("check", "--output-format", "json")
    assert (result.status, json.loads(result.out)) == (1, [])
    assert "`absent` did not resolve" in result.err
    assert project.run("check", "--no-fail-on-unknown").status == 0
