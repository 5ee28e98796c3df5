"""The labels in tests/cases are true, modellint agrees with them, and its fixes harm none of the programs."""

import functools

import pytest

from tests.proofs.frameworks import skip_without_tools
from tests.proofs.labels import stored_cases
from tests.proofs.linter import listing, points_at

CASES = stored_cases()


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def selected(request):
    """The cases that this run selected for a test, so that one linter run serves them all."""
    items = [item for item in request.session.items if item.path == request.path]
    return lambda test: [item.callspec.params["case"] for item in items if item.function is test]


@pytest.fixture(scope="module")
def named(linter, selected):
    cases = selected(test_lint_with_target)
    return functools.cache(lambda target: linter.findings([c for c in cases if target in c.targets], target))


@pytest.fixture(scope="module")
def inferred(linter, selected):
    return linter.findings(selected(test_lint_infers_target), None)


@pytest.fixture(scope="module")
def fixed(linter, selected):
    cases = selected(test_fix_does_no_harm)
    return functools.cache(
        lambda target, unsafe: linter.fixed([c for c in cases if target in c.breaks], target, unsafe=unsafe)
    )


def disagreements(case, findings_for):
    problems = []
    for target in case.targets:
        findings = [finding for finding in findings_for(target) if target in finding["targets"]]
        if target in case.passes and findings:
            problems.append(f"false alarm for {target}: {listing(findings)}")
        if target in case.breaks and not any(points_at(finding, case.breaks[target]) for finding in findings):
            problems.append(f"missed {sorted(case.breaks[target])} for {target}: {listing(findings)}")
    return "\n".join(problems)


@each(CASES)
def test_lint_with_target(case, named):
    if problems := disagreements(case, lambda target: named(target)[case]):
        pytest.fail(problems, pytrace=False)


@each([case for case in CASES if case.is_scenario])
def test_lint_infers_target(case, inferred):
    if problems := disagreements(case, lambda _: inferred[case]):
        pytest.fail(problems, pytrace=False)


@each(CASES)
def test_real_run_matches_labels(case, frameworks):
    assert case.targets, "the case has no label"
    skip_without_tools(case)
    assert not frameworks.eager_failure(case)
    for target in case.passes:
        assert not frameworks.failure(case, target), target
    for target in case.breaks:
        assert frameworks.failure(case, target), f"it works under {target}"


@each([case for case in CASES if case.breaks])
def test_fix_does_no_harm(case, fixed, frameworks):
    skip_without_tools(case)
    for target in sorted(case.breaks):
        for unsafe in (False, True):
            after = fixed(target, unsafe)[case]
            if after.files != case.files and (harm := frameworks.harm(case, after, safe=not unsafe)):
                kind = "unsafe" if unsafe else "safe"
                pytest.fail(f"{kind} fixes for {target}: {harm}\n" + "\n".join(after.files.values()), pytrace=False)
