"""Small random models, from a grammar of `forward` bodies. The grammar does not say which of them trace.

Every statement maps a tensor `x` of shape (2, 4) to another, so every model runs eagerly.
"""

import textwrap

NUMBERS = [
    "2",
    "self.width",
    "len(self.names)",
    "len(self.layers)",
    "self.fc.out_features",
    "self.offset.shape[0]",
    "self.fc.weight.shape[0]",
    "x.size(0)",
    "x.shape[1]",
    "x.dim()",
    "x.numel()",
    "len(x)",
    "({number} + {number})",
    "({number} * 2 // 2)",
    "int({number})",
    "max({number}, 1)",
    "math.ceil({number} / 2)",
    "twice({number})",
]
TESTS = [
    "self.on",
    "self.off",
    "self.kind == 'wide'",
    "self.missing is None",
    "x is None",
    "isinstance(x, (list, tuple))",
    "torch.jit.is_scripting()",
    "x.sum() > 0",
    "x.dtype == torch.float16",
    "{number} > 2",
    "{number} == {number}",
    "not {test}",
    "({test} and {test})",
    "({test} or {test})",
]
TENSORS = [
    "x",
    "self.fc({tensor})",
    "self.act({tensor})",
    "torch.tanh({tensor})",
    "({tensor} + self.offset)",
    "({tensor} * {number})",
    "({tensor} / math.sqrt({number}))",
    "({tensor} if {test} else {tensor})",
    "{tensor}.view(x.size(0), -1)",
    "{tensor}.reshape(x.shape)",
    "{tensor}.reshape(*x.shape)",
    "torch.cat({tensor}.chunk(2, 1), 1)",
    "torch.cat([part.relu() for part in {tensor}.chunk(2, 1)], 1)",
    "sum(layer({tensor}) for layer in self.layers)",
    "torch.where(x > 0, {tensor}, x)",
    "({tensor} + torch.zeros(x.size(0), 4))",
    "({tensor} + torch.zeros((x.size(0), 4)))",
    "({tensor} + x.new_zeros(x.size(0), 4))",
    "({tensor} + self.offset[: x.size(1)])",
    "({tensor} + self.fc.bias[: x.size(1)])",
    "nn.ReLU()({tensor})",
    "clipped({tensor})",
    "hidden({tensor})",
]
STATEMENTS = [
    "x = {tensor}",
    "x = {tensor}",
    "x = x + {tensor}",
    "rows, columns = x.shape\nx = x.view(rows, columns)",
    "left, right = x.chunk(2, 1)\nx = torch.cat([right, left], 1)",
    "rows, *rest = x.shape\nx = x * rows",
    "x = x.clone()\nx[:, 0] = 0",
    "count = {number}\nx = x * count",
    "assert {number} > 0",
    "torch._assert({number} > 0, 'empty')",
    "if {test}:\n{block}",
    "if {test}:\n{block}\nelse:\n{block}",
    "if {test}:\n    return x",
    "for _ in range({number}):\n{block}",
    "for layer in self.layers:\n    x = layer(x)",
    "with torch.no_grad():\n{block}",
]
CALLS = ["x = self.child(x, {test})", "x = self.child(x)", "x = self.step(x)"]

PROGRAM = """\
import math

import torch
from torch import fx, nn


def twice(number):
    return number * 2


def clipped(x):
    return x.clamp(max=1) if x.size(1) > 2 else x


def hidden(x):
    return x.clamp(min=-1) if x.size(1) > 2 else x


fx.wrap("hidden")


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(2))
        self.register_buffer("offset", torch.ones(4))
        self.act = nn.GELU()
        self.names = ["a", "b", "c"]
        self.width, self.kind, self.missing = 4, "wide", None
        self.on, self.off = True, False


class Child(Base):
    def forward(self, x, extra=False):
        if extra:
{extra}
        return x


class Net(Base):
    def __init__(self):
        super().__init__()
        self.child = Child()

    def step(self, x):
{step}
        return x

    def forward(self, x):
{forward}
        return x


{ending}
"""
TRACING = "def scenario():\n    fx.symbolic_trace(Net().eval())"
COMPARING = "def build():\n    return Net(), [(torch.rand(2, 4),), (-torch.rand(2, 4),)]"

DEEPEST = 3


def program(random, ending=TRACING):
    def block(indent, calls=()):
        statements = [expand(random.choice([*STATEMENTS, *calls * 2]), 0) for _ in range(random.randint(1, 2))]
        return textwrap.indent("\n".join(statements), " " * indent)

    def expand(template, depth):
        def choose(options):
            flat = [option for option in options if "{" not in option]
            return expand(random.choice(options if depth < DEEPEST - 1 else flat), depth + 1)

        class Holes(dict):
            def __missing__(self, name):
                if name == "block":
                    return textwrap.indent(choose(STATEMENTS), "    ")
                return choose({"number": NUMBERS, "test": TESTS, "tensor": TENSORS}[name])

        return template.format_map(Holes())

    return PROGRAM.format(extra=block(12), step=block(8), forward=block(8, CALLS), ending=ending)
