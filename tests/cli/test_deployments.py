"""Declared deployments through each command, `init`, and the schema."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

from modellint.checker import Checker
from modellint.config import ConfigError
from modellint.config.files import load
from modellint.config.schema import schema
from tests.proofs.linter import modellint

DOCS = Path(__file__).parents[2] / "docs"
MODELS = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, width, fault="none"):
        super().__init__()
        if not width: raise ValueError
        self.fc = nn.Linear(4, width)
        self.fault = fault

    def forward(self, x, scale=1.0, mask=None):
        y = self.fc(x)
        if self.fault == "branch" and y.sum() > 0:
            y = -y
        if self.fault == "size":
            y = y.view(int(y.shape[0]), -1)
        return y * scale if mask is None else y * mask


class Other(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


def from_config(cfg):
    return Net(cfg["width"], cfg["fault"])


def with_inputs(size=4):
    return Net(2), [(torch.ones(2, size),)]


def nothing():
    pass
"""
BRANCH, SIZE = 14, 17
DEFAULTS = {
    "name": '"net"',
    "model": '"models.py:Net"',
    "arguments": "{ width = 8 }",
    "inputs": '[{ shape = ["batch", 4] }]',
    "targets": '["export"]',
}
FAULTY = '{ width = 8, fault = "branch" }'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    (tmp_path / "base.yaml").write_text("model:\n  width: 8\n  fault: branch\n")
    return tmp_path.resolve()


def declare(folder, above="", **keys):
    table = {key.replace("_", "-"): value for key, value in (DEFAULTS | keys).items() if value}
    lines = ["[tool.modellint]", above, "[[tool.modellint.deployments]]", *(f"{k} = {v}" for k, v in table.items())]
    (folder / "pyproject.toml").write_text("\n".join(lines) + "\n")
    return {key: row for row, key in enumerate(["", *table], 3)}


def run(folder, command, *arguments):
    status, output, errors = modellint(command, "--output-format", "json", *arguments, cwd=folder)
    assert status in (0, 1), errors
    return json.loads(output)


def faults(folder, *arguments):
    found = [one for one in run(folder, "check", *arguments) if one["severity"] != "info"]
    return [(Path(one["filename"]).name, one["location"]["row"], one["severity"]) for one in found]


@pytest.mark.parametrize("target", ["fx", "trace", "export", "compile"])
def test_it_is_a_real_call_for_that_model_alone(folder, target):
    declare(folder, arguments=FAULTY, targets=f'["{target}"]')
    found = faults(folder)
    assert ("models.py", BRANCH, "error") in found
    assert all(row < 20 for _, row, _ in found)


@pytest.mark.parametrize("target", ["eager", "script", "trace", "export", "onnx", "compile", "pickle", "deepcopy"])
def test_a_sound_model_is_clear(folder, target):
    (folder / "models.py").write_text(
        MODELS.split("    def forward")[0] + "    def forward(self, x):\n        return self.fc(x)\n"
    )
    declare(folder, targets=f'["{target}"]')
    assert faults(folder) == []
    (row,) = (model for model in run(folder, "report") if model["kind"] == "deployment")
    assert (row["name"], {name: one["status"] for name, one in row["verdicts"].items()}) == ("net", {target: "clear"})


@pytest.mark.parametrize(("shape", "expected"), [('"batch"', [("models.py", SIZE, "error")]), ("2", [])])
def test_a_named_axis_is_dynamic(folder, shape, expected):
    declare(folder, arguments='[8, "size"]', inputs=f"[{{ shape = [{shape}, 4] }}]")
    assert faults(folder) == expected


def test_named_and_constant_inputs(folder):
    inputs = '[{ shape = ["n", 4] }, { name = "mask", shape = ["n", 3] }, { name = "scale", value = 2.0 }]'
    declare(folder, inputs=inputs)
    assert faults(folder) == [("models.py", 18, "error")]
    declare(folder, inputs=inputs.replace("3]", "8]"))
    assert faults(folder) == []


@pytest.mark.parametrize(
    ("keys", "row"),
    [
        ({"config": '"base.yaml"', "config_key": '"model"'}, BRANCH),
        (
            {"config": '"base.yaml"', "config_key": '"model"', "config_as": '"cfg"', "model": '"models:from_config"'},
            BRANCH,
        ),
        ({"model": '"models.py:with_inputs"', "inputs": None, "arguments": "[5]"}, 13),
    ],
)
def test_ways_to_build_the_model(folder, keys, row):
    declare(folder, **{"arguments": None, **keys})
    assert faults(folder) == [("models.py", row, "error")]


