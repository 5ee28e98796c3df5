"""Which models are judged, with which arguments, and how grave a finding is."""

import re

import pytest

from modellint.engine.loading import load
from modellint.interpreter.described import HANDLERS

FLAGGED = """
class Cell(nn.Module):
    def forward(self, x, double=False):
        return x * 2 if double else x
"""
PARENT = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = Cell()
    def forward(self, x):
        return self.cell(x, double=True)
"""
SWITCH = """
class Net(nn.Module):
    def __init__(self, kind="lambda"):
        super().__init__()
        self.act = (lambda x: x * 2) if kind == "lambda" else nn.ReLU()
    def forward(self, x):
        return self.act(x)
"""
BRANCH = """
class Net(nn.Module):
    def forward(self, x):
        return x if x.shape[0] > 1 else -x
"""


def test_a_root_argument_is_traced(found):
    assert found(FLAGGED, targets=("fx",)) == [("warning", "traced-branch")]


def test_what_fails_only_on_its_own_is_info_for_a_child(found):
    assert found(FLAGGED + PARENT, targets=("fx",)) == [("info", "traced-branch")]


def test_so_it_is_when_the_parent_is_in_another_file(found):
    others = {"net.py": "from main import Cell\n" + PARENT}
    assert found(FLAGGED, ["main.py"], others, targets=("fx",)) == [("info", "traced-branch")]


def test_model_makes_a_child_the_root(found):
    assert found(FLAGGED + PARENT, targets=("fx",), models=("Ce*",)) == [("warning", "traced-branch")]
    assert found(FLAGGED + PARENT, targets=("fx",), models=("main.Net",)) == []


def test_defaults_count_when_nothing_calls_the_class(found):
    assert found(SWITCH) == [("warning", "stored-lambda")]


OPTIONS = {
    "lambda": "if scale:\n    self.act = lambda x: x * 2",
    "expression": "self.act = nn.ReLU() if scale is None else (lambda x: x * scale)",
    "attribute": "self.scale = scale\nif self.scale == 'two':\n    self.act = lambda x: x * 2",
    "hook": "def show(module, inputs, output):\n    print(output)\nif scale:\n    self.act.register_forward_hook(show)",
    "method": "if scale:\n    self.double()",
}


def with_option(lines, name="Block"):
    body = "".join(f"        {line}\n" for line in ["super().__init__()", "self.act = nn.ReLU()", *lines.split("\n")])
    methods = "    def double(self):\n        self.act = lambda x: x * 2\n"
    methods += "    def forward(self, x):\n        return self.act(x)\n"
    return f"class {name}(nn.Module):\n    def __init__(self, width, scale=None):\n{body}{methods}"


@pytest.mark.parametrize("kind", OPTIONS)
def test_an_option_that_is_off_by_default_gives_a_warning_and_no_verdict(analyse, kind):
    parent = PARENT.replace("Cell()", "Block(4)").replace(", double=True", "")
    analysis = analyse(with_option(OPTIONS[kind]) + parent, verdicts=True)
    (finding,) = analysis.findings
    assert (finding.severity, finding.code[:3]) == ("warning", "ML3")
    assert re.search(r"Only if `.*scale.*` is \w+\.$", finding.message)
    assert {v[1:3] for model in analysis.models for v in model.verdicts if v.target == "pickle"} == {(0, 0)}


def test_other_options_are_left_alone_for_a_private_class_or_a_real_call(found):
    assert found(with_option(OPTIONS["lambda"], "_Block")) == []
    assert found(with_option(OPTIONS["lambda"]), others={"train.py": "from main import Block\nm = Block(4)"}) == []
    assert found(with_option("if scale:\n    self.order = sorted([1, 2], key=lambda n: -n)")) == []


def test_call_site_values_win_over_defaults(found):
    assert found(SWITCH, ["main.py"], {"train.py": "from main import Net\nmodel = Net('relu')"}) == []


def test_a_helper_is_judged_with_the_arguments_of_its_callers(found):
    source = SWITCH + "def make(kind='lambda'):\n    return Net(kind)\n"
    assert found(source, ["main.py"], {"train.py": "from main import make\nmodel = make('relu')"}) == []


def test_an_open_option_takes_every_way_and_says_so(analyse):
    script = "import argparse\nargs = argparse.ArgumentParser().parse_args()\npickle.dumps(Net(args.kind))\n"
    (finding,) = analyse(SWITCH + script).findings
    assert finding.severity == "warning"
    assert finding.message.endswith('Only if `kind == "lambda"` is true.')


def test_a_condition_that_is_out_of_view_is_given_its_place_or_left_out(analyse):
    script = "import argparse\nargs = argparse.ArgumentParser().parse_args()\n" + "\n" * 50 + "if args.save:\n"
    (far,) = analyse(SWITCH + script + "    pickle.dumps(Net('lambda'))\n").findings
    assert re.search(r"Only if `args.save` is true \(main.py:\d+\)\.$", far.message)
    (both,) = analyse(SWITCH + script + "    pickle.dumps(Net(args.kind))\n").findings
    assert both.message.endswith('Only if `kind == "lambda"` is true, among other conditions.')


def test_a_real_call_in_an_unreported_file_is_evidence_and_makes_an_error(analyse):
    assert analyse(BRANCH).findings == ()
    train = "from main import Net\ntorch.fx.symbolic_trace(Net())"
    (finding,) = analyse(BRANCH, ["main.py"], {"train.py": train}).findings
    assert (finding.severity, finding.targets) == ("error", ("fx",))
    assert finding.trail == "traced at train.py:3 (symbolic_trace) > Net.forward"


def test_targets_are_united_and_only_those_that_break_are_named(analyse):
    source = BRANCH.replace("x.shape[0]", "x.sum()")
    (finding,) = analyse(source, targets=("fx", "export", "script", "pickle")).findings
    assert finding.targets == ("fx", "export")
    assert "FX stops" in finding.message and "torch.export stops" in finding.message


def test_a_frozen_shape_is_info_until_another_shape_is_in_sight(found):
    assert found(BRANCH, targets=("trace",)) == [("info", "shape-frozen")]
    script = BRANCH + "traced = torch.jit.trace(Net(), torch.ones(1, 4))\ntraced(torch.ones({}))\n"
    assert found(script.format("3, 4")) == [("error", "shape-frozen")]
    assert found(script.format("1, 8")) == [("info", "shape-frozen")]


def test_the_defaults_of_an_annotated_config_count(found):
    source = """
    from dataclasses import dataclass
    @dataclass
    class Config:
        custom: bool = {}
    class Net(nn.Module):
        def __init__(self, config: Config):
            super().__init__()
            self.act = (lambda x: x * 2) if config.custom else nn.ReLU()
    """
    assert found(source.format(False)) == []
    assert found(source.format(True)) == [("warning", "stored-lambda")]


def test_a_configured_leaf_is_not_traced_into(found):
    source = BRANCH.replace("Net", "Cell").replace("(self, x)", "(self, x, double)") + PARENT
    assert found(source, targets=("fx",), fx_leaves=("Cell",)) == []


def test_code_that_was_not_followed_is_unknown_and_no_finding(analyse):
    source = "from nowhere import magic\nclass Net(nn.Module):\n    def forward(self, x):\n        return magic(x)"
    analysis = analyse(source, targets=("fx",), verdicts=True)
    assert analysis.findings == ()
    assert analysis.models[0].verdicts[0].unknown == ("the call of `magic` (main.py:5)",)


def test_every_blocker_is_found_at_once(found):
    source = """
    class Net(nn.Module):
        def forward(self, x):
            if not isinstance(x, torch.Tensor):
                raise TypeError
            assert x.dim() == 2
            rows = len(x)
            if rows > 1:
                x[0] = 0
            return x.view(*x.shape)
    """
    names = ["type-check-raises", "traced-assert", "len-of-traced", "traced-item-assignment", "traced-star-unpack"]
    assert [name for _, name in found(source, targets=("fx",))] == names


def test_a_large_network_is_judged_like_a_small_one(found):
    source = """
    class Block(nn.Module):
        def __init__(self, width, is_last):
            super().__init__()
            self.fc, self.is_last = nn.Linear(width, width), is_last
        def forward(self, x):
            return self.fc(x) / len(x) if self.is_last else self.fc(x)
    class Net(nn.Module):
        def __init__(self, depth=200):
            super().__init__()
            self.blocks = nn.Sequential(*[Block(8 + i, i == depth - 1) for i in range(depth)])
        def forward(self, x):
            return self.blocks(x)
    """
    assert found(source, targets=("fx",)) == [("warning", "len-of-traced")]


def test_a_late_factory_in_a_zoo_is_still_seen_when_it_has_a_lambda(found):
    zoo = "".join(f"def net{i}():\n    return Net({i})\n" for i in range(300))
    source = """
