"""Apply the fixes for graph breaks to a copy of real models, and count the breaks again. See docs/accuracy.md.

python -m benchmarks.breaks [--only NAME]
"""

import os
import pickle
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import numpy

from benchmarks.accuracy.environment import REPOSITORY, Environment, argument_parser

HERE = Path(__file__).parent
REQUIRED_SHARE = 0.5
SCRIPT = """\
import torch
{build}
compiled = torch.compile(model, backend="eager")


def call(model):
    return model({inputs})


if __name__ == "__main__":
    call(compiled)
"""


def real_run(environment: Environment, script: Path, result: Path) -> Any:
    """The record of run.py, or the last line of its error."""
    search_path = os.pathsep.join(map(str, (script.parent, REPOSITORY / "analyzers")))
    variables = {**os.environ, "PYTHONPATH": search_path, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    command = [environment.python, HERE / "run.py", script, result]
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    return run.stderr.strip().splitlines()[-1] if run.returncode else pickle.loads(result.read_bytes())


def is_same(expected: list[Any], actual: list[Any]) -> bool:
    return len(expected) == len(actual) and all(
        old.shape == new.shape and numpy.allclose(old, new, atol=1e-4) for old, new in zip(expected, actual)
    )


def measure(environment: Environment, name: str, model: dict[str, str]) -> tuple[int, int, str]:
    """The breaks before and after, and any harm."""
    copy, package = environment.work / "breaks", model["package"]
    if not (copy / package).exists():
        for folder in environment.site.glob(f"{package}*"):  # With its metadata and shared libraries.
            shutil.copytree(folder, copy / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
    script, stored = copy / f"run_{name.replace('-', '_')}.py", copy / f"{name}.pickle"
    script.write_text(SCRIPT.format(**model))
    before = pickle.loads(stored.read_bytes()) if stored.exists() else real_run(environment, script, stored)
    if isinstance(before, str):
        sys.exit(f"{name} does not run: {before}")
    files = [script, Path(before["file"])]
    texts = {path: path.read_bytes() for path in files}
    try:
        scope = ["--target", "compile", "--model", before["root"], "--select", "MLD", "--exclude", "*"]
        environment.modellint("check", "--jobs", "1", *scope, "--fix", "--unsafe-fixes", *files, cwd=copy)
        is_changed = any(path.read_bytes() != text for path, text in texts.items())
        after = real_run(environment, script, copy / f"{name}.fixed") if is_changed else before
    finally:
        for path, text in texts.items():
            path.write_bytes(text)
    if isinstance(after, str):
        return before["breaks"], before["breaks"], after
    is_sound = is_same(before["eager"], after["eager"]) and is_same(before["eager"], after["compiled"])
    return before["breaks"], after["breaks"], "" if is_sound else "the outputs changed"


def main() -> int:
    options = argument_parser(__doc__).parse_args()
    environment = Environment(options.work)
    models = tomllib.loads((HERE / "models.toml").read_text("utf-8"))
    print("| Model | Breaks before | Breaks after | Harm |\n|---|---:|---:|---|")
    rows = []
    for name, model in models.items():
        if options.only in name:
            rows.append(row := measure(environment, name, model))
            print(f"| {name} | {row[0]} | {row[1]} | {row[2][:200] or 'none'} |", flush=True)
    before, after, harmed = sum(row[0] for row in rows), sum(row[1] for row in rows), sum(bool(row[2]) for row in rows)
    print(f"| **all** | {before} | {after} | {harmed} |")
    return 0 if after <= (1 - REQUIRED_SHARE) * before and not harmed else 1


if __name__ == "__main__":
    sys.exit(main())
