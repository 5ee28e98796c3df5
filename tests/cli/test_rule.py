"""`modellint rule`, and the pages that are generated from the same text."""

import json
import subprocess
import sys

from modellint.checker import problems
from modellint.rules import catalogue
from tests.cli.workspace import ROOT, Workspace


def test_a_rule_by_name_or_code(project: Workspace) -> None:
    page = project.run("rule", "stored-lambda").out
    assert page.startswith("# stored-lambda (ML301)\n")
    assert "## Why" in page
    assert project.run("rule", "ml301").out == page
    assert json.loads(project.run("rule", "ML301", "--output-format", "json").out)["name"] == "stored-lambda"
    assert "## Why" not in project.on_terminal("rule", "ML301")


def test_listing(project: Workspace) -> None:
    everything, family = project.run("rule").out, project.run("rule", "ML3").out
    for rule in catalogue():
        assert f"{rule.code}  {rule.name}" in everything
        assert (rule.code in family) == rule.code.startswith("ML3")


def test_an_unknown_rule(project: Workspace) -> None:
    result = project.run("rule", "stored-lamda")
    assert result.status == 2
    assert "Did you mean `stored-lambda`?" in result.err


def test_rules_by_their_error_text(project: Workspace) -> None:
    assert project.run("rule", "Can't pickle local object").out.startswith("ML301  stored-lambda")
    assert project.run("rule", "Can't pickle local object 'boolean_dispatch.<locals>.fn'").out.startswith("ML305")
    error = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x10 and 12x3)"
    assert [page["code"] for page in json.loads(project.run("rule", error, "--output-format", "json").out)] == ["ML001"]
    result = project.run("rule", "CUDA driver version is insufficient")
    assert result.status == 2
    assert "No rule matches this error" in result.err


def test_the_checkers_own_findings_have_pages() -> None:
    own = {(value.code, value.name) for value in vars(problems).values() if isinstance(value, problems.Problem)}
    assert own and own <= {(rule.code, rule.name) for rule in catalogue()}


def test_the_generated_pages_are_current() -> None:
    script = ROOT / "scripts" / "generate-rule-docs"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
