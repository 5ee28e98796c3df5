"""A project that only builds a model of an installed package."""

import json

import pytest

from tests.cli.workspace import Workspace

SITE = "../env/lib/python3.11/site-packages"
BUILDER = """\
from torch import nn

BLOCKS = {}


def register_block(name, block):
    BLOCKS[name] = block


class Stack(nn.Module):
    def __init__(self, name, merge=lambda a, b: a + b):
        super().__init__()
        self.block = BLOCKS[name]()
        self.merge = merge

    def forward(self, x):
        return self.merge(x, self.block(x))
"""
ZOO = """\
from torch import nn
from builder import Stack, register_block


class Gate(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


register_block("gate", Gate)


def gated():
    return Stack("gate")
"""
OPTIONS = ("--python", "../env", "--target", "fx,pickle", "--output-format", "json")


@pytest.fixture
def user(project: Workspace) -> Workspace:
    project.write("../env/pyvenv.cfg", "")
    project.write(f"{SITE}/builder.py", BUILDER)
    project.write(f"{SITE}/zoo.py", ZOO)
    project.write("train.py", "from zoo import gated\n\nmodel = gated()\n")
    return project


def test_faults_sit_on_the_line_that_builds_it(user: Workspace) -> None:
    findings = json.loads(user.run("check", *OPTIONS).out)
    places = [(f["code"], f["location"]["row"], f["related"][0]["location"]["row"]) for f in findings]
    assert places == [("ML301", 3, 11), ("ML401", 3, 7)]


def test_report_has_a_row_for_it(user: Workspace) -> None:
    [model] = json.loads(user.run("report", *OPTIONS).out)
    assert (model["name"], model["kind"]) == ("Stack", "script")
    assert {target: verdict["blockers"] for target, verdict in model["verdicts"].items()} == {"fx": 1, "pickle": 1}


def test_a_script_module_inside_it_does_not_take_its_place(user: Workspace) -> None:
    child = "class Gate(jit.ScriptModule):\n    @jit.script_method\n"
    user.write(f"{SITE}/zoo.py", "from torch import jit\n" + ZOO.replace("class Gate(nn.Module):\n", child))
    models = json.loads(user.run("report", *OPTIONS).out)
    assert [model["name"] for model in models if "pickle" in model["verdicts"]] == ["Stack"]
