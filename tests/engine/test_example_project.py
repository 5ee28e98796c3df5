"""The README shows what the example project really gives."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_quotes_real_output():
    command = [sys.executable, "-m", "modellint", "check", "--no-cache", "examples/keyword_spotter"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 1
    assert all(f" {code} " in run.stdout for code in ("ML101", "ML201", "ML301"))
    quoted = (ROOT / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert all(finding.strip() in run.stdout for finding in quoted.split("\n\n"))
