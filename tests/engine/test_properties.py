"""Properties that hold of any file, tried on seeded variants of the labelled cases."""

import ast
import os
import random
from collections import Counter
from keyword import iskeyword
from pathlib import Path

import pytest

from modellint.engine import Session
from modellint.engine.loading import load
from modellint.findings import Edit
from modellint.interpreter.described import BASES, HANDLERS
from modellint.settings import Settings
from modellint.syntax import Source
from modellint.tools import TOOLS
from tests.engine.rewording import CASES, calling, mutated, reworded

MUTANTS = int(os.environ.get("MODELLINT_MUTANTS", "150"))


def check(folder: Path, texts: list[str], **settings):
    folder.mkdir()
    paths = [str(folder / f"case{number}.py") for number in range(len(texts))]
    for path, text in zip(paths, texts):
        Path(path).write_text(text, encoding="utf-8")
    analysis = Session(Settings(**settings), str(folder)).check(paths, paths)
    assert not analysis.failures
    return analysis.findings


@pytest.mark.parametrize("targets", [(), tuple(TOOLS)], ids=["inferred", "all"])
def test_comments_local_names_and_layout_change_no_finding(tmp_path, targets):
    chance = random.Random(len(targets))
    texts = [case.read_text(encoding="utf-8") for case in CASES]

    def fired(name, given):
        findings = check(tmp_path / name, given, targets=targets)
        cases = [CASES[int(Path(one.location.filename).stem.removeprefix("case"))].name for one in findings]
        return Counter((case, one.code, one.severity, one.targets) for case, one in zip(cases, findings))

    before = fired("before", texts)
    assert len(before) > 100
    assert fired("after", [reworded(text, chance) for text in texts]) == before


def applied(path: str, edits: tuple[Edit, ...]) -> str:
    source = Source(path, text := Path(path).read_text(encoding="utf-8"))
    for edit in sorted(edits, key=lambda edit: edit.start)[::-1]:
        text = text[: source.offset(edit.start)] + edit.content + text[source.offset(edit.end) :]
    return text


def test_wrong_programs_cause_no_internal_error_and_get_fixes_that_parse(tmp_path):
    chance = random.Random(MUTANTS)
    texts = [mutated(chance.choice(CASES).read_text(encoding="utf-8"), chance) for _ in range(MUTANTS)]
    findings = check(tmp_path / "mutants", texts, targets=tuple(TOOLS), verdicts=True, shapes=True)
    fixable = [finding for finding in findings if finding.fix]
    assert len(fixable) > MUTANTS / 10
    for finding in fixable:
        ast.parse(applied(finding.location.filename, finding.fix.edits))


def test_described_functions_take_any_arguments_without_an_internal_error(tmp_path):
    load()
    names = [name for name in sorted({*HANDLERS, *BASES}) if all(part.isidentifier() for part in name.split("."))]
    names = [name for name in names if not any(map(iskeyword, name.split("."))) and not name.startswith("modellint.")]
    chance = random.Random(MUTANTS)
    texts = [calling(chance.sample(names, 8), chance) for _ in range(MUTANTS // 2)]
    check(tmp_path / "calls", texts, targets=tuple(TOOLS), verdicts=True, shapes=True)
