"""A scratch project, and the real command run in it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(sys.executable).with_name("modellint"))
_AMBIENT = ("MODELLINT_", "NO_COLOR", "FORCE_COLOR", "GITHUB_", "CI", "GIT_", "PYTHONDONTWRITEBYTECODE")

MODEL = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.skip = lambda x: x

    def forward(self, x):
        return torch.add(self.fc(x), self.skip(x))
"""
"""One finding, stored-lambda at 9:21, with a safe fix."""
LAMBDA = "lambda x: x"
FIXED = MODEL.replace(LAMBDA, "nn.Identity()")

BRANCHING = """\
from torch import nn


class Gate(nn.Module):
    def forward(self, x):
        if x.sum() > 0:
            return x
        return -x
"""
"""Breaks fx on row 6, and nothing that is checked by default."""


def notebook(*cells: str, **metadata: object) -> str:
    """As Jupyter saves one. A cell that starts with `# ` is Markdown."""
    records = [
        {"cell_type": "markdown", "metadata": {}, "source": cell.splitlines(keepends=True)}
        if cell.startswith("# ")
        else {
            "cell_type": "code",
            "execution_count": number,
            "metadata": {"tags": ["keep"]},
            "outputs": [{"name": "stdout", "output_type": "stream", "text": ["损失 0.10\n"]}],
            "source": cell.splitlines(keepends=True),
        }
        for number, cell in enumerate(cells, 1)
    ]
    document = {"cells": records, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


class Result(NamedTuple):
    status: int
    raw: bytes
    err: str

    @property
    def out(self) -> str:
        return self.raw.decode()


class Workspace:
    def __init__(self, folder: Path, bytecode: Path) -> None:
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_AMBIENT)}
        self.env |= {"XDG_CACHE_HOME": str(folder.parent / "user-cache"), "PYTHONUTF8": "1", "TERM": "xterm"}
        # Compiling the package anew for each command would be most of the time that these tests take.
        self.env["PYTHONPYCACHEPREFIX"] = str(bytecode)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()

    def command(self, *arguments: object, fault: str = "") -> list[str]:
        """`fault` names a function of faults.py, which is applied before the same `main` runs."""
        start = [sys.executable, "-P", str(Path(__file__).with_name("faults.py")), fault] if fault else [COMMAND]
        return [*start, *map(str, arguments)]

    def run(self, *arguments: object, stdin: bytes = b"", cwd: str = "", fault: str = "", **env: str) -> Result:
        command = self.command(*arguments, fault=fault)
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=self.folder / cwd, env=self.env | env, timeout=300
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode())
        assert fault or "Traceback" not in result.err, result.err
        return result

    def findings(self, *arguments: object, **options: Any) -> list[dict[str, Any]]:
        result = self.run("check", "--output-format", "json", *arguments, **options)
        assert result.status in (0, 1), result.err
        found: list[dict[str, Any]] = json.loads(result.out)
        assert result.status == any(finding["severity"] != "info" for finding in found)
        return found

    def flagged(self, *arguments: object, **options: Any) -> list[tuple[str, int, str]]:
        """(file, row, rule) of each finding."""
        return [
            (os.path.relpath(finding["filename"], self.folder), finding["location"]["row"], finding["name"])
            for finding in self.findings(*arguments, **options)
        ]

    def files(self, *arguments: object, **options: Any) -> list[str]:
        result = self.run("check", "--show-files", *arguments, **options)
        assert result.status == 0, result.err
        return [os.path.relpath(line, self.folder) for line in result.out.splitlines()]

    def on_terminal(self, *arguments: object, fault: str = "", **env: str) -> str:
        """All that a user would see, with both streams on a pseudo-terminal."""
        import pty

        screen, device = pty.openpty()
        command = self.command(*arguments, fault=fault)
        with subprocess.Popen(command, stdout=device, stderr=device, cwd=self.folder, env=self.env | env):
            os.close(device)
            chunks = []
            try:
                while chunk := os.read(screen, 65536):
                    chunks.append(chunk)
            except OSError:  # Linux ends a pseudo-terminal's output this way.
                pass
        os.close(screen)
        return b"".join(chunks).decode()
