"""`--fix` makes a script trace a model of an installed package. The script then runs on the real torch."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.cli.installed_package import KERNELS, MODELS, SCRIPT, SITE, install
from tests.cli.workspace import Workspace, notebook

CHECK = ("check", "--python", "../env", "--target", "fx")
FIX = (*CHECK, "--fix", "--unsafe-fixes")
ADAPTER = "encoder_fx.py"
OWN_MODEL = """\
from speech.models import Attention, Decoder
from torch import nn


class Loud(Attention):
    def forward(self, x):
        return super().forward(x) * 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.decoder = Loud(), Decoder()

    def forward(self, x):
        return self.decoder(self.first(x))
"""
OWN_SCRIPT = "import torch\nfrom own import Net\n\nmodel = Net()\ntraced = torch.fx.symbolic_trace(model)\n"
MASKED = SCRIPT.replace("traced =", "model(torch.ones(1, 1, 4), mask=torch.ones(4))\ntraced =")
PROOF = """\
import importlib.metadata, io, runpy, sys, pytest, torch
from speech import models

before = {cls: dict(vars(cls)) for cls in (models.Encoder, models.Attention, models.Decoder)}
for name, more, layers in (
    ("deploy", (), ["attention.proj"]),
    ("masked", (torch.rand(4),), ["attention.proj"]),
    ("ship", (), ["first.proj", "decoder.fc", "decoder.experts"]),
):
    script = runpy.run_path(f"{name}.py")
    traced, model = script["traced"], script["model"]
    for x in (torch.randn(2, 3, 4), torch.randn(5, 1, 4)):
        torch.testing.assert_close(traced(x, *more), model(x, *more))
    assert [node.target for node in traced.graph.nodes if node.op == "call_module"] == layers
    assert traced.state_dict().keys() == model.state_dict().keys()
    assert all(weight is model.get_parameter(key) for key, weight in traced.named_parameters())
    assert not any("Traceable" in str(type(layer).__mro__) for layer in model.modules())
assert before == {cls: dict(vars(cls)) for cls in before}
with pytest.raises(ValueError, match="got 5"):
    runpy.run_path("deploy.py")["traced"](torch.randn(2, 3, 5))
del sys.modules["encoder_fx"]
importlib.metadata.version = lambda name: "2.0"
with pytest.raises(RuntimeError, match="written for speech-models 1.2.post3"):
    runpy.run_path("deploy.py")
"""


@pytest.fixture
def user(project: Workspace) -> Workspace:
    install(project.write)
    project.write("deploy.py", SCRIPT)
    return project


def test_the_scripts_trace_and_nothing_else_changes(user: Workspace) -> None:
    pytest.importorskip("torch")
    user.write("own.py", OWN_MODEL)
    user.write("ship.py", OWN_SCRIPT)
    user.write("masked.py", MASKED)
    result = user.run(*FIX)
    text = user.read(ADAPTER)
    assert result.status == 0, result.out + text
    assert (user.read(f"{SITE}/speech/models.py"), user.read(f"{SITE}/speech/kernels.py")) == (MODELS, KERNELS)
    assert user.read("own.py") == OWN_MODEL
    assert "symbolic_trace(traceable_encoder(model))" in user.read("deploy.py")
    assert "# speech.models.Attention.forward\n" in text
    assert "# two heads" in text
    assert "Head.forward" not in text, "only the faulty methods are copied"
    assert "x @ x.transpose" in user.read("net_fx.py"), "a quantizer wants to see products"
    env = user.env | {"PYTHONPATH": str(user.folder / SITE), "PYTHONPYCACHEPREFIX": ""}
    done = subprocess.run([sys.executable, "-c", PROOF], cwd=user.folder, env=env, capture_output=True, text=True)
    assert not done.returncode, done.stderr + text


def test_report_judges_the_model_as_it_is_traced(user: Workspace) -> None:
    user.run(*FIX, "deploy.py")
    rows = json.loads(user.run("report", *CHECK[1:], "--all", "--output-format", "json").out)
    assert [(row["name"], row["verdicts"]["fx"]["status"]) for row in rows] == [("Encoder", "clear")]
    assert user.findings(*CHECK[1:]) == []


def test_no_step_is_called_safe(user: Workspace) -> None:
    user.run(*FIX[:-1])
    assert user.read("deploy.py") == SCRIPT
    assert not (user.folder / ADAPTER).exists()


def test_nothing_is_copied_that_no_fix_could_mend(user: Workspace) -> None:
    loop = "for _ in range(int(x.sum())):\n            x = self.head(x)\n        if x.shape[-1] != WIDTH:"
    models = MODELS.replace("if x.shape[-1] != WIDTH:", loop.replace("x.shape[-1] != WIDTH", "False"))
    user.write(f"{SITE}/speech/models.py", models)
    assert user.run(*FIX).status == 1
    assert "Encoder.forward" not in user.read(ADAPTER)


def test_a_function_that_calls_a_layer_is_not_hidden(user: Workspace) -> None:
    user.write(f"{SITE}/speech/kernels.py", KERNELS.replace("x.softmax(-1)", "layer.proj(x.flatten(-2))"))
    user.run(*FIX)
    assert "_untraced" not in user.read(ADAPTER)


@pytest.mark.parametrize("taken", [ADAPTER, "encoder_fx/data.txt", f"{SITE}/{ADAPTER}"])
def test_a_name_that_is_taken_is_left_alone(user: Workspace, taken: str) -> None:
    user.write(taken, "mine = 1\n")
    assert user.run(*FIX).status == 0
    assert user.read(taken) == "mine = 1\n"
    assert "from encoder_fx_2 import traceable_encoder\n" in user.read("deploy.py")


def test_two_scripts_share_the_module_of_one_model(user: Workspace) -> None:
    user.write("again.py", SCRIPT)
    assert user.run(*FIX).status == 0
    assert user.read("again.py") == user.read("deploy.py")
    assert [path.name for path in user.folder.glob("*_fx*")] == [ADAPTER]


def test_the_import_suits_a_package_and_a_notebook(user: Workspace) -> None:
    user.write("tools/__init__.py", "")
    user.write("tools/ship.py", f"from . import other\n{SCRIPT}")
    user.write("tools/other.py", "")
    user.write("try/it.ipynb", notebook(*SCRIPT.split("\n\n")))
    assert user.run(*FIX, "tools", "try").status == 0
    assert "from .encoder_fx import traceable_encoder\n" in user.read("tools/ship.py")
    assert "from encoder_fx import traceable_encoder" in user.read("try/it.ipynb")
    assert user.read(f"tools/{ADAPTER}") == user.read(f"try/{ADAPTER}")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_diff_creates_the_same_file(user: Workspace) -> None:
    patch = user.run(*CHECK, "--diff", "--unsafe-fixes").raw
    assert not (user.folder / ADAPTER).exists()
    user.run(*FIX)
    fixed = user.read("deploy.py"), user.read(ADAPTER)
    user.write("deploy.py", SCRIPT)
    (user.folder / ADAPTER).unlink()
    subprocess.run(["git", "apply", "-p0"], input=patch, cwd=user.folder, env=user.env, check=True)
    assert (user.read("deploy.py"), user.read(ADAPTER)) == fixed


def test_json_and_sarif_hold_the_new_file(user: Workspace) -> None:
    (other,) = user.findings(*CHECK[1:])[0]["fix"]["other_files"]
    assert (other["filename"], other["new"]) == (str(user.folder / ADAPTER), True)
    assert "def traceable_encoder(" in other["edits"][0]["content"]
    result = json.loads(user.run(*CHECK, "--output-format", "sarif").out)["runs"][0]["results"][0]
    changes = result["fixes"][0]["artifactChanges"]
    assert [change["artifactLocation"]["uri"] for change in changes] == ["deploy.py", ADAPTER]
    assert changes[1]["replacements"][0]["insertedContent"]["text"] == other["edits"][0]["content"]


def test_standard_input_gets_no_import_of_a_file_that_is_not_written(user: Workspace) -> None:
    assert user.run(*FIX, "--stdin-filename", "deploy.py", stdin=SCRIPT.encode()).out == SCRIPT
    assert not (user.folder / ADAPTER).exists()


LIBRARY = """\
from transformers import PreTrainedModel
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS


