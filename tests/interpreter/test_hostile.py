"""Code that would never end, or would fill the memory, is checked promptly and costs no other finding.

Each batch runs in a process with a cap on memory, so that a regression fails the test instead of the machine.
"""

import json
import subprocess
import sys

import pytest

MODEL = """\
import copy, functools, itertools, math, re
import torch
from torch import nn


class Hostile(nn.Module):
    def __init__(self, flag):
        super().__init__()
{body}
        self.kept = x
        self.text = f"{{x}}", x == x, x in [x], len(x), copy.deepcopy(x), sum(x), sorted(x), {{x: 1}}

    def forward(self, y):
        return torch.cat([y, *self.kept]), self.kept


class Bystander(nn.Module):
    def __init__(self):
        super().__init__()
        self.act = lambda y: y
"""
DOUBLING = "for _ in range(200):\n    "
BODIES = {
    "endless recursion": "def f(n): return f(n + 1)\nx = f(0)",
    "branching recursion": "def f(n): return [f(n + i) for i in range(200)]\nx = f(0)",
    "a model that builds itself": "x = [Hostile(flag) for _ in range(50)]",
    "endless loops": "x = 0\nwhile True:\n    while True:\n        while True:\n            while True: x += 1",
    "nested loops": "x = [0 for a in range(200) for b in range(200) for c in range(200) for d in range(200)]",
    "an endless generator": "def g():\n    while True: yield from g()\nx = list(g())",
    "endless iterators": "x = list(itertools.count()), list(itertools.cycle([1])), list(itertools.repeat(1, 10**12))",
    "a huge product": "x = list(itertools.product(range(200), range(200), range(200), range(200), repeat=9))",
    "huge sequences": "x = [0] * 10**12, list(range(10**9)), 'x' * 10**12, (1,) * 2**62, bytes(10**12)",
    "huge numbers": "x = 10**10**10, 1 << 10**12, pow(9, 9**9), math.factorial(10**9), round(1, -10**9), 1e308**9",
    "deep stock layers": "x = nn.LSTM(4, 4, 10**9), nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2), 10**9)",
    "distant axes": (
        "t, far = torch.as_tensor(flag), -10**10\n"
        "x = t.unsqueeze(far), t.flatten(far), t.transpose(far, -1), t.sum(far), torch.cat([t, t], far), t.size(far)\n"
        "x = t.chunk(2, far), torch.stack([t], far), t.unflatten(far, (2, 2)), torch.tensordot(t, t, -far), t.max(far)"
    ),
    "wide formats": "x = f'{1:{10**12}}', '%999999999999d' % 1, '{:999999999999}'.format(1), 'a'.zfill(10**12)",
    "a doubling text": f"x = 'ab'\n{DOUBLING}x = x.replace('a', x) + x.join([x, x])",
    "a doubling number": f"x = 3\n{DOUBLING}x = x * x",
    "a doubling list": f"x = [1]\n{DOUBLING}x = [*x, *x]",
    "doubling arguments": f"def f(*a): return a\nx = (1,)\n{DOUBLING}x = f(*x, *x)",
    "a doubling tuple tree": f"x = (flag,)\n{DOUBLING}x = (x, x)",
    "a doubling list tree": f"x = [1]\n{DOUBLING}x = [x, x]",
    "a doubling dict tree": f"x = {{}}\n{DOUBLING}x = {{1: x, 2: x}}",
    "a doubling tree of choices": f"x = (1,)\n{DOUBLING}x = (x, x) if flag.next() else (x, (x,))",
    "a doubling layer tree": f"x = nn.ReLU()\n{DOUBLING}x = nn.Sequential(x, x)",
    "a call of a layer tree": "x = nn.ReLU()\nfor _ in range(40):\n    x = nn.Sequential(x, x)\nx(1)",
    "a doubling partial": f"x = print\n{DOUBLING}x = functools.partial(x, x, x)\nx()",
    "a doubling closure": f"x = abs\n{DOUBLING}x = (lambda f: lambda v: f(f(v)))(x)\nx(1)",
    "a list inside itself": "x = []\nx.append(x)\nx.append((x, {1: x}))",
    "a dict inside itself": "x = {}\nx['a'] = x\nx['b'] = (x, [x])\nself.child = nn.ModuleDict(x)",
    "a model inside itself": "self.me = self\nx = nn.Sequential(self, self)\nx.append(x)\nx(1)",
    "a partial inside itself": "x = []\nx.append(functools.partial(print, x))\nx[0]()",
    "an object that is its own call": "class C: pass\nx = C()\nC.__call__ = x\nx()",
    "an attribute hook that loops": "class C:\n    def __getattr__(s, n): return s.other\nx = C().a",
    "a property that loops": "class C:\n    @property\n    def a(s): return s.a + s.a\nx = C().a",
    "a tower of classes": f"class C: pass\n{DOUBLING}class C(C, C): pass\nx = C()",
    "many open conditions": "x = 0\n" + "".join(f"if flag.a{n}: x = (x, '{n}')\n" for n in range(60)),
    "nested open conditions": "x = " + " ".join(f"(flag.a{n} or flag.b{n}) and" for n in range(40)) + " 1",
    "a backtracking pattern": "x = re.match('(a+)+$', 'a' * 60 + 'b'), re.split('(a|aa)*c', 'a' * 60)",
}
RUN = """
import json, resource, sys
from modellint.engine import Session
from modellint.settings import Settings
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
root, *files = sys.argv[1:]
session = Session(Settings(verdicts=True), root)
for file in files:
    resource.setrlimit(resource.RLIMIT_CPU, (int(resource.getrusage(0).ru_utime) + {patience}, resource.RLIM_INFINITY))
    analysis = session.check([file], [file])
    print(json.dumps([[f.symbol for f in analysis.findings], [f.message for f in analysis.failures]]), flush=True)
"""
PATIENCE = 30
"""Seconds of CPU time for one file, after which it is taken never to end."""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    files = {name: folder / f"m{number}.py" for number, name in enumerate(BODIES)}
    for name, file in files.items():
        file.write_text(MODEL.format(body="\n".join(" " * 8 + line for line in BODIES[name].splitlines())))
    found = []
    while pending := list(files.values())[len(found) :]:
        command = [sys.executable, "-c", RUN.format(patience=PATIENCE), folder, *pending]
        run = subprocess.run(command, capture_output=True, text=True)
        found += map(json.loads, run.stdout.splitlines())
        if run.returncode:
            found.append([[], [f"ended with status {run.returncode}: {run.stderr[-300:]}"]])
    return dict(zip(files, found))


@pytest.mark.parametrize("name", BODIES)
def test_it_ends(outcomes, name):
    symbols, failures = outcomes[name]
    assert not failures
    assert "Bystander.__init__" in symbols