def test_edits_reach_the_cache_and_a_live_checker(folder):
    declare(folder, arguments=None, config='"base.yaml"', config_key='"model"')
    checker = Checker(cwd=str(folder), cache=False)
    assert faults(folder) == faults(folder) != []
    assert [one.location.start.row for one in checker.check(["models.py"]).findings] == [BRANCH]
    (folder / "base.yaml").write_text("model:\n  width: 8\n")
    assert faults(folder) == []
    assert not checker.check(["models.py"]).findings
    checker.set_text("models.py", MODELS.replace("Net", "Renamed"))
    assert [one.name for one in checker.check(["models.py"]).findings] == ["unresolved-deployment"]


def test_flags_narrow_it_and_the_targets_key_does_not(folder):
    (folder / "ship.py").write_text("import torch\nfrom models import Other\ntorch.fx.symbolic_trace(Other())\n")
    declare(folder, above='targets = ["pickle"]', arguments=FAULTY)
    assert faults(folder) == [("models.py", BRANCH, "error")]
    assert faults(folder, "--target", "deepcopy") == []
    declare(folder, arguments=FAULTY)
    assert len(faults(folder)) == 2
    assert faults(folder, "--deployment", "net") == [("models.py", BRANCH, "error")]
    status, _, errors = modellint("check", "--deployment", "nett", cwd=folder)
    assert (status, "Did you mean `net`?" in errors) == (2, True)


def test_shapes_use_the_names_of_the_axes(folder):
    declare(folder)
    found = run(folder, "shapes", "--deployment", "net")
    assert [one["shape"] for one in found if one["name"] == "y"] == [["batch", 8]]


def test_a_finding_on_the_declaration_can_be_suppressed_there(folder):
    declare(folder, model='"torch.nn:Linear"', arguments="[5, 1]")
    assert faults(folder) == [("pyproject.toml", 3, "error")]
    path = folder / "pyproject.toml"
    path.write_text(path.read_text().replace("deployments]]", "deployments]]  # modellint: ignore[ML001]"))
    assert faults(folder) == []


def test_paddle(folder):
    text = "import paddle\nclass Net(paddle.nn.Layer):\n  def forward(self, x):\n    return x * sum(x[0].tolist())\n"
    (folder / "models.py").write_text(text)
    declare(folder, arguments=None, targets='["to-static"]')
    assert faults(folder) == [("models.py", 4, "error")]


@pytest.mark.parametrize(
    ("keys", "key", "cause"),
    [
        ({"model": '"gone.py:Net"'}, "model", "there is no file `gone.py`"),
        ({"model": '"gone.models:Net"'}, "model", "there is no module `gone.models`"),
        ({"model": '"models:Nett"'}, "model", "has no `Nett`"),
        ({"model": '"models:nothing"', "arguments": None}, "model", "returns no model"),
        ({"arguments": "{ width = 8, depth = 2 }"}, "arguments", "unexpected keyword argument 'depth'"),
        ({"arguments": None}, "", "missing a required argument: 'width'"),
        ({"arguments": "[0]"}, "arguments", "raises ValueError with these arguments (models.py:8)"),
        ({"inputs": '[{ name = "image", shape = [1] }]'}, "inputs", "the inputs do not fit `forward`"),
        ({"config": '"gone.yaml"'}, "config", "`gone.yaml` cannot be read"),
        ({"config": '"base.yaml"', "config_key": '"net"'}, "config-key", "has no section `net`"),
        ({"targets": '["nncase"]'}, "targets", "only at its own calls"),
        ({"targets": '["to-static"]'}, "targets", "cannot take a torch model"),
    ],
)
def test_one_that_does_not_resolve_is_an_error_on_its_line(folder, keys, key, cause):
    rows = declare(folder, **keys)
    (found,) = (one for one in run(folder, "check", "models.py", "--select", "ML3") if one["severity"] == "error")
    assert (found["code"], Path(found["filename"]).name) == ("ML921", "pyproject.toml")
    assert found["location"]["row"] == rows[key]
    assert cause in found["message"]


