"""The README shows what the example project really gives."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def check(example):
    command = [sys.executable, "-m", "modellint", "check", "--no-cache", f"examples/{example}"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 1
    return run.stdout


def test_the_keyword_spotter_has_each_headline_fault():
    output = check("keyword_spotter")
    assert all(f" {code} " in output for code in ("ML101", "ML201", "ML301"))


def test_the_readme_quotes_real_output():
    output = check("tagger")
    quoted = (ROOT / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert all(finding.strip() in output for finding in quoted.split("\n\n"))
