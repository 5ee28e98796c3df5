"""What the tables say about Paddle is true of the installed one."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(importlib.util.find_spec("paddle") is None, reason="needs paddlepaddle")
def test_no_row_is_wrong():
    probe = subprocess.run(
        [sys.executable, Path(__file__).with_name("tables_probe.py")], capture_output=True, text=True
    )
    assert probe.returncode == 0, probe.stderr[-2000:]
    wrong = json.loads(probe.stdout.splitlines()[-1])
    assert wrong == {check: [] for check in wrong}
