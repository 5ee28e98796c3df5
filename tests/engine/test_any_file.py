"""Whatever is in a file, the run goes on, and what could not be checked is said."""

import os

import pytest

from modellint.engine.evaluate import Evaluator
from modellint.project import MAX_FILE_BYTES
from modellint.syntax import MAX_DEPTH
from tests.engine.workspace import BASE, LAMBDA, MODEL, places
from tests.syntax.mutation import mutants

FAULTY = "# A model.\n" + BASE.format(LAMBDA).replace("self.skip", "self.name = 'é'; self.skip")
FOUND = ("ML3", "base.py", 8)
SAVED = {
    "byte order mark": FAULTY.encode("utf-8-sig"),
    "GBK": FAULTY.replace("A model.", "coding: gbk").encode("gbk"),
    "latin-1": FAULTY.replace("A model.", "coding: latin-1").encode("latin-1"),
    "CRLF": FAULTY.replace("\n", "\r\n"),
    "CR": FAULTY.replace("\n", "\r"),
    "mixed line ends": FAULTY.replace("\n", "\r\n", 6).replace("\r\n", "\r", 2),
    "form feeds": FAULTY.replace("\n\n\n", "\n\f\n\n"),
    "no final newline": FAULTY.rstrip(),
    "newer syntax": FAULTY + "type Pair[T] = tuple[T, T]\nx = f'{d['a']}'\n",
}


def summary(analysis):
    return [(finding.code, finding.location, finding.message) for finding in analysis.findings]


@pytest.mark.parametrize("way", SAVED)
def test_how_a_file_is_saved_changes_nothing(workspace, way):
    workspace.write("base.py", FAULTY)
    clean = workspace.cold()
    assert places(clean) == [FOUND]
    workspace.write("base.py", SAVED[way])
    assert summary(workspace.cold()) == summary(clean)


def oversize(path):
    with open(path, "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


BAD = {
    "syntax": (lambda path: path.write_text("def unused():\n    x = (\n"), "ML901", "`unused`"),
    "undecodable": (lambda path: path.write_bytes("x = '模型'".encode("gbk")), "ML902", "not valid UTF-8"),
    "dangling link": (lambda path: path.symlink_to("nowhere"), "ML903", "no such file"),
    "link loop": (lambda path: path.symlink_to(path.name), "ML903", "symbolic links"),
    "named pipe": (lambda path: os.mkfifo(path), "ML903", "not a regular file"),
    "folder": (lambda path: path.mkdir(), "ML903", "folder"),
    "missing": (lambda path: None, "ML903", "does not exist"),
    "large": (oversize, "ML904", f"{MAX_FILE_BYTES:,}"),
    "deep": (lambda path: path.write_text("x = " + "a + " * 100_000 + "a"), "ML905", f"{MAX_DEPTH:,} levels"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_is_named_and_the_run_goes_on(workspace, kind):
    make, code, words = BAD[kind]
    make(workspace.root / "bad.py")
    workspace.write("base.py", FAULTY + "import bad\n")
    analysis = workspace.cached("bad.py", "base.py")
    assert [place[:2] for place in places(analysis)] == [("ML9", "bad.py"), FOUND[:2]]
    assert analysis.findings[0].code == code
    assert words in analysis.findings[0].message
    assert workspace.cached("bad.py", "base.py") == analysis
    assert places(workspace.cached("base.py")) == [FOUND]


def test_a_syntax_error_does_not_hide_the_other_definitions(workspace):
    workspace.write("base.py", FAULTY + "\n    def typing(self):\n        self.x = call(\n")
    assert places(workspace.cold()) == [FOUND, ("ML9", "base.py", 11)]


def test_a_file_full_of_errors_gets_a_short_list(workspace):
    workspace.write("old.py", "print 'a'\n" * 25)
    findings = workspace.cold().findings
    assert len(findings) == 20
    assert "5 more" in findings[-1].message


@pytest.mark.parametrize("expression", [" + ".join("x" * (MAX_DEPTH - 10)), "[" * 900 + "x" + "]" * 900], ids=len)
def test_code_just_under_the_depth_limit_is_analysed(workspace, expression):
    workspace.write("base.py", f"{FAULTY}        x = 1\n        self.deep = {expression}\n")
    assert places(workspace.cold()) == [FOUND]


ENDLESS = """\
from torch import nn
from cycle import Loop, again


class Net(Loop, nn.Module):
    def __init__(self):
        super().__init__()
        self.a = [0] * 10**12
        self.b = [nn.ReLU() for _ in range(10**9)]
        self.c = "x" * 10**12, 10**10**10, 1 << 10**12, list(range(10**9))
        self.d = again(0)
        while True:
            self.b.append(Net())
"""


def test_cycles_and_huge_values_end(workspace):
    workspace.write("endless.py", ENDLESS)
    workspace.write("cycle.py", "from endless import *\nclass Loop(Net): pass\ndef again(n): return again(n + 1)\n")
    workspace.write("base.py", FAULTY)
    assert places(workspace.cold()) == [FOUND]


def test_an_internal_error_costs_one_file_and_is_not_cached(workspace, monkeypatch):
    def evaluate(self, path, real=Evaluator.evaluate):
        if path.endswith("model.py"):
            raise KeyError("x" * 10_000)
        return real(self, path)

    workspace.write("base.py", FAULTY)
    with monkeypatch.context() as patch:
        patch.setattr(Evaluator, "evaluate", evaluate)
        analysis = workspace.cached()
    ((filename, message),) = analysis.failures
    assert filename == workspace.path("model.py")
    assert message.startswith("KeyError") and len(message) < 500
    assert places(analysis._replace(failures=())) == places(workspace.cached()) == [FOUND]


def test_checking_runs_nothing(workspace):
    marker = workspace.root / "marker"
    code = f"open({str(marker)!r}, 'w').close()\n"
    workspace.write("model.py", code + MODEL)
    for name in ("sitecustomize.py", "libcst.py", workspace.site / "library/__init__.py"):
        workspace.write(name, code)
    workspace.write(workspace.site / "start.pth", f"import os; {code}")
    assert not workspace.cold().failures
    assert not marker.exists()


@pytest.mark.parametrize("targets", [(), ("fx", "script", "trace", "export", "pickle", "deepcopy", "to-static")])
def test_damaged_models_cause_no_internal_error(workspace, targets):
    for number, text in enumerate(mutants(seed=len(targets), count=150)):
        workspace.write(f"mutants/m{number}.py", text)
    workspace.settings = workspace.settings._replace(targets=targets, verdicts=True)
    assert {"ML3", "ML9"} <= {family for family, _, _ in places(workspace.cold())}
