"""Each rewrite behind the ML4 and ML5 fixes, on small models that really run before and after."""

import functools
import textwrap
from typing import NamedTuple

import pytest

from tests.proofs.labels import ENTRY, parse

PROGRAM = """\
import math
from typing import Optional

import einops
import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from einops.layers.torch import Rearrange, Reduce
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(6, 6)
        self.register_buffer("table", torch.arange(80.0).view(1, 10, 8))
        self.dropout, self.heads = 0.5, 2
{init}

    def forward(self, x{parameters}):
{forward}


{ending}
"""
BUILD = """\
def build():
    return Net(), [(torch.rand(2, 4, 6),), (-torch.rand(2, 4, 6),)]"""


class Row(NamedTuple):
    forward: str
    expected: str
    """Part of the fixed program. Empty when it must be left alone."""
    safe: bool = True
    init: str = ""
    parameters: str = ""
    target: str = "fx"
    ending: str = BUILD

    @property
    def program(self):
        init, forward = (textwrap.indent(part, " " * 8) for part in (self.init, self.forward))
        forward = forward.replace("    $def ", "def ")  # A further method.
        return PROGRAM.format(init=init, forward=forward, parameters=self.parameters, ending=self.ending)


TRAINED = """\
def scenario():
    model, x = Net(), torch.ones(2, 4, 6)
    graph = torch.fx.symbolic_trace(model)
    graph.eval()
    assert torch.equal(graph(x), model.eval()(x))"""
TRACED = """\
def scenario():
    model, x = Net().eval(), torch.ones(2, 4, 6)
    assert torch.equal(torch.fx.symbolic_trace(model)(x), model(x))"""
NOISY = """\
def scenario():
    graph, x = torch.fx.symbolic_trace(Net()), torch.ones(2, 4, 6)
    assert not torch.equal(graph(x), graph(x))"""

