"""Work that is done once for several layers or tools finds all that doing it for each would."""

import subprocess
import sys

import pytest

from modellint.interpreter import Function
from modellint.lint.editor import as_operand
from modellint.tools.tinynn.mode import TinyNN
from modellint.tools.torchscript.compiler.body import Body

STACK = """
from typing import Final
class Block(nn.Module):
    {declared}
    def __init__(self, n):
        super().__init__()
        self.linear, self.n, self.scale = nn.Linear(4, 4), n, {scale}
        self.pair = (1, 2.0)
    def forward(self, x):
        return {result}
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*[Block(n) for n in range(64)])
    def forward(self, x):
        return self.blocks(x)
"""
RESIZED = "F.interpolate(self.linear(x), scale_factor=self.scale)"


def counted(monkeypatch, cls, name):
    calls, original = [], getattr(cls, name)
    monkeypatch.setattr(cls, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_blocks_that_differ_in_numbers_are_compiled_once(found, monkeypatch):
    compiled = counted(monkeypatch, Body, "compile")
    assert found(STACK.format(declared="", scale="n + 1.0", result=RESIZED), targets=("script",)) == []
    assert len(compiled) == 2


def test_a_block_whose_attribute_has_another_type_is_compiled_too(analyse):
    source = STACK.format(declared="", scale="2 if n == 39 else 2.0", result=RESIZED)
    (finding,) = analyse(source, targets=("script",)).findings
    assert "scale_factor" in finding.message


def test_the_value_of_a_constant_tells_blocks_apart(found, monkeypatch):
    compiled = counted(monkeypatch, Body, "compile")
    found(
        STACK.format(declared="scale: Final[int]", scale="n % 2", result="x * self.pair[self.scale]"),
        targets=("script",),
    )
    assert len(compiled) == 3


@pytest.mark.parametrize(
    ("scale", "result", "names"),
    [("None", "F.gelu(x)", []), ("F.gelu if n == 39 else nn.GELU()", "self.scale(x)", ["captured-builtin"])],
)
def test_tinynn_runs_only_if_the_plain_run_met_a_captured_builtin(found, monkeypatch, scale, result, names):
    runs = counted(monkeypatch, TinyNN, "__init__")
    assert [name for _, name in found(STACK.format(declared="", scale=scale, result=result))] == names
    assert len(runs) == len(names)


def test_loading_every_rule_leaves_libcst_alone():
    code = "import sys; from modellint.engine import loading; loading.load(); sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("code", ["x", "a.b(c)[0]", "[a, b]", "(a + b)", "(a, b)", "(1)"])
def test_an_operand_that_binds_is_kept(code):
    assert as_operand(code) == code


@pytest.mark.parametrize("code", ["a + b", "(a) + (b)", "-x", "a, b", "a if b else c", "1", "a + b[0]", "lambda: x"])
def test_any_other_gets_parentheses(code):
    assert as_operand(code) == f"({code})"


GUARDED = """
class Block(nn.Module):
    def forward(self, x):
        if x.sum() > 0:
            raise KeyError
        return x
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = Block()
        for n in range(30):
            for m in range(10):
                self.n = n
def main():
    net, x = Net(), torch.ones(2)
    try:
        net.block(x)
    except KeyError:
        pass
    try:
        net.block(x)
    except KeyError:
        net.act = lambda x: x
    pickle.dumps(net)
"""


def test_each_try_block_sees_what_a_repeated_call_raises(found):
    assert "stored-lambda" in [name for _, name in found(GUARDED, targets=("pickle",))]


def test_a_call_that_raises_nothing_is_not_repeated_in_another_try_block(found, monkeypatch):
    runs = counted(monkeypatch, Function, "run")
    assert found(GUARDED.replace("raise KeyError", "x = -x"), targets=("pickle",)) == []
    assert [function.qualname for function, *_ in runs].count("Block.forward") == 1


DECODER = """
class Layer(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.index = index
        self.linear = nn.Linear({width}, 4)
    def forward(self, x):
        {body}
        return self.linear(x)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Layer(index) for index in range(64)])
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
torch.export.export(Net(), (torch.randn(2, 4),))
"""


def test_layers_that_only_keep_their_index_run_once(found, monkeypatch):
    ran = counted(monkeypatch, Function, "run")
    assert found(DECODER.format(width=4, body="pass"), targets=("export",)) == []
    assert sum(function.qualname == "Layer.forward" for function, *_ in ran) <= 4


@pytest.mark.parametrize("index", ["self.index", "getattr(self, 'index')", "vars(self)['index']"])
def test_an_index_that_is_read_tells_layers_apart(analyse, index):
    source = DECODER.format(width=4, body=f"x = -x if {index} == 50 and x.sum() > 0 else x")
    assert [finding.location.start.row for finding in analyse(source, targets=("export",)).findings] == [8]


def test_so_does_a_size_that_comes_from_it(found):
    source = DECODER.format(width="5 if index == 50 else 4", body="pass")
    assert [name for _, name in found(source, targets=("eager",))] == ["wrong-width"]


PICKER = """
TABLE = {{"relu": F.relu, 1: F.gelu}}
def pick(key):
    return TABLE[key]
def activate(key, x):
    return TABLE[key](x)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.name, self.number, self.table = "relu", 1, dict(TABLE)
        self.weight, self.layers = nn.Parameter(torch.ones(4)), nn.ModuleList([nn.ReLU()])
    def forward(self, x):
        {}
"""


@pytest.mark.parametrize(
    "body",
    [
        "return TABLE[self.name](x)",
        "return self.table['relu'](x)",
        "act = TABLE[self.number]; return act(x)",
        "act = pick(self.number); return act(x)",
        "return activate(self.name, x)",
    ],
)
def test_torchscript_runs_unasked_where_there_may_be_a_lookup(analyse, body):
    source = PICKER.format(body)
    asked = [one.location for one in analyse(source, targets=("script",)).findings if one.code == "ML102"]
    assert asked and [one.location for one in analyse(source).findings if one.code == "ML102"] == asked


@pytest.mark.parametrize("body", ["return self.layers[0](x)", "return x[self.number] * torch.exp(self.weight)"])
def test_and_not_where_an_index_picks_a_layer_or_an_item(found, monkeypatch, body):
    compiled = counted(monkeypatch, Body, "compile")
    assert found(PICKER.format(body)) == [] and not compiled
