"""`modellint report`."""

import json
import re

import pytest

from modellint.checker import describe, verdict_text
from modellint.findings import Verdict
from tests.cli.workspace import BRANCHING, MODEL, Workspace, notebook

PARENT = """\
from torch import nn
from gate import Gate
from not_installed import mystery


class Parent(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = Gate()

    def forward(self, x):
        return self.gate(x)


class Opaque(nn.Module):
    def forward(self, x):
        return mystery(x)
"""


@pytest.fixture
def zoo(project: Workspace) -> Workspace:
    project.write("gate.py", BRANCHING)
    project.write("model.py", MODEL)
    project.write("parent.py", PARENT)
    return project


def verdicts(project: Workspace, *arguments: str) -> dict[str, dict[str, dict]]:
    result = project.run("report", "--output-format", "json", *arguments)
    assert result.status == 0, result.err
    return {model["name"]: model["verdicts"] for model in json.loads(result.out)}


def test_json(zoo: Workspace) -> None:
    models = verdicts(zoo)
    assert list(models) == ["Net", "Parent", "Opaque"]
    assert models["Net"]["fx"]["status"] == models["Parent"]["pickle"]["status"] == "clear"
    assert (models["Net"]["pickle"]["blockers"], models["Net"]["pickle"]["fixable"]) == (1, 1)
    assert models["Parent"]["fx"]["text"] == "1 blocker"
    assert models["Opaque"]["fx"]["status"] == "unknown"
    assert "mystery" in models["Opaque"]["fx"]["unknown"][0]


def test_children_only_when_asked_for(zoo: Workspace) -> None:
    assert "Gate" in verdicts(zoo, "--all")
    named = verdicts(zoo, "--model", "Gate", "--target", "fx")
    assert {name: list(targets) for name, targets in named.items()} == {"Gate": ["fx"]}


def test_text(zoo: Workspace) -> None:
    out = zoo.run("report", "--target", "fx,pickle").out
    rows = [re.split(r"  +", line) for line in out.splitlines()]
    assert rows[:2] == [
        ["model", "defined at", "fx", "pickle"],
        ["Net", "model.py:5", "clear", "1 blocker (1 fixable)"],
    ]
    assert "Parent: fx needs 1 change" in out
    assert "`modellint verify FILE:MODEL`" in out
    assert re.search(r"Opaque: .*mystery", out)
    assert "`--all` adds 1 module" in out


def test_routes_are_ways_to_deploy_and_deprecated_ones_come_last(zoo: Workspace) -> None:
    routes = zoo.run("report").out.partition("Cheapest route first\n")[2].partition("\n\n")[0]
    assert re.search(r"Parent: .*fx needs 1 change.*; deprecated by torch: script needs no change", routes)
    assert "pickle" not in routes and "deepcopy" not in routes


def rows_of(project: Workspace) -> list[str]:
    table = project.run("report", "--target", "pickle").out.partition("\n\n")[0]
    return [re.split(r"  +", line)[0] for line in table.splitlines()[1:]]


def test_a_class_and_its_factory_share_a_row(project: Workspace) -> None:
    project.write("model.py", MODEL + "\n\ndef build():\n    return Net()\n")
    assert rows_of(project) == ["Net (build)"]
    assert list(verdicts(project)) == ["Net", "build"]
    project.write("model.py", project.read("model.py") + "\n\ndef frozen():\n    return Net().eval()\n")
    assert rows_of(project) == ["build", "frozen"]


def test_namesakes_are_told_apart(project: Workspace) -> None:
    project.write("zoo/audio/net.py", MODEL)
    project.write("zoo/alt.py", MODEL)
    assert rows_of(project) == ["alt.Net", "audio.net.Net"]


@pytest.mark.parametrize(
    ("columns", "expected"), [(40, r"pickle +1 blocker \(1 fixable\)"), (90, r"model.py:5 +.*1 fixable")]
)
def test_the_layout_suits_the_terminal(zoo: Workspace, columns: int, expected: str) -> None:
    screen = zoo.on_terminal("report", COLUMNS=str(columns), NO_COLOR="1").rpartition("\x1b[2K")[2]
    table = screen.split("\r\n\r\n")[0]
    assert re.search(expected, table)
    assert max(map(len, table.splitlines())) <= columns


def test_a_model_in_a_notebook(project: Workspace) -> None:
    project.write("n.ipynb", notebook(*PARENT.split("\n\n\n")))
    out = project.run("report", "--target", "fx").out
    assert re.search(r"Opaque +n.ipynb:cell 3:1 +unknown", out)
    assert re.search(r"Opaque: .*n.ipynb:cell 3:3", out)


def test_markdown_keeps_names_as_text(project: Workspace) -> None:
    project.write("a|<b>[c](d)`.py", MODEL)
    lines = project.run("report", "--target", "pickle", "--output-format", "markdown").out.splitlines()
    assert lines[:3] == [
        "| Model | Defined at | pickle |",
        "| --- | --- | --- |",
        r"| `Net` | a\|&lt;b&gt;\[c\](d)\`.py:5 | 1 blocker (1 fixable) |",
    ]


def test_a_file_that_cannot_be_read_is_not_passed_over(project: Workspace) -> None:
    project.write("model.py", b"\xff")
    result = project.run("report")
    assert "No models were found" in result.out
    assert "model.py:1:1: error ML9" in result.err


@pytest.mark.parametrize(
    ("verdict", "text"),
    [
        (Verdict("fx"), "clear"),
        (Verdict("fx", unknown=("a call",)), "unknown"),
        (Verdict("fx", 1, unknown=("a call",)), "1 blocker"),
        (Verdict("fx", 0, 2), "2 silent"),
        (Verdict("fx", 2, 1, 3), "2 blockers, 1 silent"),
    ],
)
def test_wording(verdict: Verdict, text: str) -> None:
    assert (verdict_text(verdict), describe(verdict)) == (text, f"fx: {text}")
