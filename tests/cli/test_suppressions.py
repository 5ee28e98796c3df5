"""Suppression comments."""

import pytest

from modellint.checker import suppress_edit
from modellint.checker.edits import apply_edits
from modellint.checker.suppressions import Suppressions
from modellint.findings import Finding, Location
from modellint.text.lines import Lines
from tests.cli.workspace import BRANCHING, FIXED, LAMBDA, MODEL, Workspace

IGNORE = "# modellint: ignore[stored-lambda]"


def commented(comment: str) -> str:
    return MODEL.replace(LAMBDA, f"{LAMBDA}  {comment}")


def test_forms_that_suppress(project: Workspace) -> None:
    project.write("name.py", commented(IGNORE))
    project.write("code.py", commented("# noqa: E731  #modellint:ignore [ML301] never pickled"))
    project.write("bare.py", commented("# modellint: ignore"))
    project.write("above.py", MODEL.replace("        self.skip =", f"        {IGNORE}\n        self.skip ="))
    project.write("file.py", "# modellint: file-ignore[ML3]\n" + MODEL)
    project.write("gbk.py", ("# coding: gbk\n" + commented(f"{IGNORE} 不保存")).replace("\n", "\r\n").encode("gbk"))
    assert project.flagged() == []


def test_forms_that_do_not(project: Workspace) -> None:
    project.write("string.py", MODEL.replace(LAMBDA, f'{LAMBDA}; "{IGNORE}"'))
    project.write("typo.py", commented("# modellint: ignore[stored-lamda]"))
    project.write("verb.py", commented("# modellint: disable=ML301"))
    project.write("wide.py", commented("# modellint: ignore=ML302"))
    found = project.findings()
    assert [finding["name"] for finding in found] == ["stored-lambda"] + ["stored-lambda", "invalid-suppression"] * 3
    assert "Did you mean `stored-lambda`?" in found[2]["message"]


def test_unused_ones_are_reported_and_removed(project: Workspace) -> None:
    project.write("line.py", FIXED.replace("Identity()", f"Identity()  {IGNORE} was a lambda"))
    project.write("file.py", "# modellint: file-ignore\n" + FIXED)
    project.write("part.py", commented("# modellint: ignore[ML101, ML301]  # why"))
    assert project.flagged() == [
        ("file.py", 1, "unused-suppression"),
        ("line.py", 9, "unused-suppression"),
        ("part.py", 9, "unused-suppression"),
    ]
    assert project.run("check", "--fix").status == 0
    assert project.read("line.py") == project.read("file.py") == FIXED
    assert project.read("part.py") == commented("# modellint: ignore[ML301]  # why")


def test_a_rule_that_did_not_run_leaves_its_suppressions_alone(project: Workspace) -> None:
    project.write("model.py", commented(IGNORE))
    project.write("gate.py", BRANCHING)
    assert project.run("check", "--target", "fx", "--add-ignore").status == 0
    assert "> 0:  # modellint: ignore[" in project.read("gate.py")
    for arguments in ([], ["--target", "fx"], ["--target", "deepcopy"], ["--ignore", "ML301"], ["--model", "Gate"]):
        assert project.flagged(*arguments) == []


def finding_at(text: str, word: str) -> Finding:
    lines, start = Lines(text), text.index(word)
    place = Location("m.py", lines.position(start), lines.position(start + len(word)))
    return Finding("ML301", "stored-lambda", "warning", "", (), False, place)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("f(  # I\n one,\n two,\n)\n", ["one", "two"]),
        ("f(\n one,\n two,\n)  # I\n", ["one", "two"]),
        ("f(\n one,  # I\n two,\n)\n", ["one"]),
        ("f(\n one,\n # I\n two,\n)\n", ["two"]),
        ("# I\n\n# why\n@decorated\ndef one():\n    two\n", ["one"]),
        ("if one:  # I\n    two\n", ["one"]),
        ("one\n# I\n", []),
        ("'''\n# I\n'''; one\ntwo\n", []),
    ],
)
def test_reach(text: str, hidden: list[str]) -> None:
    text = text.replace("# I", IGNORE)
    findings = {word: finding_at(text, word) for word in ("one", "two") if word in text}
    kept, _ = Suppressions("m.py", text).apply(list(findings.values()), lambda selector: False)
    assert [word for word, finding in findings.items() if finding not in kept] == hidden


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one", "one  # I"),
        ("one \r\n", "one  # I\r\n"),
        ("one  # why\n", "one  # why  # I\n"),
        ("one + \\\n  2\n", "one + \\\n  2  # I\n"),
        ("f(one, '''\n''',\n)\n", "f(one, '''\n''',\n)  # I\n"),
        ("one  # modellint: ignore[ML101]\n", "one  # modellint: ignore[ML101, stored-lambda]\n"),
    ],
)
def test_the_suppressing_edit(text: str, expected: str) -> None:
    finding = finding_at(text, "one")
    edited = apply_edits(text, [suppress_edit(text, finding)])
    assert edited == expected.replace("# I", IGNORE)
    assert Suppressions("m.py", edited).apply([finding], lambda selector: False)[0] == []
