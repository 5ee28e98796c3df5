"""Compiles programs for real. Reads a JSON list of them, and prints the rows and kinds of the breaks of each."""

import contextlib
import json
import logging
import sys
import traceback
import warnings

import torch
from torch._dynamo.symbolic_convert import InstructionTranslatorBase

NAME = "program.py"


def site(error):
    """Dynamo wraps a break that it cannot resume from; the first of the chain is the reason."""
    cause = error
    while getattr(cause.__cause__ or cause.__context__, "gb_type", None):
        cause = cause.__cause__ or cause.__context__
    traced = getattr(cause, "real_stack", None) or getattr(error, "real_stack", None) or []
    frames = [*traceback.extract_stack(), *traceback.extract_tb(error.__traceback__), *traced]
    rows = [frame.lineno for frame in frames if frame.filename == NAME]
    return rows[-1], getattr(cause, "gb_type", None) or f"{type(cause).__name__}: {str(cause)[:140]}"


def breaks(program):
    found = {}
    InstructionTranslatorBase.log_graph_break = lambda self, code_options, reason, exc: found.setdefault(*site(exc))
    settings = torch._dynamo.config.get_config_copy()
    torch.compiler.reset()
    torch.manual_seed(0)
    scope = {"__name__": "__main__"}
    try:
        exec(compile(program, NAME, "exec"), scope)
        scope["scenario"]()
    except Exception as error:
        row, kind = site(error)
        found[row] = f"raises {kind}"
    torch._dynamo.config.load_config(settings)
    return sorted(found.items())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    with contextlib.redirect_stdout(sys.stderr):
        answers = list(map(breaks, json.load(sys.stdin)))
    json.dump(answers, sys.stdout)
