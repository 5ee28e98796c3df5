"""Which fixes survive. The findings are made up, so that some fixes are wrong; the runs are real."""

import os
import sys
from pathlib import Path

from modellint.findings import Edit, Finding, Fix, Location, Position
from modellint.verify import session
from modellint.verify.request import Request, parse_entry, parse_input


class Replacer:
    """Stands in for the analysis: each of these texts is a finding, and its fix is the replacement."""

    def __init__(self, path, replacements):
        self.files = [str(path)]
        self._replacements = replacements
        self._texts = {}

    def text(self, path):
        return self._texts.get(path) or Path(path).read_text()

    def about(self, run, texts):
        self._texts = texts
        [path] = self.files
        findings = []
        for row, line in enumerate(self.text(path).splitlines(), 1):
            for old, new in self._replacements.items():
                if old in line:
                    start, end = Position(row, line.index(old) + 1), Position(row, line.index(old) + len(old) + 1)
                    fix = Fix("safe", "", (Edit(new, start, end),))
                    findings.append(
                        Finding("ML400", old, "warning", "", ("fx",), False, Location(path, start, end), fix=fix)
                    )
        return findings


def attempts(path, replacements, targets):
    request = Request(
        parse_entry("model.py:Net", os.getcwd()), sys.executable, inputs=(parse_input("2x4"),), targets=targets
    )
    result = session.verify(request, lambda run: Replacer(path, replacements), "safe", lambda step: None)
    return {attempt.finding.name: attempt.objection for attempt in result.attempts}, result


def test_harmful_fix_is_dropped_and_the_rest_kept(write_model):
    path = write_model("x = x.view(len(x), -1)\nreturn F.dropout(self.fc(x), 0.5, self.training)")
    before = path.read_text()
    objections, result = attempts(path, {"len(x)": "x.size(0)", "self.training": "False"}, ("fx",))
    assert objections["len(x)"] == ""
    assert objections["self.training"].startswith("in train mode, the output is off by")
    assert [[edit.content for edit in edits] for edits in result.changes[0].passes] == [["x.size(0)"]]
    assert result.run.targets["fx"][0].status == "ok"
    assert path.read_text() == before


def test_fix_may_not_change_keys(write_model):
    path = write_model("return self.heads[0](x)", "self.heads = [nn.Linear(4, 4)]")
    objections, result = attempts(path, {"= [nn.Linear(4, 4)]": "= nn.ModuleList([nn.Linear(4, 4)])"}, ("fx",))
    assert list(objections.values()) == ["the checkpoint gains heads.0.weight, heads.0.bias"]
    assert result.changes == []


def test_fix_may_not_break_another_target(write_model):
    path = write_model("return self.act(x)", "self.act = nn.ReLU()")
    objections, _ = attempts(path, {"nn.ReLU()": "lambda x: x.relu()"}, ("fx", "pickle"))
    assert objections["nn.ReLU()"].startswith("it breaks pickle: model.act")


def test_fix_that_reorders_initialisation_is_judged_on_the_same_weights(write_model):
    path = write_model("return self.out(self.fc(x))", "pass\nself.out = nn.Linear(4, 4)")
    objections, _ = attempts(path, {"pass": "torch.rand(1)"}, ("fx",))
    assert objections == {"pass": ""}
