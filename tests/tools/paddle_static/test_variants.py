"""Each small program gets exactly the stated finding, real Paddle agrees, and a fix repairs it.

In forwards.txt, `batch: None` exports with an open batch, and `seconds` stops a conversion that never ends.
"""

from pathlib import Path

import pytest

from tests.proofs.variants import each, read

VARIANTS = read(*sorted(Path(__file__).parent.glob("*.txt")))


@pytest.fixture(scope="module")
def findings(linter):
    return linter.findings([variant.case for variant in VARIANTS], None)


@each(VARIANTS)
def test_lint(variant, findings):
    case, code, _ = variant
    own = [finding["code"] for finding in findings[case] if finding["code"].startswith(("ML5", "ML7", "ML8"))]
    assert own == ([code] if code else [])


@each(VARIANTS)
def test_real_paddle(variant, frameworks):
    error = frameworks.failure(variant.case, None)
    assert bool(error) == bool(variant.code), error


def test_safe_fixes_are_safe(findings, linter, frameworks):
    fixable = [
        case for case, own in findings.items() if any(f["fix"] and f["fix"]["applicability"] == "safe" for f in own)
    ]
    fixed = linter.fixed(fixable, None, unsafe=False)
    assert len(fixed) >= 5
    assert {case.name: harm for case in fixed if (harm := frameworks.harm(case, fixed[case], safe=True))} == {}


def test_fixes_repair(findings, linter, frameworks):
    broken = [case for case, code, _ in VARIANTS if any(f["code"] == code and f["fix"] for f in findings[case])]
    fixed = {
        case: after for case, after in linter.fixed(broken, None, unsafe=True).items() if after.files != case.files
    }
    assert len(fixed) >= 30
    assert {case.name: error for case, after in fixed.items() if (error := frameworks.failure(after, None))} == {}
