"""The baseline file."""

import json
from pathlib import Path

import pytest

from tests.cli.workspace import FIXED, LAMBDA, MODEL, Workspace

STORED = (Path(__file__).parent / "fixtures" / "baseline-v1.json").read_text()


def test_version_1_is_still_written_and_read(project: Workspace) -> None:
    project.write("pkg/model.py", MODEL)
    assert project.run("check", "--write-baseline").status == 0
    assert project.read("modellint-baseline.json") == STORED
    project.write("old.json", "\ufeff" + STORED.replace("\n", "\r\n"))
    result = project.run("check", "--baseline", "../old.json", cwd="pkg")
    assert result.status == 0
    assert "1 finding in the baseline" in result.out


def test_a_baseline_is_not_passed_over_in_silence(project: Workspace) -> None:
    project.write("pkg/model.py", MODEL)
    project.write("modellint.toml", "")
    advice = 'set `baseline = "modellint-baseline.json"` in modellint.toml'
    assert advice in project.run("check", "--write-baseline").err
    assert advice in project.run("check").err
    assert '"pkg/known.json"' in project.run("check", "--write-baseline", "--baseline", "known.json", cwd="pkg").err
    project.write("modellint.toml", 'baseline = "modellint-baseline.json"')
    assert project.run("check", "--write-baseline").err == project.run("check").err == ""


def test_only_new_findings_fail(project: Workspace) -> None:
    project.write("modellint.toml", 'baseline = "known.json"')
    project.write("known.json", STORED)
    moved = "# a\n# b\n" + MODEL.replace(LAMBDA, "lambda x :x  # reformatted")
    project.write("pkg/model.py", moved)
    assert project.flagged() == []
    assert project.flagged("--no-baseline") == [("pkg/model.py", 11, "stored-lambda")]
    project.write("pkg/model.py", MODEL.replace(LAMBDA, f"{LAMBDA}\n        self.again = {LAMBDA}"))
    assert project.flagged() == [("pkg/model.py", 10, "stored-lambda")]
    project.write("pkg/model.py", MODEL.replace("Net", "Other"))
    assert project.flagged() == [("pkg/model.py", 9, "stored-lambda")]


def test_writing_for_some_files_keeps_the_entries_of_the_others(project: Workspace) -> None:
    for name in ("fixed.py", "deleted.py", "kept.py"):
        project.write(name, MODEL)
    project.run("check", "--write-baseline", "--baseline", "ci/known.json")
    project.write("fixed.py", FIXED)
    (project.folder / "deleted.py").unlink()
    project.run("check", "--write-baseline", "--baseline", "ci/known.json", "fixed.py")
    assert [entry["path"] for entry in json.loads(project.read("ci/known.json"))["findings"]] == ["../kept.py"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STORED.replace('"version": 1', '"version": 2'), "has version 2"),
        (STORED.replace('"count": 1', '"count": "1"'), "malformed entry"),
        ("<<<<<<< HEAD\n" + STORED, "not valid JSON"),
        ('{"name": "package"}', "not a modellint baseline"),
    ],
)
def test_a_bad_baseline_is_refused_and_not_overwritten(project: Workspace, content: str, message: str) -> None:
    project.write("model.py", FIXED)
    project.write("known.json", content)
    for extra in ([], ["--write-baseline"]):
        result = project.run("check", "--baseline", "known.json", *extra)
        assert result.status == 2
        assert message in result.err
    assert project.read("known.json") == content


def test_a_missing_baseline_says_how_to_make_one(project: Workspace) -> None:
    project.write("model.py", MODEL)
    result = project.run("check", "--baseline", "known.json")
    assert result.status == 2
    assert "--write-baseline" in result.err
