"""Runs the comparisons with torch and Paddle, each framework in a process of its own."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

# For each check: how many results it must compare, and the share of real errors that the rules must raise too.
CHECKS = {
    "torch": {
        "names": (1000, 1),
        "operator_samples": (10000, 0.65),
        "error_samples": (0, 0.3),
        "layer_samples": (2000, 0.75),
        "table_of_calls": (3000, 0.97),
        "random_programs": (5000, 0.95),
        "export_guards": (120, 1),
    },
    "paddle": {"names": (400, 1), "table_of_calls": (2000, 0.8), "parameters": (25, 1)},
}


@pytest.mark.parametrize("framework", CHECKS)
def test_rules_agree_with_the_framework(framework):
    run = subprocess.run(
        [sys.executable, "-m", f"tests.shapes.operators.against_{framework}"],
        cwd=Path(__file__).parents[3],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[-2000:]
    reports = json.loads(run.stdout.splitlines()[-1])
    assert [line for report in reports.values() for line in report["wrong"]] == []
    for check, (results, share) in CHECKS[framework].items():
        counts = Counter(reports[check]["counts"])
        assert counts["agreed"] >= max(results, 20 * counts["unknown"]), check
        assert counts["caught"] >= share * (counts["caught"] + counts["missed"]), check
