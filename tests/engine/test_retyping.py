"""In a file of many models, a keystroke's first answer evaluates one of them."""

import pytest

from modellint.engine import evaluate, retyping
from tests.engine.workspace import MODEL, places

ZOO = """\
from torch import nn
class Block(nn.Module):
    def __init__(self, gated):
        super().__init__()
        self.gated = gated
    def forward(self, x):
        y = x
        if self.gated and x.sum() > 0:
            return x
        return y
def plain():
    return nn.Sequential(Block(gated=False))
def gated():
    return nn.Sequential(Block(gated=True))
def unread():
    return nn.Sequential(Block(gated=False), missing.Layer())
import missing
"""


@pytest.fixture
def zoo(workspace, monkeypatch):
    monkeypatch.setattr(retyping, "_PROMPT_STEPS", 0)
    workspace.settings = workspace.settings._replace(targets=("fx",))
    workspace.write("zoo.py", ZOO)
    live, path, entries = workspace.session(), workspace.path("zoo.py"), []
    entry = evaluate._FileJob._entry
    monkeypatch.setattr(evaluate._FileJob, "_entry", lambda *args: entries.append(args[2].name) or entry(*args))

    def type_(text, provisional=True):
        entries.clear()
        live.set_text(path, text)
        return live.check([path], [path], provisional=provisional)

    assert places(type_(ZOO)) == [("ML4", "zoo.py", 8)]
    return live, type_, entries


def test_one_model_is_evaluated_and_the_findings_of_the_others_move(zoo):
    live, type_, entries = zoo
    edited = ZOO.replace("y = x\n", "y = x\n        n = int(x)\n")
    first = type_(edited)
    assert live.is_provisional and entries == ["plain"]
    assert places(first) == [("ML4", "zoo.py", 8), ("ML4", "zoo.py", 9)]
    exact = type_(edited, provisional=False)
    assert not live.is_provisional and len(entries) == 3
    assert places(exact) == places(first)
    assert first.coverage.gaps and first.coverage == exact.coverage


def test_edits_add_up_until_the_exact_answer(zoo):
    _, type_, _ = zoo
    for count in (1, 2, 3):
        assert places(type_(ZOO.replace("y = x\n", "y = x\n" + "        pass\n" * count))) == [
            ("ML4", "zoo.py", 8 + count)
        ]


def test_a_mended_line_loses_its_finding_at_once(zoo):
    _, type_, _ = zoo
    assert places(type_(ZOO.replace(" and x.sum() > 0", ""))) == []


@pytest.mark.parametrize("edited", [ZOO + "LIMIT = 1\n", ZOO.replace("Block", "Unit"), ZOO + "def new(): pass\n"])
def test_an_edit_outside_one_known_definition_is_answered_in_full(zoo, edited):
    live, type_, entries = zoo
    assert places(type_(edited)) == [("ML4", "zoo.py", 8)]
    assert not live.is_provisional and len(entries) == 3


def test_idle_time_reads_what_a_cached_file_needs_once(workspace, monkeypatch):
    workspace.cached("model.py")
    evaluated, original = [], evaluate.Evaluator.evaluate
    monkeypatch.setattr(evaluate.Evaluator, "evaluate", lambda *args: evaluated.append(args[1]) or original(*args))
    live, path = workspace.session(cache=True), workspace.path("model.py")
    live.set_text(path, MODEL)
    live.check([path], workspace.files(), provisional=True)
    assert evaluated == []
    for _ in range(2):
        live.warm_up([path], lambda: False)
    assert evaluated == [path]
