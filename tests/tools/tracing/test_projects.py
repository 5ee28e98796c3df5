"""Targets are inferred for the one model that reaches a tool, however the project passes it along."""

from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse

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
    assert [(place(finding), finding["targets"]) for finding in findings] == [(DETECTOR_LINE, [target, "onnx"])]


TIMM = """\
from torchvision.models.feature_extraction import create_feature_extractor as extract

_leaves = set()


def register_notrace_module(cls):
    _leaves.add(cls)
    return cls


def create_feature_extractor(model, nodes):
    return extract(model, nodes, tracer_kwargs={"leaf_modules": list(_leaves)})
"""
GATE = """\
from timm import create_feature_extractor, register_notrace_module
from torch import nn


{decorator}
class Gate(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


create_feature_extractor(nn.Sequential(Gate()), ["0"])
"""


@pytest.mark.parametrize(("decorator", "codes"), [("@register_notrace_module", []), ("", ["ML401"])])
def test_a_leaf_of_timm_where_its_source_is_read(linter, decorator, codes):
    files = {ENTRY: GATE.format(decorator=decorator), "timm.py": TIMM}
    case = parse(f"timm leaf {len(codes)}", files)
    assert [finding["code"] for finding in linter.findings([case], "fx")[case]] == codes