def eager(module, x):
    return x


class Model(PreTrainedModel):
    _supports_sdpa = True

    def forward(self, x, use_cache=None, **kwargs):
        self.cache = [] if use_cache else None
        return ALL_ATTENTION_FUNCTIONS.get_interface(self.config._attn_implementation, eager)(self, x)
"""
SDPA = "def sdpa_attention_forward(module, x):\n    return x if x.shape[1] > 1 else -x\n"
OF_LIBRARY = """\
import torch
from transformers import PreTrainedConfig
from transformers.small import Model

traced = torch.fx.symbolic_trace(Model(PreTrainedConfig(use_cache=CACHE)))
"""


@pytest.mark.parametrize("has_cache", [True, False])
def test_the_librarys_own_switches_come_first(user: Workspace, has_cache: bool) -> None:
    for name, text in (("__init__", ""), ("integrations/sdpa_attention", SDPA), ("small", LIBRARY)):
        user.write(f"{SITE}/transformers/{name}.py", text)
    user.write("deploy.py", OF_LIBRARY.replace("CACHE", str(has_cache)))
    assert user.run(*FIX).status == 0
    text = user.read("model_fx.py")
    assert '    model.set_attn_implementation("eager")\n' in text
    assert ("    model.config.use_cache = False\n" in text) is has_cache
    assert "OVERRIDES = {}" in text and "_untraced" not in text


KERNEL = """\
import torch
from transformers.integrations import use_kernel_forward_from_hub

@use_kernel_forward_from_hub("gate")
def gate(x):
    return x.sigmoid()

@use_kernel_forward_from_hub("Net")
class Net(torch.nn.Module):
    def forward(self, x):
        return gate(x)

torch.fx.symbolic_trace(Net())
"""


def test_a_kernel_function_is_a_layer_only_where_kernels_is_installed(user: Workspace) -> None:
    user.write("deploy.py", KERNEL)
    assert user.findings(*CHECK[1:]) == []
    user.write(f"{SITE}/kernels-0.19.3.dist-info/METADATA", "Name: kernels\nVersion: 0.19.3\n")
    assert user.run(*CHECK).out.count("ML618") == 1


DECODER = """\
import torch
from transformers import LlamaConfig, LlamaModel

config = LlamaConfig(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32, use_cache=False)
model = LlamaModel(config).eval()
traced = torch.fx.symbolic_trace(model)
"""
SAME_OUTPUT = """\
import torch
from deploy import model, traced

tokens = torch.randint(9, (2, 6))
torch.testing.assert_close(traced(tokens)[0], model(tokens)[0])
"""


def test_a_decoder_of_the_real_transformers_traces(project: Workspace) -> None:
    pytest.importorskip("transformers")
    project.write("deploy.py", DECODER)
    assert project.run("check", "--python", sys.executable, "--fix", "--unsafe-fixes").status == 0
    done = subprocess.run([sys.executable, "-c", SAME_OUTPUT], cwd=project.folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
