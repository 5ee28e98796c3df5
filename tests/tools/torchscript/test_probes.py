"""Each probe is run through the real `torch.jit.script` and through modellint, and then again after `--fix`."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.proofs.linter import listing, modellint
from tests.tools.torchscript.probe_files import probes

PROBES = probes()
each_probe = pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.name)


def write(folder, sources):
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, "utf-8")
    return folder


def check(folder, *flags):
    options = ["--isolated", "--no-cache", "--jobs", "1", "--target", "script", "--output-format", "json"]
    status, output, errors = modellint("check", *options, *flags, ".", cwd=folder)
    assert status in (0, 1), errors[-3000:]
    found = defaultdict(list)
    for finding in json.loads(output):
        found[Path(finding["filename"]).stem].append(finding)
    return found


def run_for_real(*folders):
    script = Path(__file__).with_name("real_runs.py")
    done = subprocess.run([sys.executable, "-B", script, *folders], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("probes"), {probe.name: probe.source for probe in PROBES})


@pytest.fixture(scope="module")
def findings(folder):
    return check(folder)


@pytest.fixture(scope="module")
def real(folder):
    return run_for_real(folder)


@each_probe
def test_real_label(probe, real):
    assert bool(real[probe.name]["failure"]) == (probe.label != "works"), real[probe.name]["failure"]


@each_probe
def test_lint_agrees(probe, findings):
    assert bool(findings[probe.name]) == (probe.label == "fails"), listing(findings[probe.name])


def test_fixes_repair_what_they_claim(folder, findings, tmp_path):
    """A fixed probe gives the same eager results, and it scripts unless modellint still has a finding."""
    fixable = {p.name: p.source for p in PROBES if any(finding["fix"] for finding in findings[p.name])}
    left = check(write(tmp_path, fixable), "--fix", "--unsafe-fixes")
    answers = run_for_real(tmp_path, folder)
    problems = []
    for name, source in fixable.items():
        fixed = (tmp_path / f"{name}.py").read_text("utf-8")
        is_safe = all(f["fix"]["applicability"] == "safe" for f in findings[name] if f["fix"])
        change, failure = answers[name]["change"], answers[name]["failure"]
        if fixed == source or (change and (is_safe or change != "keys")) or (failure and not left[name]):
            problems.append(f"{name}: {change} {failure}\n{fixed}")
    assert not problems, "\n".join(problems)
    assert sum(not answer["failure"] for answer in answers.values()) >= 70
