"""The runner, with real torch and Paddle: what each comparison sees, and what survives a crash or a hang."""

import linecache
import os
import sys
import venv
from pathlib import Path

import pytest

from modellint.verify import process
from modellint.verify.process import Unrunnable
from modellint.verify.request import Request, parse_arguments, parse_entry, parse_input


def run(*targets, name="model.py:Net", inputs=("2x4",), arguments=(), python=sys.executable, timeout=120, **options):
    entry = parse_entry(name, os.getcwd())
    request = Request(entry, python, parse_arguments(arguments), tuple(map(parse_input, inputs)), targets, timeout)
    return process.run(request, **options)


def failed(result):
    """The status of each comparison that failed, by target."""
    return {
        t: {c.name: c.status for c in checks if c.faults} for t, checks in result.targets.items() if not result.works(t)
    }


def faults(result, target):
    return [fault for check in result.targets[target] for fault in check.faults]


def source(fault):
    linecache.checkcache()
    return linecache.getline(*fault.lines[0]).strip()


def test_sound_model_passes_every_comparison(write_model):
    init = "self.norm = nn.BatchNorm1d(width)\nself.drop = nn.Dropout(0.5)\nself.spare = nn.Linear(1, 1)"
    write_model("return self.drop(self.norm(self.fc(x))), x + 1", init)
    result = run(inputs=["2x6"], arguments=["width=6"])
    assert list(result.targets) == ["fx", "script", "trace", "export", "compile", "pickle", "deepcopy"]
    assert failed(result) == {}
    assert [check.status for check in result.targets["fx"]] == ["ok"] * 5
    assert "spare.weight" in result.targets["fx"][2].note


def test_each_tool_points_at_the_line(write_model):
    write_model("if x.sum() > 0:\n    return self.fc(x)\nreturn x")
    result = run("fx", "trace", "export", "compile")
    raises = {"converts": "raises"}
    assert failed(result)["trace"]["outputs"] == "differs"
    assert [failed(result)[target] for target in ("fx", "export", "compile")] == [raises] * 3
    assert {source(faults(result, target)[0]) for target in ("fx", "export", "compile")} == {"if x.sum() > 0:"}


def test_script_points_at_the_innermost_line(write_model):
    write_model("return helper(x)", after="def helper(x):\n    return x.no_such() if x.dim() > 9 else x")
    assert source(faults(run("script"), "script")[0]).startswith("return x.no_such()")


def test_silent_faults_show_in_their_own_comparison(write_model):
    init = "self.register_buffer('scale', torch.ones(4))"
    write_model("return F.dropout(self.fc(x), 0.5, self.training) * self.scale.rsqrt()", init)
    assert failed(run("fx", "script")) == {"fx": {"keys": "differs", "modes": "differs"}}


def test_frozen_batch_size(write_model):
    write_model("return self.fc(x) / len(x)")
    assert failed(run("trace", "script")) == {"trace": {"batch": "differs"}}


def test_every_uncopyable_attribute_is_named(write_model):
    init = "import threading\nself.act = lambda x: x\nself.fc.lock = threading.Lock()\nself.parent = [self]"
    write_model("return self.fc(x)", init)
    result = run("pickle", "deepcopy")
    assert [(f.message.partition(":")[0], source(f)) for f in faults(result, "pickle")] == [
        ("model.act", "self.act = lambda x: x"),
        ("model.fc.lock", "self.fc.lock = threading.Lock()"),
    ]
    assert [source(fault) for fault in faults(result, "deepcopy")] == ["self.fc.lock = threading.Lock()"]


def test_copy_that_still_uses_the_original(write_model):
    write_model("return self.run(x)", "self.run = lambda x: self.fc(x)")
    assert failed(run("deepcopy"))["deepcopy"]["outputs"] == "differs"


def test_activation_kept_by_forward_stops_a_later_copy(write_model):
    write_model("self.last = self.fc(x)\nreturn self.last")
    assert source(faults(run("deepcopy"), "deepcopy")[0]) == "self.last = self.fc(x)"


def test_named_and_integer_inputs(write_model):
    forward = "return self.fc(self.table(ids)) * mask.unsqueeze(-1) * scale"
    write_model(forward, "self.table = nn.Embedding(50, 4)", parameters="ids, scale=2, mask=None")
    assert failed(run("trace", "export", inputs=["2x3:int64:50", "mask=2x3:bool"])) == {}


