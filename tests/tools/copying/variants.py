"""Expands variants.txt, many small changes to one model, into labelled programs.

A variant starts with `== name | targets it breaks | best fix (safe, unsafe or none)`. Its lines join the constructor,
unless they follow `-- top` (module level), `-- class`, `-- forward` or `-- script` (the body of a scenario).
`!` at the end of a line marks a cause. A name that starts with "paddle" uses Paddle.
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.proofs.labels import ENTRY, Case, parse

TARGETS = ("pickle", "deepcopy")
MODULES = (
    "argparse collections contextlib copy copyreg csv dataclasses enum functools importlib io itertools logging math "
    "multiprocessing operator os pickle queue random re sqlite3 sys tempfile threading types typing weakref"
)
TORCH = ("import torch\nimport torch.nn.functional as F\nfrom torch import nn", "Module", "torch.randn(2, 4)")
PADDLE = ("import paddle\nimport paddle.nn.functional as F\nfrom paddle import nn", "Layer", "paddle.randn([2, 4])")


class Variant(NamedTuple):
    case: Case
    fix: str


def load():
    text = Path(__file__).with_name("variants.txt").read_text("utf-8")
    return [_expand(*block.split("\n", 1)) for block in re.split(r"^== ", text, flags=re.MULTILINE)[1:]]


def _expand(header, body):
    name, breaks, fix = (part.strip() for part in f"{header}||".split("|")[:3])
    body = re.sub(r" !$", f"  # breaks: {breaks}", body, flags=re.MULTILINE)
    first, *rest = re.split(r"^-- (\w+)\n", body, flags=re.MULTILINE)
    parts = {key: text.strip("\n") for key, text in [("init", first), *zip(rest[::2], rest[1::2])]}
    imports, base, example = PADDLE if name.startswith("paddle") else TORCH
    standard = "".join(f"import {module}\n" for module in MODULES.split() if re.search(rf"(?<![\w.]){module}\.", body))
    forward = parts.get("forward", "return self.act(self.fc(x))" if "self.act " in body else "return self.fc(x)")
    methods = [
        _function("__init__(self, scale=2.0)", f"super().__init__()\nself.fc = nn.Linear(4, 4)\n{parts['init']}"),
        parts.get("class"),
        _function("forward(self, x)", forward),
    ]
    if "script" in parts:
        entry = _function("scenario()", f"model, x = Net(), {example}\n{parts['script']}")
        judged = [target for target in TARGETS if re.search(_CALLS[target], parts["script"])]
    else:
        entry, judged = _function("build()", f"return Net(), [({example},)]"), TARGETS
    passes = " ".join(target for target in judged if target not in breaks)
    model = f"class Net(nn.{base}):\n" + textwrap.indent("\n\n".join(filter(None, methods)), "    ")
    blocks = [f"# passes: {passes}\n{standard}\n{imports}", parts.get("top"), model, entry]
    case = parse(name, {ENTRY: "\n\n\n".join(filter(None, blocks)) + "\n"})
    assert set(case.breaks) == set(breaks.split()), f"{name} marks no cause"
    return Variant(case, fix or "none")


_CALLS = {"pickle": r"pickle\.|torch\.save|Process|Pool", "deepcopy": r"copy\.deepcopy|Averaged|quantize_dynamic|fuse_"}


def _function(signature, body):
    return f"def {signature}:\n" + textwrap.indent(body.rstrip("\n"), "    ")
