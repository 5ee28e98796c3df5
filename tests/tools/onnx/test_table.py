import subprocess
import sys
from pathlib import Path

GENERATOR = Path(__file__).parents[3] / "scripts" / "generate-onnx-table"


def test_table_is_that_of_the_installed_exporters():
    run = subprocess.run([sys.executable, GENERATOR, "--check", "20"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
