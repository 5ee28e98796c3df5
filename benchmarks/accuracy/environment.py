"""The pinned libraries, and the stored results of real runs. The accuracy, fixes and report benchmarks share both."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parents[2]
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
TORCH = "torch==2.14.1"


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(tempfile.gettempdir(), "modellint-benchmarks")
    parser.add_argument("--work", type=Path, default=default, help="holds the environment and the stored real runs")
    parser.add_argument("--only", default="", help="only models whose name contains this")
    parser.add_argument("--no-lint", action="store_true", help="stop once the real runs are stored")
    return parser


class Environment:
    """A virtual environment with the pinned libraries. It borrows torch and modellint from the running one."""

    def __init__(self, work: Path, requirements: Path = REQUIREMENTS) -> None:
        self.requirements = requirements
        self.work = work.resolve()
        self.linter = [sys.executable, "-m", "modellint"]
        self.prefix = self.work / "environment"
        paths = sysconfig.get_paths("venv", {"base": str(self.prefix), "platbase": str(self.prefix)})
        self.site = Path(paths["purelib"])
        self.python = Path(paths["scripts"], "python")
        installed = self.prefix / "requirements.txt"
        if not installed.exists() or installed.read_text() != requirements.read_text():
            self._install()
            installed.write_text(requirements.read_text())

    def _install(self) -> None:
        print(f"Installing the pinned libraries into {self.prefix}", file=sys.stderr)
        venv.create(self.prefix, symlinks=True, clear=True)
        (self.site / "host.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
        pip = [str(self.python), "-m", "pip", "install", "--quiet", "--no-compile", "-r", str(self.requirements)]
        subprocess.run([*pip, "--no-deps", "--ignore-installed"], check=True)
        if (
            self.requirements == REQUIREMENTS
        ):  # The other lists are complete, and their libraries ask for older torches.
            subprocess.run([*pip, TORCH], check=True)

    def real_runs(self, jobs: Sequence[dict[str, Any]], *, first_on_path: Path | None = None) -> list[Any]:
        """The result of each job of `real_runs.py`. A job that has run before is not run again."""
        store = self.work / "runs"
        store.mkdir(exist_ok=True)
        pins = self.requirements.read_text()
        digests = [hashlib.sha256(json.dumps([pins, job]).encode()).hexdigest() for job in jobs]
        paths = [store / f"{digest[:24]}.json" for digest in digests]
        if todo := [{**job, "result": str(path)} for job, path in zip(jobs, paths) if not path.exists()]:
            search_path = os.pathsep.join(str(path) for path in (first_on_path, REPOSITORY) if path)
            variables = {**os.environ, "PYTHONPATH": search_path, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
            command = [str(self.python), "-m", "benchmarks.accuracy.real_runs"]
            subprocess.run(command, input=json.dumps(todo), text=True, env=variables, cwd=self.work, check=True)
        return [json.loads(path.read_text()) for path in paths]

    def modellint(self, command: str, *arguments: str | Path, cwd: Path | None = None) -> Any:
        """The JSON output of one run."""
        options = ["--isolated", "--no-cache", "--output-format", "json", "--python", str(self.prefix)]
        line = [*self.linter, command, *options, *map(str, arguments)]
        run = subprocess.run(line, capture_output=True, text=True, cwd=cwd or self.work)
        if run.returncode not in (0, 1):
            print(f"modellint exited with {run.returncode}:\n{run.stderr[-500:]}", file=sys.stderr)
        if not run.stdout:
            sys.exit(2)
        return json.loads(run.stdout)

    def short(self, path: str) -> str:
        return path.removeprefix(f"{self.site}{os.sep}")
