"""Compiles programs for real. Reads a JSON list of them, and prints the rows and kinds of the breaks of each."""

import contextlib
import json
import logging
import sys
import warnings

import torch

from modellint.verify.runner.breaks import recorded, site

NAME = "program.py"


def breaks(program):
    settings = torch._dynamo.config.get_config_copy()
    torch.compiler.reset()
    torch.manual_seed(0)
    scope = {"__name__": "__main__"}
    with recorded() as found:
        try:
            exec(compile(program, NAME, "exec"), scope)
            scope["scenario"]()
        except Exception as error:
            kind, frames = site(error)
            found.insert(0, (f"raises {kind}", frames))
    torch._dynamo.config.load_config(settings)
    rows = {next(row for name, row in frames if name == NAME): kind for kind, frames in reversed(found)}
    return sorted(rows.items())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    with contextlib.redirect_stdout(sys.stderr):
        answers = list(map(breaks, json.load(sys.stdin)))
    json.dump(answers, sys.stdout)