ROWS = {
    # Checks
    "assert": Row(
        "assert x.dim() == 3 and 0 < x.size(1) < 9\nreturn x", 'torch._assert(x.size(1) < 9, "expected x.size(1) < 9")'
    ),
    "assert-f-string": Row("assert x.size(2) == 6, f'got {x.size(2)}'\nreturn x", "def _check_x_shape(x):"),
    "assert-names-a-setting": Row(
        "assert x.size(0) == self.heads, f'not {self.heads}'\nreturn x", "torch._assert(x.size(0) == self.heads, f'not"
    ),
    "assert-with-comment": Row("assert (\n    x.dim() == 3  # time last\n)\nreturn x", "torch._assert(", False),
    "assert-in": Row("assert x.dim() in (2, 3)\nreturn x", "(x.dim() == 2) | (x.dim() == 3)"),
    "assert-on-hidden": Row("assert max(x.size(0), 1) > 1\nreturn x", "torch._assert(max(x.size(0), 1) > 1"),
    "branch-on-hidden": Row("k = min(x.size(1), 3)\nif k > 2:\n    x = x * k\nreturn self.fc(x)", "(k: int, x)"),
    "assert-or": Row("assert x.dim() == 2 or x.size(2) == 6\nreturn x", "def _check_x_rank(x):"),
    "guard": Row(
        "if x.dim() != 3 or x.size(2) < 6:\n    raise ValueError('no')\nreturn x",
        "torch._assert(x.size(2) >= 6, 'no')",
        False,
    ),
    "assert-values": Row(
        "assert (x.abs() < 9).all(), 'big'\nreturn x",
        "torch._assert_async((x.abs() < 9).all(), 'big')",
        False,
        target="export",
    ),
    "guard-values": Row(
        "if x.isnan().any():\n    raise ValueError('NaN')\nreturn x",
        "_assert_async(~x.isnan().any(), 'NaN')",
        False,
        target="compile",
    ),
    "type-check": Row(
        "if not isinstance(x, torch.Tensor):\n    raise TypeError('no')\nreturn self.fc(x)",
        "        _check_x_type(x)\n",
    ),
    # Branches
    "pad": Row(
        "extra = x.size(1) % self.heads + 1\nif extra > 0:\n    x = F.pad(x, [0, 0, 0, extra])\nreturn self.fc(x)",
        "def _pad_if_needed(extra: int, x):",
    ),
    "elif": Row(
        "if self.heads == 1:\n    y = x\nelif x.size(1) > 2:  # long\n    y = x[:, :2]\nelse:\n    y = -x\n"
        "return self.fc(y)",
        "elif x.size(1) > 2:  # long",
    ),
    "returns": Row(
        "x = self.fc(x)\nif self.fc.weight.shape[0] == 1:\n    return x.sigmoid()\nreturn x.softmax(-1)",
        "return _sigmoid_if_needed(self.fc.weight, x)",
    ),
    "conditional": Row("return self.fc(x[:, :2] if x.size(1) > 2 else x)", "self.fc(_crop_if_needed(x))"),
    "while": Row("while x.size(1) > 1:\n    x = x[:, ::2]\nreturn self.fc(x)", "x = _crop_x(x)"),
    "where": Row(
        "if x.sum() > 0:\n    x = x / x.max()\nreturn self.fc(x)",
        "x = torch.where(x.sum() > 0, x / x.max(), x)",
        False,
        target="trace",
    ),
    "where-shapes": Row("if x.sum() > 0:\n    return x[:1]\nreturn x", "", target="export"),
    "min": Row("return x[:, : min(x.size(1), max(x.size(0), 3))]", 'torch.fx.wrap("max")\n'),
    "long-string": Row('if x.size(1) > 2:\n    x = x * len("""a\n    b""")\nreturn self.fc(x)', ""),
    "layer-on-each-side": Row("if not x.sum() > 0:\n    return self.fc(x)\nreturn -x", "-x, self.fc(x))", False),
    "guarded-index": Row("if (x > 0).any():\n    return self.fc(x[x > 0][:6])\nreturn x", ""),
    "default-flag": Row(
        "return self.fc(x) if project else x",
        "project = _default_while_tracing(self, project, True)",
        False,
        parameters=", project=True",
    ),
    "shape-in-tuple": Row(
        "leading = x.shape[:-1]\nsplit = (1, *leading, self.heads, -1)\nreturn self.fc(x).view(split)",
        "split = (1,) + leading + (self.heads, -1)",
    ),
    "nested": Row(
        "shape = x.shape\nif len(shape) == 3:\n    if shape[1] % 3:\n        n = 2\n"
        "        x = F.pad(x, (0, 0, 0, n))\nn = 3\nreturn self.fc(x) * n",
        "    if len(shape) == 3:\n        if shape[1] % 3:\n",
    ),
    "stock-root": Row(
        "return x",
        "symbolic_trace(nn.Sequential(norm))",
        False,
        ending=TRACED.replace("Net()", "nn.BatchNorm1d(4)").replace("model", "norm"),
    ),
    "layer-inside": Row("if x.size(1) > 2:\n    x = self.fc(x)\nreturn x", ""),
    "sets-attribute": Row("if x.size(1) > 2:\n    self.heads = 3\nreturn x", ""),
    "appends": Row("parts = [x]\nif x.size(1) > 2:\n    parts.append(-x)\nreturn torch.cat(parts)", ""),
    "attribute-may-be-unset": Row(
        "if x.size(1) > 9:\n    x = x * self.gain\nreturn x", "", init="if self.heads > 1:\n    self.gain = 2.0"
    ),
    "isinstance": Row(
        "if isinstance(x, torch.Tensor):\n    y = x\nelse:\n    y = x[-1]\nreturn self.fc(y)", "y = _index_if_needed(x)"
    ),
    "isinstance-layer": Row(
        "if isinstance(x, torch.Tensor):\n    return self.fc(x)\nreturn x[-1]", "(torch.Tensor, torch.fx.Proxy)", False
    ),
    # Arguments of the root
    "flag": Row(
        "if how == 'mean':\n    return x.mean(1)\nreturn x[:, 0]", "(how: str, x)", parameters=", how: str = 'mean'"
    ),
    "default-mask": Row(
        "if mask is None:\n    mask = torch.ones_like(x)\nreturn self.fc(x) * mask",
        "mask = _ones_like_if_needed(mask, x)",
        parameters=", mask: Optional[torch.Tensor] = None",
    ),
    "mask-stays-none": Row(
        "if mask is not None:\n    mask = mask[None]\nif mask is not None:\n    x = self.fc(mask)\nreturn x",
        "mask = _default_while_tracing(self, mask, None)",
        False,
        parameters=", mask=None",
    ),
    "derived-mask-stays-none": Row(
        "kept = None\nif mask is not None:\n    kept = mask[None]\nreturn self.gated(x, kept, twice)\n\n"
        "$def gated(self, x, gate, twice):\nif twice:\n    x = self.fc(x)\nreturn x if gate is None else x * gate",
        "mask, None)\n            twice = _default_while_tracing(self, twice, False)\n",
        False,
        parameters=", mask=None, twice=False",
    ),
    "concrete-args": Row(
        "if twice:\n    x = self.fc(x)\nif mask is not None:\n    x = self.fc(mask)\nreturn x",
        'concrete_args={"twice": False, "mask": None}',
        False,
        parameters=", twice=False, mask=None",
        ending=TRACED,
    ),
    "sequential": Row(
        "if 'shift' in more:\n    x = self.fc(x)\nreturn x",
        "symbolic_trace(nn.Sequential(model))",
        False,
        parameters=", **more",
        ending=TRACED,
    ),
    # Iteration and stars
    "map": Row(
        "qkv = self.fc(x).chunk(3, -1)\nq, k, v = map(torch.relu, qkv)\nreturn q + k * v",
        "map(torch.relu, (qkv[0], qkv[1], qkv[2]))",
    ),
    "comprehension": Row("a, b = [part.relu() for part in x.chunk(2, -1)]\nreturn a - b", "a, b = x.chunk(2, -1)\n"),
    "list-of-chunks": Row(
        "parts = list(self.fc(x).chunk(2, 1))\nparts.append(x)\nreturn torch.cat(parts, 1)",
        "parts = [first, second]",
        False,
    ),
    "split": Row(
        "return torch.cat([self.fc(part) for part in x.split([1, 3], 1)], 1)", "first, second = x.split([1, 3], 1)"
    ),
    "loop": Row(
        "total = x[0]\nfor row in x:\n    total = total * row\nreturn self.fc(total)",
        "total = _scale_total(x, total)",
    ),
    "view": Row("return x.relu().view(*x.shape)", "view(x.shape)"),
    "leading": Row("return x.view(*x.shape[:2], 2, 3)", "x.view(x.shape[0], x.shape[1], 2, 3)"),
    "unknown-rank": Row(
        "return self.fc(x).view(x.shape) + x.view(*x.shape[:-1], self.heads, -1).flatten(-2)",
        "x.view(x.shape[:-1] + (self.heads, -1))",
    ),
    "regroup": Row(
        "b, n, _, h = *x.shape, self.heads\nreturn x.view(b, n, h, -1)", "(b, n, _), h = x.shape, self.heads"
    ),
    "trailing": Row(
        "*_, n, d, dtype = *x.shape, x.dtype\nreturn x.view(-1, n * d).to(dtype)",
        "(n, d), dtype = x.shape[-2:], x.dtype",
    ),
    "middle": Row("b, *_, d = x.shape\nreturn x.view(b, -1, d)", "b, d = x.shape[0], x.shape[-1]"),
    # Numbers
    "len": Row("return x.sum(0) / len(x) / len(x.shape)", "x.size(0) / x.ndim"),
    "len-after-type-test": Row("if torch.is_tensor(x):\n    x = x.split(2, 1)\nreturn x[0] * len(x)", 'wrap("len")'),
    "star-chunks": Row("return torch.cat((self.fc(x), *x.chunk(2, -1)), -1)", "(self.fc(x), first, second)", False),
    "finfo": Row("return self.fc(x).clamp(min=-torch.finfo(x.dtype).max)", "_finfo(x).max"),
    "len-of-parts": Row("return x / len(x.split(1))", 'torch.fx.wrap("len")'),
    "len-of-a-list-too": Row(
        "sizes = [x.size(0), -1]\nreturn x.view(sizes).permute(list(range(len(sizes)))) / len(x.split(1))", "/ _len(x)"
    ),
    "len-of-an-item": Row("for rows in (x, [x, x]):\n    x = self.fc(x) / len(rows)\nreturn x", 'wrap("len")'),
    "floor-division": Row("return x[:, : 3 * int(x.size(1) / 3)]", "3 * (x.size(1) // 3)"),
    "floor-of-power": Row(
        "cell = self.heads**1\nreturn x[:, : int(x.size(1) // cell)]", "math.floor(x.size(1) // cell)"
    ),
    "floor-of-argument": Row(
        "return x[:, : int(x.size(1) / self.ratio)]",
        "math.floor(x.size(1) / self.ratio)",
        init="self.ratio = self.fc.in_features // 3",
    ),
    "negative-variable": Row("gap = 1 - x.size(1)\nreturn x + int(gap / 2)", "def _to_int(gap: int):"),
    "narrowed-optional": Row(
        "return self.gated(x, x)\n\n$def gated(self, x, gate: Optional[torch.Tensor]):\n"
        "if gate is not None:\n    if x.size(1) > 2:\n        x = x * gate\nreturn self.fc(x)",
        "x = _scale_if_needed(x, gate)",
        False,
    ),
    "floor": Row("return x[:, : int(x.size(-1) * 0.4)]", "math.floor(x.size(-1) * 0.4)"),
    "negative": Row("return x + int((1 - x.size(1)) / 2)", "def _to_int(x):"),
    "loop-count": Row("count = int(x.max() + 2)\nfor _ in range(count):\n    x = self.fc(x)\nreturn x", ""),
    "round": Row("return x * round(x.size(1) / 3)", 'torch.fx.wrap("round")'),
    "sqrt": Row("return x / np.sqrt(x.size(1))", "math.sqrt(x.size(1))"),
    "numpy": Row("return torch.from_numpy(np.sort(x.numpy()))", "@torch.fx.wrap"),
    "item": Row(
        "peak = x.abs().max().item()\nreturn x / (peak + 1e-6)", "peak = x.abs().max().detach()", False, target="trace"
    ),
    # Operations
    "zeros": Row("return x + torch.zeros(x.size(0), 1, 6)", "torch.zeros((x.size(0), 1, 6))"),
    "narrow": Row(
        "return x.sum(-1, True) + self.table[:, : x.size(1)]", "torch.narrow(self.table, 1, 0, x.size(1))", False
    ),
    "narrow-last": Row(
        "return self.table[..., 1 : 1 + x.size(1)]", "torch.narrow(self.table, -1, 1, x.size(1))", False
    ),
    "type": Row("return x.sum() + self.table.type(x.dtype)", "self.table.to(x.dtype)"),
    "as-tensor": Row("return torch.as_tensor(self.fc(x), dtype=torch.float64)", "self.fc(x).to(dtype=torch.float64)"),
    "many-faults": Row(
        "if x.dim() == 2:\n    x = x[None]\nif x.size(1) > 2:\n    x = x[:, :2]\n"
        "x = x.clone()\nx[0] = self.heads\nreturn x",
        "return _net_forward(x, self.heads)",
    ),
    "namesakes": Row(
        "y = self.fc(x)\nif x.size(1) > 2:\n    x = x[:, :2]\nif y.size(1) > 2:\n    y = y[:, -2:]\nreturn x + y",
        "y = _crop_if_needed_with_y(y)",
    ),
    "checks-in-a-loop": Row(
        "for size in x.shape:\n    if size % 2:\n        raise ValueError('odd')\nreturn self.fc(x)",
        "_check_x_shape(x)",
    ),
    "list-of-sizes": Row(
        "halves = [size // 2 for size in x.shape[1:]]\nreturn self.fc(x.reshape([-1, *halves]).repeat(1, 1, 2))",
        "halves = _compute_halves(x)",
        False,
    ),
    "typed-rank": Row(
        "extra, sizes = x.ndim - 2, x.shape\nfor axis in range(extra):\n    x = x / sizes[axis]\nreturn self.fc(x)",
        "(extra: int, x, sizes: list[int]):",
    ),
    "item-assignment": Row("y = self.fc(x)\ny[:, :2] = 0\nreturn y", "y = _write_into_y(y)"),
    "alias": Row("y = self.fc(x)\npart = y[:, :2]\npart *= 2\nreturn y", "part.mul_(2)"),
    "buffer": Row("self.table += x.sum()\nreturn self.table * x.mean()", "self.table.add_(x.sum())"),
    "noise": Row("return x + torch.randn(6)", "torch.randn(6, device=x.device)", False, ending=NOISY),
    "print": Row("print('here')\nreturn x", "if not torch.compiler.is_compiling():", target="compile"),
    # einops
    "einops": Row("return rearrange(x, 'b n d -> b d n')", 'from torch import nn\n\ntorch.fx.wrap("rearrange")\n'),
    "einops-module": Row(
        "return self.fc(einops.repeat(x, 'b n d -> (h b) n d', h=self.heads))", "self.fc(_repeat(x, self.heads))"
    ),
    "einops-layers": Row(
        "return self.pool(x)",
        "TraceableReduce('b h n d",
        False,
        "self.pool = nn.Sequential(Rearrange('b (h n) d -> b h n d', h=2), Reduce('b h n d -> b d', 'max'))",
    ),
    # Submodules
    "dropout": Row(
        "return F.dropout(F.dropout(x, self.dropout, self.training), p=self.dropout, training=self.training)",
        "self.drop(self.drop(x))",
        False,
        ending=TRAINED,
    ),
    "dropout-rates": Row(
        "return F.dropout1d(x, self.attention_dropout, self.training) + F.dropout(x, 0.1, self.training)",
        "self.attention_drop = nn.Dropout1d(self.attention_dropout)",
        False,
        init="self.attention_dropout = self.drop = 0.2",
        ending=TRAINED,
    ),
    "dropout-local-rate": Row("rate = self.dropout / 2\nreturn F.dropout(x, rate, self.training)", "", ending=TRAINED),
    "built": Row("return nn.Softmax(dim=self.heads)(x)", "self.softmax = nn.Softmax(dim=self.heads)", False),
    "built-from-input": Row("return nn.AvgPool1d(x.size(2))(x)", ""),
    "list": Row(
        "for layer in self.layers:\n    x = layer(x)\nreturn x",
        "nn.ModuleList([nn.Linear(6, 6) for",
        False,
        "self.layers = [nn.Linear(6, 6) for _ in range(2)]",
    ),
    "dict": Row("return self.by_name['a'](x)", "nn.ModuleDict({'a'", False, "self.by_name = {'a': nn.Linear(6, 6)}"),
    "mixed-list": Row("return self.steps[1](self.steps[0](x))", "", init="self.steps = [nn.Linear(6, 6), torch.relu]"),
}
CASES = {name: parse(name, {ENTRY: row.program}) for name, row in ROWS.items()}