class Net(nn.Module):
    def __init__(self, depth, act=None):
        super().__init__()
        self.act = act
"""
    assert found(source + zoo + "def odd():\n    return Net(1, lambda x: -x)\n") == [("warning", "stored-lambda")]


def test_a_table_that_decorators_fill_is_followed(found):
    source = """
    BLOCKS = {}
    def register(name):
        def add(cls):
            BLOCKS[name] = cls
            return cls
        return add
    @register("mean")
    class Mean(nn.Module):
        def forward(self, x):
            return x / len(x)
    def export():
        torch.fx.symbolic_trace(BLOCKS["mean"]())
    """
    assert found(source) == [("error", "len-of-traced")]


def test_reading_an_import_does_not_rerun_the_script(found, monkeypatch):
    load()
    script = BRANCH + "model = Net()\nfor _ in range(3):\n    F.relu(model(torch.ones(1))).sum().backward()\n"
    ranges, original = [], HANDLERS["builtins.range"]
    monkeypatch.setitem(HANDLERS, "builtins.range", lambda vm, call: ranges.append(1) or original(vm, call))
    assert found(script + "torch.fx.symbolic_trace(model)") == [("error", "traced-branch")]
    assert len(ranges) == 1


def test_model_judges_each_way_that_a_class_is_built(found):
    source = SWITCH + "model = nn.Sequential(Net('relu'), Net('lambda'))\n"
    assert found(source, models=("Net",)) == [("warning", "stored-lambda")]


@pytest.mark.parametrize("kinds", [("lambda", "relu"), ("relu", "lambda")])
def test_model_judges_each_build_of_a_factory_in_either_order(analyse, kinds):
    source = SWITCH + "def make():\n    return nn.Sequential(Net({!r}), Net({!r}))\n".format(*kinds)
    analysis = analyse(source, models=("Net",), targets=("pickle",), verdicts=True)
    assert [finding.name for finding in analysis.findings] == ["stored-lambda"]
    assert [verdict.blockers for model in analysis.models for verdict in model.verdicts] == [1]


def test_model_judges_a_child_whose_parent_is_really_converted(found):
    source = SWITCH + "pickle.dumps(nn.Sequential(Net('relu'), Net('lambda')))\n"
    assert found(source, models=("Net",)) == [("warning", "stored-lambda")]


EITHER = """
class Net(nn.Module):
    def forward(self, ids=None, embeddings=None):
        if (ids is None) ^ (embeddings is not None):
            raise ValueError("Give one of them.")
        return {}
