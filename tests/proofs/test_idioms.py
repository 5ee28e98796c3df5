"""Variants of what a rule finds, and look-alikes that work: the real tracer and modellint must agree on each."""

import functools
import textwrap
import tomllib
from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse
from tests.proofs.linter import listing

PROGRAM = """\
import copy

import torch
import torch.nn.functional as F
from torch import nn

{before}

class Net(nn.Module):
    def __init__(self):
        super().__init__()
{init}

    def forward(self, x):
{forward}

def build():
    return Net(), [(torch.randn(2, 4, 8),), (-torch.rand(2, 4, 8) * 3,), (torch.rand(2, 4, 8) * 3,)]
"""
IDIOMS = tomllib.loads(Path(__file__).with_name("idioms.toml").read_text("utf-8"))


def program(idiom):
    init, forward = (textwrap.indent(idiom.get(part, ""), " " * 8) for part in ("init", "forward"))
    return PROGRAM.format(before=idiom.get("before", ""), init=init, forward=forward)


CASES = {name: parse(name, {ENTRY: program(idiom)}) for name, idiom in IDIOMS.items()}


@pytest.fixture(scope="module")
def findings(linter):
    return functools.cache(lambda target: linter.findings(list(CASES.values()), target))


@pytest.fixture(scope="module")
def fixed(linter):
    return functools.cache(lambda target: linter.fixed(list(CASES.values()), target, unsafe=True))


@pytest.mark.parametrize("name", IDIOMS)
def test_idiom(name, frameworks, findings, fixed):
    idiom, case = IDIOMS[name], CASES[name]
    assert not frameworks.eager_failure(case)
    for target in idiom.get("passes", ()):
        assert not frameworks.failure(case, target), target
        assert not findings(target)[case], listing(findings(target)[case])
    for target, code in idiom.get("breaks", {}).items():
        assert frameworks.failure(case, target), f"it works under {target}"
        own = [finding for finding in findings(target)[case] if finding["code"] == code]
        assert own, listing(findings(target)[case])
        if any(finding["fix"] for finding in own):
            after = fixed(target)[case]
            assert not frameworks.failure(after, target), after.files[ENTRY]
