"""Targets are inferred for the one model that reaches a tool, however the project passes it along."""

from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse

EXAMPLES = Path(__file__).parents[3] / "examples" / "toolchains"
NETS = """\
from torch import nn


class Detector(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.fc = nn.Linear(width, 2)

    def forward(self, x):
        return self.fc(x) / len(x)


class Classifier(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.fc = nn.Linear(width, 2)

    def forward(self, x):
        return self.fc(x) * len(x)
"""
DETECTOR_LINE = ("nets.py", 10)
SCRIPT = """\
import argparse
import copy

import torch

from deploy import finish
from nets import Classifier, Detector


def build(args):
    return Detector(args.width).to(args.device)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--width", type=int, default=4)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    model = torch.nn.DataParallel(build(args)).eval()
    other = Classifier(args.width)
    batch = copy.deepcopy({"x": torch.randn(2, 4)})
    other(batch["x"])
    torch.save(other.state_dict(), "classifier.pt")
    finish(model.module, batch)


if __name__ == "__main__":
    main()
"""


def check(linter, files, needs=""):
    case = parse("project", {**files, ENTRY: f"{files[ENTRY]}# needs: {needs}\n"})
    return linter.findings([case], None)[case]


def project(statement):
    deploy = f"import copy\n\nimport torch\n\n\ndef finish(model, batch):\n    {statement}\n"
    return {ENTRY: SCRIPT, "nets.py": NETS, "deploy.py": deploy}


def place(finding):
    return Path(finding["filename"]).name, finding["location"]["row"]


def test_copying_data_and_saving_weights_is_no_evidence(linter):
    assert check(linter, project('torch.save(copy.deepcopy(model.state_dict()), "detector.pt")')) == []


def test_only_the_traced_model_is_judged(linter):
    (finding,) = check(linter, project("torch.fx.symbolic_trace(copy.deepcopy(model).cpu())"))
    assert (place(finding), finding["targets"], finding["severity"]) == (DETECTOR_LINE, ["fx"], "error")
    assert ("deploy.py", 7) in map(place, finding["related"])


@pytest.mark.parametrize(
    ("torch", "flag", "target"),
    [
        ("2.14.1", "", "export"),
        ("2.14.1", ", dynamo=False", "trace"),
        ("2.8.0", "", "trace"),
        ("2.8.0", ", dynamo=True", "export"),
    ],
)
def test_onnx_exporter_follows_version_and_flag(linter, torch, flag, target):
    files = project(f'torch.onnx.export(model, (batch["x"],), "model.onnx"{flag})')
    files["nets.py"] = NETS.replace("self.fc(x) / len(x)", "self.fc(x) if x.sum() > 0 else x")
    findings = check(linter, files, f"torch=={torch}")
    assert [(place(finding), finding["targets"]) for finding in findings] == [(DETECTOR_LINE, [target])]


@pytest.mark.parametrize(
    ("name", "needs", "codes"),
    [
        ("nncase_buckets", "", ["ML801"]),
        ("nncase_buckets", "nncase==1.9.0", []),
        ("ppq_shared_norm", "", ["ML811"]),
        ("ppq_shared_norm", "ppq==0.6.4", []),
        ("ppq_shared_norm", "torch==1.10.2", []),
        ("mqbench_preserve", "torch==1.10.2", ["ML205", "ML821"]),
        ("mqbench_preserve", "torch==2.14.1", ["ML205"]),
    ],
)
def test_example_by_version(linter, name, needs, codes):
    findings = check(linter, {ENTRY: (EXAMPLES / f"{name}.py").read_text("utf-8")}, needs)
    assert sorted(finding["code"] for finding in findings) == codes


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_every_example_is_reported(linter, path):
    assert check(linter, {ENTRY: path.read_text("utf-8")})


def test_frozen_shape_of_a_file_from_the_command_line(linter):
    text = (EXAMPLES / "nncase_buckets.py").read_text("utf-8")
    lines = [line for line in text.splitlines(keepends=True) if "torch.onnx.export" not in line]
    script = "import sys\n" + "".join(lines).replace('"scorer.onnx"', "path").replace("main():", "main(path):")
    (finding,) = check(linter, {ENTRY: script.replace("    main()", "    main(sys.argv[1])")})
    assert (finding["code"], finding["severity"]) == ("ML801", "warning")


def test_frozen_file_whose_path_went_through_a_branch(linter):
    script = """\
import sys

import nncase
import onnx
import onnxsim

path = sys.argv[1]
if path.endswith(".onnx"):
    slim, _ = onnxsim.simplify(onnx.load(path), overwrite_input_shapes={"x": [1, 64]})
    path += ".slim"
    onnx.save(slim, path)
options = nncase.CompileOptions()
options.shape_bucket_enable = True
options.shape_bucket_range_info = {"frames": [1, 64]}
compiler = nncase.Compiler(options)
compiler.import_onnx(open(path, "rb").read(), nncase.ImportOptions())
compiler.compile()
"""
    (finding,) = check(linter, {ENTRY: script})
    assert (finding["code"], place(finding)) == ("ML801", (ENTRY, 9))
    assert check(linter, {ENTRY: script.replace("overwrite_input", "test_input")}) == []
