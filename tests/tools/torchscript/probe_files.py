"""Read the probes: tiny models, each with one construct that TorchScript accepts or rejects.

A probe starts with `== LABEL: name`. Plain lines are the body of `Net.forward`. One that starts with `top|`, `cls|` or
`init|` goes to the module, the class or the constructor; `sig|`, `ret|` and `deco|` give forward's parameters, return
annotation and decorator.

The label is `works`, `fails`, or `missed` for a failure that modellint is known to leave out.
"""

from pathlib import Path
from textwrap import indent
from typing import NamedTuple

FOLDER = Path(__file__).parent / "probes"
TEMPLATE = """\
import argparse, dataclasses, enum, functools, math, types
from typing import Any, Callable, Dict, Final, List, NamedTuple, Optional, Sequence, Tuple, Union
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
{top}
class Net(nn.Module):
{cls}
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.flag = False
        self.name = "relu"
{init}
{deco}
    def forward(self, {sig}){ret}:
{body}

def build():
    return Net(), [(torch.randn(2, 4),)]
"""
DEPTHS = {"top": 0, "cls": 4, "deco": 4, "init": 8, "body": 8, "sig": 0, "ret": 0}


class Probe(NamedTuple):
    label: str
    name: str
    source: str


def read_probe(group: str, text: str) -> Probe:
    header, *lines = text.rstrip("\n").split("\n")
    label, _, name = header.rpartition(": ")
    parts: dict[str, list[str]] = {part: [] for part in DEPTHS}
    for line in lines:
        part, _, rest = line.partition("| ")
        parts[part if part in parts else "body"].append(rest if part in parts else line)
    if not parts["body"] or not parts["body"][-1].startswith("return"):
        parts["body"].append("return x")
    filled = {part: indent("\n".join(found), " " * DEPTHS[part]) for part, found in parts.items()}
    filled["sig"] = filled["sig"] or "x"
    filled["ret"] = filled["ret"] and f" -> {filled['ret']}"
    return Probe(
        label, f"{group}_{name}".replace(" ", "_").replace("-", "_").replace("'", ""), TEMPLATE.format(**filled)
    )


def probes() -> list[Probe]:
    files = sorted(FOLDER.glob("*.txt"))
    return [read_probe(file.stem, text) for file in files for text in f"\n{file.read_text('utf-8')}".split("\n== ")[1:]]