import missing
torch.export.export(Net(), (torch.ones(2),))
"""


def test_a_shipped_model_is_measured_by_the_tool_that_ships_it(analyse):
    assert analyse(EITHER.format("ids + 1")).coverage[:3] == (("Net",), (), ())
    assert [gap.targets for gap in analyse(EITHER.format("missing.f(ids)")).coverage.gaps] == [("export",)]
    assert [gap.targets for gap in analyse(EITHER.format("ids + 1"), targets=("fx",)).coverage.gaps] == [("fx",)]


def test_a_layer_that_a_test_builds_and_never_calls_is_not_run(found):
    text = """
class Block(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.first, self.second = nn.Linear(4, width), nn.Linear(4, 4)
    def forward(self, x):
        return self.second(self.first(x))
def test_block():
    assert Block(8).first.out_features == 8
    {}
"""
    assert found(text.format("Block()(torch.ones(2, 4))")) == []
    assert [severity for severity, _ in found(text.format("pass"))] == ["warning"]


@pytest.mark.parametrize(("inputs", "severity"), [("", "info"), (", [(torch.ones(2, 4),)]", "warning")])
def test_a_lone_stock_layer_is_a_model_only_with_inputs(found, inputs, severity):
    source = f"def make():\n    return nn.BatchNorm1d(4){inputs}\n"
    assert found(source, targets=("fx",)) == [(severity, "stock-layer-subclass")]
