"""Each probe is run through the real `torch.jit.script` and through modellint, and then again after `--fix`.

One that does not pass has `code: any`, or `code: none` if modellint has no rule for it and says `unknown`.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY
from tests.proofs.linter import listing, modellint
from tests.proofs.variants import each, read

FILES = ("attributes", "dispatch", "operations", "syntax", "types")
PROBES = read(*(Path(__file__).with_name(f"{name}.txt") for name in FILES))


def module_of(variant):
    return re.sub(r"\W", "_", variant.case.name)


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
    return write(tmp_path_factory.mktemp("probes"), {module_of(probe): probe.case.files[ENTRY] for probe in PROBES})


@pytest.fixture(scope="module")
def findings(folder):
    return check(folder)


@pytest.fixture(scope="module")
def real(folder):
    return run_for_real(folder)


@each(PROBES)
def test_real_label(variant, real):
    failure = real[module_of(variant)]["failure"]
    assert bool(failure) == bool(variant.code) != bool(variant.case.passes), failure


@each(PROBES)
def test_lint_agrees(variant, findings):
    own = findings[module_of(variant)]
    assert bool(own) == (variant.code == "any"), listing(own)


def test_no_failure_is_clear(tmp_path):
    missed = {module_of(probe): probe.case.files[ENTRY] for probe in PROBES if probe.code == "none"}
    options = ["--isolated", "--no-cache", "--jobs", "1", "--target", "script", "--output-format", "json"]
    models = json.loads(modellint("report", *options, ".", cwd=write(tmp_path, missed))[1])
    unknown = {Path(model["filename"]).stem for model in models if model["verdicts"]["script"]["status"] == "unknown"}
    assert unknown == missed.keys()


def test_safe_fixes_are_safe(findings, linter, frameworks):
    offered = {p.case: [f["fix"]["applicability"] for f in findings[module_of(p)] if f["fix"]] for p in PROBES}
    fixed = linter.fixed([case for case in offered if "safe" in offered[case]], "script", unsafe=False)
    assert len(fixed) >= 40
    assert {case.name: harm for case in fixed if (harm := frameworks.harm(case, fixed[case], safe=True))} == {}


def test_fixes_repair_what_they_claim(folder, findings, tmp_path):
    """A fixed probe gives the same eager results, and it scripts unless modellint still has a finding."""
    fixable = {module_of(p): p.case.files[ENTRY] for p in PROBES if any(f["fix"] for f in findings[module_of(p)])}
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
