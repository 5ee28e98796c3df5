"""For each variant, the real framework, the linter and the fixes all agree with its labels.

`fix` is the best that is offered: safe, unsafe or none.
"""

import functools
from pathlib import Path

import pytest

from tests.proofs.linter import listing, points_at
from tests.proofs.variants import each, read

TARGETS = ("pickle", "deepcopy")
VARIANTS = read(*sorted(Path(__file__).parent.glob("*.txt")))
CASES = [variant.case for variant in VARIANTS]
FIXABLE = [variant for variant in VARIANTS if variant.case.breaks]


@pytest.fixture(scope="module")
def findings(linter):
    return linter.findings(CASES, None)


@pytest.fixture(scope="module")
def fixed(linter):
    return functools.cache(lambda unsafe: linter.fixed([variant.case for variant in FIXABLE], None, unsafe=unsafe))


@each(VARIANTS)
def test_real_run_matches_labels(variant, frameworks):
    case = variant.case
    assert case.targets
    assert not frameworks.eager_failure(case)
    assert {target for target in case.targets if frameworks.failure(case, target)} == set(case.breaks)


@each(VARIANTS)
def test_lint_matches_labels(variant, findings):
    case = variant.case
    for target in set(TARGETS) & set(case.targets):
        own = [finding for finding in findings[case] if target in finding["targets"]]
        if target in case.passes:
            assert not own, listing(own)
        else:
            assert any(points_at(finding, case.breaks[target]) for finding in own), f"{target}: {listing(own)}"


@each(FIXABLE)
def test_fix_repairs(variant, fixed, frameworks):
    case, safe = variant.case, variant.fix == "safe"
    after = fixed(variant.fix != "safe")[case]
    if variant.fix == "none":
        assert after.files == case.files
        return
    if not safe:
        assert fixed(False)[case].files == case.files, "the fix is offered as safe"
    assert not frameworks.harm(case, after, safe=safe), after.files
    for target in case.breaks:
        assert not frameworks.failure(after, target), after.files