@pytest.mark.parametrize(
    ("keys", "key", "cause"),
    [
        ({"input": "[]"}, "input", "Did you mean `inputs`?"),
        ({"targets": None}, "", "`targets` is missing"),
        ({"targets": '["exprot"]'}, "targets", "Did you mean `export`?"),
        ({"model": '"Net"'}, "model", "`file.py:Name`"),
        ({"inputs": "[{ shape = [-1, 4] }]"}, "inputs", "-1 is no size"),
        ({"inputs": '[{ shape = [1], dtype = "long" }]'}, "inputs", "Unknown dtype"),
        ({"axes": "{ batch = 1 }"}, "axes", "at least 2"),
        ({"arguments": '"width=8"'}, "arguments", "must be a table"),
    ],
)
def test_the_parser_and_the_schema_refuse_a_mistake(folder, keys, key, cause):
    rows = declare(folder, **keys)
    with pytest.raises(ConfigError, match=f"Line {rows[key]}, deployment `net`: .*{re.escape(cause)}"):
        load(str(folder / "pyproject.toml"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads((folder / "pyproject.toml").read_text())["tool"]["modellint"], schema())


@pytest.mark.parametrize("page", ["deployments.md", "configuration.md"])
def test_the_parser_and_the_schema_accept_the_docs(folder, page):
    blocks = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        (folder / "pyproject.toml").write_text(block)
        assert load(str(folder / "pyproject.toml"))
        jsonschema.validate(tomllib.loads(block)["tool"]["modellint"], schema())


def test_the_parser_takes_each_type_that_the_schema_names(folder):
    samples = {"array": "[]", "object": "{}", "string": '""', "boolean": "true"}
    for key, rule in schema()["properties"].items():
        for kind, sample in samples.items():
            (folder / "modellint.toml").write_text(f"{key} = {sample}")
            if kind == rule.get("type", "object"):
                load(str(folder / "modellint.toml"))
            else:
                with pytest.raises(ConfigError):
                    load(str(folder / "modellint.toml"))


SHIP = """\
import torch
from models import Net, Other
WIDTH = 8
model = Net(WIDTH, fault="size").eval()
torch.export.export(model, (torch.ones(2, 4),), dynamic_shapes=({0: torch.export.Dim("rows", max=64)},))
torch.fx.symbolic_trace(Net(len(input())))
"""


@pytest.mark.parametrize("original", [None, b'\xef\xbb\xbf[project]\r\nname = "a"  # caf\xc3\xa9'])
def test_init_declares_what_the_code_ships(folder, original):
    path = folder / ("pyproject.toml" if original else "modellint.toml")
    if original:
        path.write_bytes(original)
    (folder / "ship.py").write_text(SHIP)
    assert modellint("init", cwd=folder)[0] == 0
    written = path.read_bytes()
    assert written.startswith(original or b"")
    assert written.count(b"\r\n") == written.count(b"\n") * bool(original)
    assert modellint("init", cwd=folder)[0] == 0
    assert path.read_bytes() == written
    (folder / "ship.py").unlink()
    (deployment,) = load(str(path)).deployments
    assert (deployment.targets, deployment.axes) == (("export",), (("rows", 2, None, 64),))
    assert faults(folder) == [("models.py", SIZE, "error")]


@pytest.mark.parametrize(
    ("built", "model", "arguments"),
    [
        ("functools.partial(Net, 8)('size')", "models.py:Net", {"width": 8, "fault": "size"}),
        ("getattr(models, cfg.pop('name'))(**cfg)", "models.py:Net", {"width": 8, "fault": "size"}),
        ("make(cfg, device=None)", "ship.py:make", {"cfg": {"name": "Net", "width": 8, "fault": "size"}}),
    ],
)
def test_init_takes_the_arguments_as_they_were_given(folder, built, model, arguments):
    (folder / "net.json").write_text('{"name": "Net", "width": 8, "fault": "size"}')
    (folder / "ship.py").write_text(
        "import functools, json, torch, models\nfrom models import Net\n"
        "def make(cfg, device=None):\n    return getattr(models, cfg.pop('name'))(**cfg)\n"
        f"cfg = json.load(open('net.json'))\ntorch.jit.script({built})\n"
    )
    (deployment,) = tomllib.loads(modellint("init", "--stdout", cwd=folder)[1])["deployments"]
    assert (deployment["model"], deployment["arguments"]) == (model, arguments)


@pytest.mark.parametrize(
    ("built", "missing"), [("Net(8, input())", "fault"), ("Net(8, 'size', **unread.options)", "**")]
)
def test_init_asks_for_the_arguments_that_are_not_known(folder, built, missing):
    (folder / "ship.py").write_text(f"import torch, unread\nfrom models import Net\ntorch.jit.script({built})\n")
    output = modellint("init", "--stdout", cwd=folder)[1]
    assert f"Fill in the arguments {missing}," in output
    assert tomllib.loads(output) == {}


def test_init_only_suggests_when_nothing_is_shipped(folder):
    status, output, _ = modellint("init", "--stdout", cwd=folder)
    assert (status, tomllib.loads(output)) == (0, {})
    assert '# model = "models.py:Other"' in output
    assert not (folder / "modellint.toml").exists()


def test_verify_runs_it_with_its_axes_and_proves_the_fix(folder):
    declare(
        folder, arguments=None, config='"base.json"', inputs='[{ shape = ["n", 4] }, { name = "scale", value = 2.0 }]'
    )
    (folder / "base.json").write_text('{"width": 8, "fault": "size"}')
    status, output, errors = modellint("verify", "--fix", cwd=folder)
    assert status == 0, output + errors
    assert "int(" not in (folder / "models.py").read_text()
