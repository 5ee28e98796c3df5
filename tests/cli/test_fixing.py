"""`--fix` and `--diff`: what is written, and what must never be."""

import os
import subprocess

import pytest

from modellint.checker import apply_fixes
from modellint.cli.drafts import BadEdit, Draft
from modellint.findings import Edit, Finding, Fix, Location, Position
from tests.cli.workspace import FIXED, LAMBDA, MODEL, Workspace


def test_fix_then_nothing_is_left(project: Workspace) -> None:
    project.write("model.py", MODEL)
    result = project.run("check", "--fix")
    assert (result.status, project.read("model.py")) == (0, FIXED)
    assert "Fixed 1 finding." in result.out
    assert project.findings() == []
    project.write("model.py", MODEL)
    assert project.run("check", "--fix", "--exit-non-zero-on-fix").status == 1


def test_unsafe_fixes_must_be_asked_for(project: Workspace) -> None:
    project.write("model.py", MODEL)
    result = project.run("check", "--fix", fault="unsafe_fix")
    assert (result.status, project.read("model.py")) == (1, MODEL)
    assert "1 fixable with `--fix --unsafe-fixes`." in result.out
    assert project.run("check", "--fix", "--unsafe-fixes", fault="unsafe_fix").status == 0
    assert project.read("model.py") == FIXED


def test_diff_writes_nothing_and_git_applies_it(project: Workspace) -> None:
    def saved(text: str) -> bytes:
        return ("# coding: gbk\n" + text.replace("4, 4)", "4, 4)  # 模型")).rstrip().replace("\n", "\r\n").encode("gbk")

    path = project.write("my 模型.py", saved(MODEL))
    result = project.run("check", "--diff")
    assert (result.status, path.read_bytes()) == (1, saved(MODEL))
    assert "Would fix 1 finding in 1 file." in result.err
    subprocess.run(["git", "init", "-q"], cwd=project.folder, env=project.env, check=True)
    apply = ["git", "-c", "core.autocrlf=false", "apply", "-p0", "--whitespace=nowarn"]
    subprocess.run(apply, input=result.raw, cwd=project.folder, env=project.env, check=True)
    assert path.read_bytes() == saved(FIXED)
    assert project.run("check", "--diff")[:2] == (0, b"")


def test_permissions_and_links_are_kept(project: Workspace) -> None:
    target = project.write("../real.py", MODEL)
    target.chmod(0o750)
    link = project.folder / "link.py"
    link.symlink_to(target)
    project.run("check", "--fix")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == (FIXED, 0o750)


def test_a_fix_that_does_not_parse_is_dropped_alone(project: Workspace) -> None:
    project.write("model.py", MODEL.replace(LAMBDA, f"{LAMBDA}\n        self.again = {LAMBDA}"))
    result = project.run("check", "--fix", fault="unparsable_fix")
    assert result.status == 1
    assert "The fix for ML301 in model.py was dropped: the result would not parse." in result.err
    assert project.read("model.py") == MODEL.replace(LAMBDA, f"{LAMBDA}\n        self.again = nn.Identity()")


@pytest.mark.parametrize(
    ("fault", "status", "message", "content"),
    [
        ("endless_fix", 1, "do not settle", MODEL),
        ("edited_meanwhile", 1, "changed while it was being checked", MODEL + "# typed meanwhile\n"),
        ("disk_full", 2, "Cannot write model.py: No space left on device", MODEL),
        ("read_only", 2, "Cannot write model.py: The file is read-only", MODEL),
        ("interrupted_write", 130, "", MODEL),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_is_lost(project: Workspace, fault: str, status: int, message: str, content: str) -> None:
    project.write("model.py", MODEL)
    result = project.run("check", "--fix", "--no-cache", fault=fault)
    assert result.status == status
    assert message in result.err
    assert "Traceback" not in result.err
    assert "Fixed" not in result.out
    assert project.read("model.py") == content
    assert sorted(os.listdir(project.folder)) == [".git", "model.py"]


def edit(start: int, end: int, content: str) -> Edit:
    return Edit(content, Position(1, start + 1), Position(1, end + 1))


def fixable(*edits: Edit, claims: tuple[str, ...] = ()) -> Finding:
    place = Location("m.py", edits[0].start, edits[0].end)
    return Finding("ML301", "stored-lambda", "warning", "", (), False, place, fix=Fix("safe", "", edits, claims))


@pytest.mark.parametrize(
    ("first", "second", "text", "count"),
    [
        (fixable(edit(0, 0, "+"), edit(1, 2, "B")), fixable(edit(0, 0, "+"), edit(2, 3, "C")), "+aBCd", 2),
        (fixable(edit(0, 2, "X")), fixable(edit(3, 4, "D"), edit(1, 3, "Y")), "Xcd", 1),
        (fixable(edit(0, 2, "X")), fixable(edit(1, 1, "+")), "Xcd", 1),
        (fixable(edit(1, 1, "+")), fixable(edit(1, 1, "-")), "a+bcd", 1),
        (fixable(edit(1, 2, "B")), fixable(edit(1, 1, "+")), "a+Bcd", 2),
        (fixable(edit(0, 1, "A"), claims=("f",)), fixable(edit(3, 4, "D"), claims=("f",)), "Abcd", 1),
        (fixable(edit(0, 1, "A"), claims=("f",)), fixable(edit(0, 1, "A"), claims=("f",)), "Abcd", 2),
    ],
    ids=["shared edit", "overlap", "insert within", "same point", "insert before", "same claim", "same fix"],
)
def test_what_waits_for_the_next_pass(first: Finding, second: Finding, text: str, count: int) -> None:
    applied = apply_fixes("abcd", [first, second])
    assert (applied.text, len(applied.fixed)) == (text, count)


@pytest.mark.parametrize(
    ("data", "content", "reason"),
    [
        (b"from __future__ import annotations\n", "import os\n", "would not parse"),
        (b"# coding: latin-1\nx = 1\n", "模型 = 1\n", "could not be saved as"),
        (b"# coding: latin-1\nx = 1\n", "import os\n", "would lose its encoding declaration"),
    ],
)
def test_edits_that_would_spoil_the_file(data: bytes, content: str, reason: str) -> None:
    with pytest.raises(BadEdit, match=reason):
        Draft.open("m.py", data).edited([edit(0, 0, content)])
