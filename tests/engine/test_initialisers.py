"""Weight initialisation is left out only where that changes no result."""

import pytest

from modellint.interpreter import Function

NET = """
from functools import partial
def walk(fn, module, name=""):
    for child_name, child in module.named_children():
        walk(fn, child, name + "." + child_name)
    fn(module, name)
def replace(module):
    module.act = lambda x: x
def fill(module, name="", std=0.02):
    if isinstance(module, nn.Linear):
        nn.init.normal_(module.weight, std=std)
        module.bias.data.zero_()
    elif hasattr(module, "init_weights"):
        module.init_weights()
    if name.endswith("head"):
        {head}
class Block(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.linear, self.n, self.extras = nn.Linear(4, 4), n, []
    def init_weights(self):
        {own}
    def forward(self, x):
        return self.linear(x)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*[Block(n) for n in range(80)])
        self.head = Block(-1)
        {call}
    def forward(self, x):
        return self.head(self.blocks(x))
"""
WALK, FILL = "walk(partial(fill, std=1.0), self)", "nn.init.ones_(self.linear.weight)"


@pytest.fixture
def ran(monkeypatch):
    names, run = [], Function.run
    monkeypatch.setattr(Function, "run", lambda self, *args: names.append(self.name) or run(self, *args))
    return names


@pytest.mark.parametrize("call", [WALK, "self.apply(fill)", "self.head.init_weights()"])
def test_an_initialiser_that_only_fills_tensors_is_not_run(analyse, ran, call):
    analysis = analyse(NET.format(head="pass", own=FILL, call=call))
    assert not analysis.findings and not analysis.coverage.gaps
    assert not {"fill", "init_weights"} & set(ran)


def test_exact_runs_it(analyse, ran):
    analyse(NET.format(head="pass", own=FILL, call=WALK), exact=True)
    assert ran.count("init_weights") == 81


@pytest.mark.parametrize(
    ("head", "own"),
    [
        ("module.act = lambda x: x", FILL),
        ("replace(module)", FILL),
        ("setattr(module, 'act', lambda x: x)", FILL),
        ("module.extras.append(lambda x: x)", FILL),
        ("module.register_forward_hook(lambda *args: None)", FILL),
        ("change = replace; change(module)", FILL),
        ("[replace][0](module)", FILL),
        ("walk(lambda part, name: replace(part), module.linear)", FILL),
        ("pass", "self.act = lambda x: x"),
        ("pass", "replace(self)"),
    ],
)
def test_one_that_may_change_a_layer_is_run(analyse, head, own):
    findings = analyse(NET.format(head=head, own=own, call=WALK), targets=("pickle",)).findings
    assert [finding.code[:3] for finding in findings] == ["ML3"]


@pytest.mark.parametrize(
    "call",
    [
        "self.apply(nn.utils.parametrizations.weight_norm)",
        "walk(lambda part, name: part.apply(nn.utils.parametrizations.weight_norm), self)",
        "self.apply(Replacer())",
        "self.apply(lambda part: hasattr(part, 'register_forward_hook') and part.register_forward_hook(lambda *a: 0))",
    ],
)
def test_so_is_one_that_is_no_function_in_source(analyse, call):
    replacer = "class Replacer:\n    def __call__(self, module):\n        replace(module)\n"
    findings = analyse(replacer + NET.format(head="pass", own=FILL, call=call), targets=("pickle",)).findings
    assert {finding.code[:3] for finding in findings} == {"ML3"}


@pytest.mark.parametrize("call", ["run(model, x)", "outer(model, x)"])
def test_a_function_that_calls_the_model_is_run(found, call):
    script = "def run(model, x):\n    model(x)\ndef outer(model, x):\n    run(model, x)\n"
    script += f"model, x = Net(), torch.ones(2, 5)\n{call}\n"
    assert found(NET.format(head="pass", own=FILL, call=WALK) + script) == [("error", "wrong-width")]


TWICE = """
from ppq import TorchExecutor
from ppq.api import load_onnx_graph
class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        for _ in range(20):
            for _ in range(20):
                pass
        self.entry, self.norm = nn.LayerNorm(8), nn.LayerNorm(8)
        self.apply(self.fill)
    def fill(self, module):
        if isinstance(module, nn.LayerNorm):
            nn.init.{}(module.weight)
            nn.init.normal_(module.bias)
    def forward(self, x):
        return self.norm(self.entry(x).tanh()) + self.norm(x)
torch.onnx.export(Pair(), (torch.randn(1, 4, 8),), "pair.onnx", opset_version=13, dynamo=False)
TorchExecutor(load_onnx_graph("pair.onnx"), device="cpu")
"""


@pytest.mark.parametrize(("filler", "expected"), [("normal_", []), ("ones_", ["reused-twin-parameter"])])
def test_it_is_run_after_all_when_a_tool_asks_which_weights_are_equal(found, filler, expected):
    assert [name for _, name in found(TWICE.format(filler), targets=("ppq",))] == expected