def test_factory_may_return_its_inputs(write_model):
    factory = "def build():\n    return nn.Sequential(Net()), [(torch.ones(2, 4),)]"
    write_model("return self.fc(x)", after=factory)
    result = run("fx", name="model:build", inputs=())
    assert (result.root, result.root_file, failed(result)) == ("Sequential", None, {})


def test_other_targets_run_after_a_crash_and_a_hang(write_model):
    forward = """
        import os, time
        if isinstance(x, torch.fx.Proxy):
            os.abort()
        while torch.jit.is_tracing():
            time.sleep(1000)
        return self.fc(x)
    """
    write_model(forward)
    result = run("fx", "trace", "pickle", timeout=20)
    assert failed(result) == {"fx": {"converts": "crashes"}, "trace": {"converts": "hangs"}}
    [crash], [hang] = faults(result, "fx"), faults(result, "trace")
    assert ("SIGABRT" in crash.message, source(crash)) == (True, "os.abort()")
    assert ("--timeout" in hang.message, source(hang)) == (True, "time.sleep(1000)")
    assert result.works("pickle")


def test_texts_stand_in_for_files_even_under_torchscript(write_model, tmp_path):
    path = write_model("try:\n    return self.fc(x)\nfinally:\n    pass")
    before = path.read_text()
    original = str(tmp_path / "original")
    assert not run("script", keep=original).works("script")
    start = before[: before.index("try:")]
    same = run("script", texts={str(path): start + "return self.fc(x)\n"}, original=original)
    other = run("script", texts={str(path): start + "return self.fc(x) * 2\n"}, original=original)
    assert (same.changed, same.works("script")) == ("", True)
    assert other.changed.startswith("in eval mode, the output is off by")
    assert path.read_text() == before
    assert not (tmp_path / "__pycache__").exists()


def test_paddle(write_model):
    Path("model.py").write_text(
        "import math\nimport paddle\n\n\nclass Net(paddle.nn.Layer):\n"
        "    def __init__(self, exact):\n        super().__init__()\n"
        "        self.fc = paddle.nn.Linear(4, 4)\n        self.exact = exact\n\n"
        "    def forward(self, x):\n        if self.exact:\n            return x / math.sqrt(x.abs().sum())\n"
        "        return self.fc(x)\n"
    )
    sound = run(arguments=["False"])
    assert (list(sound.targets), failed(sound)) == (["to-static", "pickle", "deepcopy"], {})
    assert "math.sqrt" in source(faults(run("to-static", arguments=["True"]), "to-static")[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "model.py:Nett"}, "model has no Nett. Did you mean Net?"),
        ({"name": "model.py:three"}, "returns int, not a torch.nn.Module"),
        ({"arguments": ["depth=2"]}, "could not be built .*--arg.* unexpected keyword argument 'depth'"),
        ({"inputs": ()}, r"do not fit forward\(x\).*--input"),
        ({"inputs": ["2x5"]}, "fails on these inputs before any conversion.*cannot be multiplied"),
    ],
)
def test_model_that_cannot_run(write_model, options, message):
    write_model("return self.fc(x)", after="def three():\n    return 3")
    with pytest.raises(Unrunnable, match=message):
        run("fx", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import torch", "torch is not installed in .*bare.* --python"),
        ("import nowhere", "There is no module nowhere"),
        ("def (", "could not be imported. SyntaxError"),
        ("raise SystemExit(0)", "exits while it is imported"),
        ("import os\nprint('goodbye', flush=True)\nos._exit(7)", "ended with status 7. Its last output: goodbye"),
        ("input()", "EOFError"),
    ],
)
def test_import_trouble_in_an_environment_without_modellint(write_model, tmp_path, text, message):
    venv.create(tmp_path / "bare", symlinks=True)
    Path("model.py").write_text(text)
    with pytest.raises(Unrunnable, match=message):
        run(python=str(tmp_path / "bare" / "bin" / "python"))


def test_graph_breaks_are_counted_once_a_line(write_model):
    write_model(
        "for _ in range(2):\n    x = scaled(x)\nreturn x", after="def scaled(x):\n    return x / x.max().item()"
    )
    converts = run("compile").targets["compile"][0]
    assert converts.status == "ok"
    assert list(map(source, converts.breaks)) == ["return x / x.max().item()"]
