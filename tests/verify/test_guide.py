"""docs/guide.md is true: its files are written, its commands run in order, and they print what it shows."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text("utf-8")
PROGRAMS = {"python": [sys.executable], "modellint": [sys.executable, "-m", "modellint"]}


def steps(folder):
    """Each command and its output. A file is written when the reader gets to it."""
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL):
        if language == "python":
            (folder / block.partition("\n")[0].removeprefix("# ")).write_text(block)
        else:
            yield from (step.split("\n", 1) for step in re.split(r"(?m)^\$ ", block)[1:])


def test_guide(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
    environment |= {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"}
    statuses = []
    for command, shown in steps(tmp_path):
        program, *arguments = shlex.split(command)
        run = subprocess.run(
            [*PROGRAMS[program], *arguments],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, run.stdout, re.DOTALL), f"$ {command}\n{run.stdout}"
        statuses.append(run.returncode)
    assert statuses == [1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0]
