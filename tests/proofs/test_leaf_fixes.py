"""The last resort under FX, and the default that a root takes, on models that really run before and after."""

import textwrap

import pytest

from tests.proofs.labels import ENTRY, parse

PROGRAM = """\
import torch
from torch import nn


class Part({base}):
    def __init__(self):
        super().__init__({arguments})
        self.fc = {layer}

    def forward(self, x):
{inner}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.part = nn.Linear(6, 6), Part()

    def forward(self, x):
{outer}


def build():
    return Net(), [(torch.rand(2, 4, 6),), (-torch.rand(2, 4, 6),)]
"""
BRANCH = "if x.size(1) > 2:\n    x = self.fc(x)\n"
CALL = "return self.part(self.stem(x))"


def program(inner, outer=CALL, layer="nn.Linear(6, 6)", base="nn.Module", arguments=""):
    inner, outer = (textwrap.indent(part, " " * 8) for part in (inner, outer))
    return PROGRAM.format(inner=inner, outer=outer, layer=layer, base=base, arguments=arguments)


MENDED = {
    "branch": program(BRANCH + "return x"),
    "loop": program("for _ in range(x.size(1)):\n    x = self.fc(x)\nreturn x"),
    "pair": program(BRANCH + "return x, -x", "a, b = self.part(x)\nreturn self.stem(a) * b"),
    "stock": program(
        "return super().forward(x.transpose(1, 2)).transpose(1, 2)", base="nn.BatchNorm1d", arguments="6", layer="None"
    ),
}
REFUSED = {
    "most-of-the-model": program(BRANCH + "return x", layer="nn.Sequential(*(nn.Linear(6, 6) for _ in range(3)))"),
    "may-give-none": program(BRANCH + "return x, None", "a, b = self.part(x)\nreturn a if b is None else b"),
    "leaves-an-attribute": program(BRANCH + "self.last = x\nreturn x", "return self.part(x) + self.part.last"),
    "not-called": program(BRANCH + "return x", "return self.part.forward(x)"),
}
PLAIN = program("if x.size(1) > 2:\n    x = x[:, :2]\nreturn self.fc(x)")
FOLLOWS_THE_MODE = program("return x * 2 if self.training else x", layer="None").replace(
    "def build():",
    "def scenario():\n    graph, x = torch.fx.symbolic_trace(Net()), torch.ones(6)\n"
    "    graph.eval()\n    assert torch.equal(graph(x), graph.stem(x))\n\n\ndef inputs():",
)
CASES = {
    name: parse(name, {ENTRY: text})
    for name, text in {**MENDED, **REFUSED, "plain": PLAIN, "mode": FOLLOWS_THE_MODE}.items()
}


@pytest.fixture(scope="module")
def fixed(linter):
    return linter.fixed(list(CASES.values()), "fx", unsafe=True)


@pytest.mark.parametrize("name", [*MENDED, "mode"])
def test_a_layer_that_nothing_else_mends_becomes_a_leaf(name, fixed, frameworks):
    case, after = CASES[name], fixed[CASES[name]]
    assert frameworks.failure(case, "fx")
    assert "class Part(FxLeaf, nn." in after.files[ENTRY]
    assert not frameworks.failure(after, "fx")
    assert not frameworks.change(case, after)


@pytest.mark.parametrize("target", ["script", "compile", "export", "pickle"])
def test_the_mixin_breaks_no_other_target(target, fixed, frameworks):
    assert not frameworks.failure(fixed[CASES["branch"]], target)


@pytest.mark.parametrize("name", [*REFUSED, "plain"])
def test_no_leaf_where_it_would_be_wrong_or_needless(name, fixed):
    assert "FxLeaf" not in fixed[CASES[name]].files[ENTRY]


def test_a_model_that_takes_its_default_as_the_root_keeps_its_argument_as_a_child(linter, frameworks):
    model = program("return x", "return x if mask is None else self.stem(mask)")
    case = parse(
        "", {ENTRY: model.replace("Part()\n\n    def forward(self, x", "Part()\n\n    def forward(self, x, mask=None")}
    )
    text = linter.fixed([case], "fx", unsafe=True)[case].files[ENTRY].partition("def build")[0]
    assert "_default_while_tracing" in text
    scenario = """\
class Parent(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = Net()

    def forward(self, x):
        return self.net(x, -x)

def scenario():
    parent, x = Parent(), torch.ones(6)
    assert torch.equal(torch.fx.symbolic_trace(parent)(x), parent(x))
    graph = torch.fx.symbolic_trace(parent.net)
    assert torch.equal(graph(x), x)
    try:
        graph(x, x)
    except AssertionError as error:
        assert str(error) == "traced for mask=None"
    else:
        raise AssertionError("the mask was ignored")
"""
    assert not frameworks.failure(parse("", {ENTRY: text + scenario}), "fx")


SHRINK = """\
import torch


{}def shrink(x):
    try:
        if x.size(1) > 2:
            return x[:, :2]
    finally:
        pass
    return x
"""


@pytest.mark.parametrize("decorator", ["@torch.fx.wrap\n", ""])
def test_a_function_is_wrapped_in_the_file_that_calls_it(decorator, linter, frameworks):
    main = "from tools import shrink\n" + program("return x", "return self.stem(shrink(x))")
    case = parse("", {ENTRY: main, "tools.py": SHRINK.format(decorator)})
    assert frameworks.failure(case, "fx")
    after = linter.fixed([case], "fx", unsafe=not decorator)[case]
    assert 'torch.fx.wrap("shrink")' in after.files[ENTRY]
    assert after.files["tools.py"] == case.files["tools.py"]
    assert not frameworks.failure(after, "fx")


QUANTIZED = """\
def scenario():
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx

    x = torch.rand(2, 4, 6)
    prepared = prepare_fx(Net().eval(), get_default_qconfig_mapping(), (x,))
    prepared(x)
    assert convert_fx(prepared)(x).shape == Net()(x).shape
"""


@pytest.mark.parametrize("inner", [BRANCH + "return x", "return self.fc(x).view(*x.shape[:-1], 2, -1)"])
def test_the_fixed_model_quantizes(inner, linter, frameworks):
    case = parse("", {ENTRY: program(inner).partition("def build")[0] + QUANTIZED})
    assert frameworks.failure(case, "fx")
    assert not frameworks.failure(linter.fixed([case], "fx", unsafe=True)[case], "fx")


def test_a_type_test_written_for_torchscript_still_scripts(linter, frameworks):
    inner = "if torch.jit.isinstance(x, torch.Tensor):\n    x = self.fc(x)\nreturn x"
    case = parse("", {ENTRY: program(inner)})
    assert frameworks.failure(case, "fx")
    after = linter.fixed([case], "fx", unsafe=True)[case]
    assert "if _is_proxy(x) or " in after.files[ENTRY]
    assert not frameworks.failure(after, "fx")
    assert not frameworks.failure(after, "script")
