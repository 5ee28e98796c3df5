"""Each variant does what its labels say with the real tool, and modellint agrees with no target given."""

import pytest

from tests.proofs.frameworks import skip_without_tools
from tests.proofs.linter import listing, points_at
from tests.tools.toolchains.variants import variants

VARIANTS = variants()


def each(chosen):
    return pytest.mark.parametrize("variant", chosen, ids=lambda variant: variant.case.name)


def selected(request, test):
    """The cases that this run selected, so that one linter run serves them all."""
    return [item.callspec.params["variant"].case for item in request.session.items if item.function is test]


@pytest.fixture(scope="module")
def findings(linter, request):
    return linter.findings(selected(request, test_lint), None)


@pytest.fixture(scope="module")
def fixed(linter, request):
    return linter.fixed(selected(request, test_fix), None, unsafe=True)


@each(VARIANTS)
def test_real(variant, frameworks):
    case = variant.case
    assert bool(case.breaks) == bool(variant.code) != bool(case.passes)
    skip_without_tools(case)
    failure = frameworks.failure(case, "")
    assert bool(failure) == bool(case.breaks), failure or "it works"
    assert not failure.startswith(("SyntaxError", "ImportError", "ModuleNotFoundError", "NameError: name"))


@each(VARIANTS)
def test_lint(variant, findings):
    case, found = variant.case, findings[variant.case]
    for target in case.passes:
        assert not [f for f in found if target in f["targets"]], listing(found)
    for target, lines in case.breaks.items():
        hits = [f["code"] for f in found if target in f["targets"] and points_at(f, lines)]
        assert variant.code in hits, listing(found)


@each([variant for variant in VARIANTS if variant.fixable])
def test_fix(variant, fixed, linter, frameworks):
    after = fixed[variant.case]
    text = "\n".join(after.files.values())
    assert after.files != variant.case.files, "no fix was applied"
    assert variant.code not in [f["code"] for f in linter.findings([after], None)[after]], text
    skip_without_tools(after)
    assert not frameworks.failure(after, ""), text
