"""Severity, wording and the text of fixes."""

import textwrap

from tests.proofs.labels import ENTRY, parse

MODEL = """\
import threading
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, gated):
        super().__init__()
        self.fc = nn.Linear(4, 4)
{init}

    def forward(self, x):
        return self.fc(x)
"""


def program(init, script=""):
    text = MODEL.format(init=textwrap.indent(init, " " * 8)) + textwrap.dedent(script)
    return parse("program", {ENTRY: text})


def findings(linter, case, target=None):
    return linter.findings([case], target)[case]


def test_a_real_call_makes_an_error_for_both_targets(linter):
    case = program("self.guard = threading.Lock()", "torch.save(Net(True), 'net.pt')")
    [finding] = findings(linter, case)
    assert (finding["code"], finding["severity"], finding["targets"]) == ("ML307", "error", ["pickle", "deepcopy"])
    assert finding["message"].count("`Net.guard` holds a lock") == 1


def test_saving_the_state_dict_is_no_evidence(linter):
    case = program("self.guard = threading.Lock()", "torch.save(Net(True).state_dict(), 'net.pt')")
    assert [finding["severity"] for finding in findings(linter, case)] == ["warning"]


def test_a_pickler_that_saves_functions_by_value_accepts_a_lambda(linter):
    script = "import dill\ntorch.save(Net(True), 'net.pt', pickle_module=dill)"
    assert not findings(linter, program("self.act = lambda t: t", script), "pickle")
    assert findings(linter, program("self.all = self.parameters()", script), "pickle")


def test_only_a_spawned_process_pickles_its_arguments(linter):
    script = "import multiprocessing as mp\nmp.get_context({!r}).Process(target=id, args=(Net(True),)).start()"
    for method, severity in (("spawn", "error"), ("fork", "warning")):
        [finding] = findings(linter, program("self.act = lambda t: t", script.format(method)))
        assert finding["severity"] == severity


def test_each_branch_states_its_own_condition(linter):
    case = program("if gated:\n    self.act = lambda t: t * 2\nelse:\n    self.act = lambda t: t")
    endings = [finding["message"].partition(" Only if ")[2] for finding in findings(linter, case, "pickle")]
    assert endings == ["`gated` is true.", "`gated` is false."]


def test_a_shared_closure_is_silent_and_points_at_the_use(linter):
    case = program("def run(t):\n    return self.fc(t)\nself.act = run")
    [finding] = findings(linter, case, "deepcopy")
    assert finding["silent"]
    assert [related["location"]["row"] for related in finding["related"][:2]] == [12, 11]


def test_a_moved_function_keeps_its_comments_and_the_indentation_of_the_file(linter):
    body = 'def gate(t):\n    """Gate."""\n    if t.dim():\n        return self.fc(t)  # Why.\n    return t\n'
    case = parse("narrow", {ENTRY: program(body + "self.act = gate").files[ENTRY].replace("    ", "  ")})
    after = linter.fixed([case], "pickle", unsafe=False)[case].files[ENTRY]
    method = '  def _gate(self, t):\n    """Gate."""\n    if t.dim():\n      return self.fc(t)  # Why.\n    return t\n'
    assert f"    self.act = self._gate\n\n{method}" in after


def test_equal_lambdas_share_one_function(linter):
    case = program("self.steps = [lambda t: t + 1, lambda t: t * 2, lambda t: t + 1]")
    after = linter.fixed([case], "pickle", unsafe=False)[case].files[ENTRY]
    assert "self.steps = [_steps, _steps_2, _steps]" in after
