"""The examples of toolchains are reported, for the versions that fail."""

from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY, parse

EXAMPLES = Path(__file__).parents[2] / "examples" / "toolchains"


def check(linter, files, needs=""):
    case = parse("project", {**files, ENTRY: f"{files[ENTRY]}# needs: {needs}\n"})
    return linter.findings([case], None)[case]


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
