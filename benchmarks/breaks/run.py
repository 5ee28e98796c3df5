"""Runs one script of the benchmark, eagerly and compiled. Usage: run.py SCRIPT RESULT."""

import inspect
import pickle
import runpy
import sys
from pathlib import Path
from typing import Any

import torch

from modellint.verify.runner.breaks import recorded
from modellint.verify.runner.places import model_lines


def arrays(output: Any) -> list[Any]:
    if isinstance(output, torch.Tensor):
        return [output.detach().numpy()]
    parts = output.values() if isinstance(output, dict) else output if isinstance(output, (list, tuple)) else ()
    return [array for part in parts for array in arrays(part)]


def main(script: str, result: str) -> None:
    torch.manual_seed(0)
    scope = runpy.run_path(script)
    torch.manual_seed(1)
    with recorded() as found:
        compiled = arrays(scope["call"](scope["compiled"]))
    torch.manual_seed(1)
    eager = arrays(scope["call"](scope["model"]))
    lines = {line for _, frames in found for line in model_lines(frames)[:1]}
    record: dict[str, Any] = {"breaks": len(lines), "eager": eager, "compiled": compiled}
    record |= {"root": type(scope["model"]).__name__, "file": inspect.getfile(type(scope["model"]))}
    Path(result).write_bytes(pickle.dumps(record))


if __name__ == "__main__":
    main(*sys.argv[1:])
