"""A file's result, and the paths that it depends on, are the same whatever was evaluated before it."""

import random
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from modellint.engine.records import Job
from modellint.engine.runner import Runner
from modellint.engine.stack import run_deep
from modellint.project import Project, checked_packages, find_environment
from modellint.settings import Settings

CASES = Path(__file__).parents[1] / "cases"
SETTINGS = Settings(verdicts=True)
LIBRARIES = {
    "timm": "layers/mlp.py layers/norm_act.py layers/conv_bn_act.py layers/cbam.py models/vgg.py models/convmixer.py",
    "torchvision": "models/alexnet.py ops/misc.py models/mobilenetv2.py models/quantization/mobilenetv2.py",
    "transformers": "activations.py models/resnet/modeling_resnet.py models/regnet/modeling_regnet.py",
}


def evaluate(root, files, *, together):
    def new_runner():
        environment = find_environment(None, str(root))
        return Runner(Project(str(root), environment, checked=checked_packages(files, str(root))), SETTINGS)

    def run():
        shared = new_runner()
        return {file: (shared if together else new_runner()).run(Job("result", file)) for file in files}

    records = run_deep(run)
    assert not [record.failure for record in records.values() if record.failure]
    return records


def assert_pure(root, files):
    alone = evaluate(root, files, together=False)
    assert any(record.value("result").entries for record in alone.values())
    shuffled = random.Random(0).sample(files, len(files))
    for order in (shuffled, shuffled[::-1]):
        for file, record in evaluate(root, order, together=True).items():
            assert record.value("result") == alone[file].value("result"), file
            assert alone[file].reads.keys() - record.reads.keys() == set(), file


def test_cases_of_several_files():
    assert_pure(
        CASES, [str(file) for main in sorted(CASES.rglob("main.py")) for file in sorted(main.parent.glob("*.py"))]
    )


def test_files_that_change_what_they_share(tmp_path):
    (tmp_path / "shared.py").write_text(
        "from torch import nn\n"
        "ACTS = {'a': nn.ReLU()}\n"
        "LAYER = nn.Linear(1, 1)\n"
        "class Base(nn.Module):\n"
        "    extras = []\n"
        "    def __init__(self, more=[]):\n"
        "        super().__init__()\n"
        "        self.parts = ACTS['a'], LAYER, self.extras, more\n"
        "    def forward(self, x):\n"
        "        return LAYER(x)\n"
    )
    changes = [
        "",
        "shared.ACTS['a'] = lambda x: x",
        "shared.LAYER.act = lambda x: x",
        "shared.LAYER.register_forward_hook(lambda *a: None)",
        "shared.LAYER = lambda x: len(x)",
        "shared.Base.extras.append(lambda x: x)",
        "shared.Base.forward = lambda self, x: len(x)",
        "shared.Base().parts[3].append(lambda x: x)",
    ]
    for number, change in enumerate(changes):
        (tmp_path / f"user{number}.py").write_text(f"import shared\n{change}\nmodel = shared.Base()\n")
    assert_pure(tmp_path, sorted(map(str, tmp_path.glob("*.py"))))


@pytest.mark.parametrize("library", LIBRARIES)
def test_real_library(library):
    spec = find_spec(library)
    if spec is None:
        pytest.skip(f"{library} is not installed")
    folder = Path(spec.origin).parent
    assert_pure(folder.parent, [str(folder / name) for name in LIBRARIES[library].split()])


def test_hash_seeds_change_nothing(monkeypatch):
    command = [sys.executable, "-m", "modellint", "check", "--isolated", "--no-cache", "--output-format", "json"]
    outputs = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.add(subprocess.run([*command, "--jobs", "1", CASES], capture_output=True).stdout)
    assert len(outputs) == 1
    assert b"ML301" in outputs.pop()
