"""The libraries and tools under measurement, and what one command costs. Needs Linux or macOS."""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

LIBRARIES = ("timm==1.0.32", "transformers==5.27.1")
RUFF = "ruff==0.17.8"
TORCHFIX = "torchfix==0.7.0"
TARGETS = ("fx", "pickle")

# An installed package has its bytecode. A checkout must be allowed to write it.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

# Reading the files and importing libcst are not counted.
_PARSE = """
import sys, time, libcst
texts = [open(path, "rb").read() for path in sys.argv[1:]]
started = time.process_time()
for text in texts:
    libcst.parse_module(text)
print(time.process_time() - started)
"""


class Cost(NamedTuple):
    cpu: float
    """Seconds, user and system, of the command and its workers."""
    wall: float
    megabytes: float
    """The peak of its largest process."""


def measure(*command: str | Path, cwd: Path) -> Cost:
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, cwd=cwd, env=_ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command[:6]))} exited with {process.returncode}:\n{errors.read()[-2000:]}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall, peak / 1e6)


def sources(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.py"))


def lines(files: list[Path]) -> int:
    return sum(len(file.read_bytes().splitlines()) for file in files)


class Bench:
    def __init__(self, work: Path, repeat: int) -> None:
        self.work = work.resolve()
        self.repeat = repeat
        self.cache = self.work / "cache"
        self.work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def environment(self) -> Path:
        return self._install("libraries", "--no-deps", "--no-compile", *LIBRARIES)

    @cached_property
    def site(self) -> Path:
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(self.environment)}))

    def tool(self, requirement: str) -> Path:
        """Each has its own environment: TorchFix needs an older libcst than modellint does."""
        name = requirement.partition("=")[0]
        return self._install(name, requirement) / "bin" / name

    def checkout(self) -> Path:
        """A fresh copy of timm as a project of its own, to edit."""
        project = self.work / "checkout"
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(self.site / "timm", project / "timm")
        (project / "modellint.toml").write_text(f"targets = {list(TARGETS)}\n")
        return project

    def modellint(
        self,
        *paths: Path,
        jobs: int = 1,
        cold: bool = False,
        command: str = "check",
        targets: Sequence[str] = TARGETS,
        cwd: Path | None = None,
    ) -> Cost:
        """A cold run starts from an empty cache folder, and pays for filling it."""
        if cold:
            shutil.rmtree(self.cache, ignore_errors=True)
        options = ["--isolated", "--python", self.environment, "--cache-dir", self.cache, "--jobs", str(jobs)]
        options += (word for target in targets for word in ("--target", target))
        return measure(sys.executable, "-m", "modellint", command, *options, *paths, cwd=cwd or self.work)

    def parse(self, files: list[Path]) -> Cost:
        seconds = float(subprocess.check_output([sys.executable, "-P", "-c", _PARSE, *files]))
        return Cost(seconds, seconds, 0)

    def medians(self, *runs: Callable[[], Cost], repeat: int = 0) -> list[Cost]:
        """The commands take turns, so that a change in the machine's load touches them alike."""
        rounds = [[run() for run in runs] for _ in range(repeat or self.repeat)]
        return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]

    def _install(self, name: str, *arguments: str) -> Path:
        prefix = self.work / name
        receipt = prefix / "installed.txt"
        if not receipt.exists() or receipt.read_text() != " ".join(arguments):
            print(f"Installing {name} into {prefix}", file=sys.stderr)
            venv.create(prefix, symlinks=True, clear=True)
            pip = [sys.executable, "-m", "pip", "--python", str(prefix / "bin/python"), "install", "--quiet"]
            subprocess.run([*pip, *arguments], check=True, stdout=sys.stderr)
            receipt.write_text(" ".join(arguments))
        return prefix