@pytest.fixture(scope="module")
def fixed(linter):
    def run(target, unsafe):
        return linter.fixed([CASES[name] for name, row in ROWS.items() if row.target == target], target, unsafe=unsafe)

    return functools.cache(run)


@pytest.mark.parametrize("name", ROWS)
def test_rewrite(name, fixed, frameworks):
    row, case = ROWS[name], CASES[name]
    assert not frameworks.eager_failure(case)
    assert frameworks.failure(case, row.target)
    after = fixed(row.target, not row.safe or not row.expected)[case]
    text = after.files[ENTRY]
    if not row.expected:
        assert after.files == case.files
        return
    assert row.expected in text, text
    assert not frameworks.failure(after, row.target), text
    if row.safe:
        assert not frameworks.harm(case, after, safe=True), text
        assert case.is_scenario or not frameworks.failure(after, "export") or frameworks.failure(case, "export"), text
    else:
        assert not frameworks.harm(case, after, safe=False), text
        assert name in ("list", "dict") or not frameworks.change(case, after), text
        assert frameworks.failure(fixed(row.target, False)[case], row.target), "an unsafe fix was applied unasked"


@pytest.mark.parametrize("unit", ["\t", "  "])
def test_moved_code_keeps_the_indentation_of_its_file(unit, linter):
    case = parse("", {ENTRY: ROWS["elif"].program.replace("    ", unit)})
    text = linter.fixed([case], "fx", unsafe=False)[case].files[ENTRY]
    assert f"\n{unit}elif x.size(1) > 2:  # long\n{unit * 2}y = x[:, :2]\n{unit}else:\n" in text
