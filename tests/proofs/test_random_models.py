"""For random models, modellint predicts an FX exception exactly when `symbolic_trace` raises one, on its line."""

import random
import re

import pytest

from tests.proofs.grammar import COMPARING, program
from tests.proofs.labels import ENTRY, parse
from tests.proofs.linter import listing, points_at

SEEDS = range(200)


@pytest.fixture(scope="module")
def cases():
    return [parse(f"seed {seed}", {ENTRY: program(random.Random(seed))}) for seed in SEEDS]


@pytest.fixture(scope="module")
def findings(cases, linter):
    return linter.findings(cases, "fx")


def test_grammar_yields_both_verdicts(cases, frameworks):
    failing = sum(bool(frameworks.failure(case, "fx")) for case in cases)
    assert len(cases) / 4 < failing < len(cases) * 3 / 4


@pytest.mark.parametrize("seed", SEEDS)
def test_verdict_matches_symbolic_trace(seed, cases, findings, frameworks):
    case = cases[seed]
    error = frameworks.failure(case, "fx")
    blockers = [finding for finding in findings[case] if not finding["silent"]]
    numbered = [f"{row:3} {line}" for row, line in enumerate(case.files[ENTRY].splitlines(), 1)]
    story = "\n".join([*numbered[32:], f"symbolic_trace: {error or 'works'}", listing(blockers)])
    assert bool(blockers) == bool(error), story
    if error:
        row = int(re.search(r":(\d+)\]$", error)[1])
        assert any(points_at(finding, {(ENTRY, row)}) for finding in blockers), story


@pytest.fixture(scope="module")
def fixed(linter):
    """Each model that the fixes change, with its new text and the findings that remain."""
    cases = [parse(f"seed {seed}", {ENTRY: program(random.Random(seed), COMPARING)}) for seed in SEEDS]
    changed = {old: new for old, new in linter.fixed(cases, "fx", unsafe=True).items() if new.files != old.files}
    remaining = linter.findings(list(changed.values()), "fx")
    return [(old, new, remaining[new]) for old, new in changed.items()]


def test_fixes_keep_outputs_and_a_clean_result_really_traces(fixed, frameworks):
    problems = []
    for old, new, remaining in fixed:
        if problem := frameworks.change(old, new) or (not remaining and frameworks.failure(new, "fx")):
            problems.append(f"{old.name}: {problem}\n{new.files[ENTRY]}")
    assert not problems, "\n".join(problems)
    assert sum(not remaining for _, _, remaining in fixed) > len(SEEDS) / 5


def test_safe_fixes_are_safe(fixed, linter, frameworks):
    safely = linter.fixed([old for old, _, _ in fixed[::3]], "fx", unsafe=False)
    changed = {old: new for old, new in safely.items() if new.files != old.files}
    assert len(changed) > 10
    harm = {new.files[ENTRY]: frameworks.harm(old, new, safe=True) for old, new in changed.items()}
    assert not any(harm.values()), "\n".join(f"{why}\n{text}" for text, why in harm.items() if why)
