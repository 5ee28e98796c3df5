"""The shapes that are carried through whole programs are those that torch computes."""

import runpy
import shutil
import sys
from pathlib import Path

import pytest

from modellint.checker import Checker

PROGRAMS = Path(__file__).with_name("programs.py")
NAMES = [line[4:].partition("(")[0] for line in PROGRAMS.read_text("utf-8").splitlines() if line.startswith("def run_")]


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    shutil.copy(PROGRAMS, folder)
    return Checker(cwd=str(folder), isolated=True, cache=False, shapes=True, every_factory=True).check([PROGRAMS.name])


def real_shapes(function):
    """The shape and dtype of each of its variables, by the row that assigns it."""
    found, row, seen = {}, None, {}

    def trace(frame, event, _):
        nonlocal row
        if frame.f_code is not function.__code__:
            return None
        for name, value in frame.f_locals.items():
            if hasattr(value, "grad_fn") and seen.get(name) is not value:
                seen[name] = value
                found[row, name] = tuple(map(str, value.shape)), str(value.dtype).removeprefix("torch.")
        row = frame.f_lineno
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(before)
    return found


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize("name", NAMES)
def test_shapes_are_the_real_ones(name, analysis):
    real = real_shapes(runpy.run_path(str(PROGRAMS))[name])
    assert real
    for (row, variable), (sizes, dtype) in real.items():
        (said,) = [one.tensor for one in analysis.shapes.names if (one.location.start.row, one.name) == (row, variable)]
        if variable.startswith("vague"):
            assert not said.ranked or len(said.sizes) == len(sizes), variable
            assert all(mine in ("?", theirs) for mine, theirs in zip(said.sizes[::-1], sizes[::-1])), variable
        else:
            assert said == (sizes, True, dtype), variable


def test_programs_that_run_have_no_finding(analysis):
    assert not analysis.failures
    assert [finding for finding in analysis.findings if "eager" in finding.targets] == []
