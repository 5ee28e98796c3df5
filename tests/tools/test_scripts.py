"""Each script that calls a tool does what its labels say in a real run, and modellint agrees with no target given."""

from pathlib import Path

import pytest

from tests.proofs.frameworks import skip_without_tools
from tests.proofs.labels import ENTRY
from tests.proofs.linter import listing, points_at
from tests.proofs.variants import each, read

FILES = ("tracing/calls.txt", "tracing/swaps.txt", "nncase/scripts.txt", "ppq/scripts.txt", "dynamo/compiling.txt")
FILES += ("onnx/scripts.txt", "onnx/lowering.txt")
FILES += ("export/scripts.txt", "jit_trace/scripts.txt")
VARIANTS = read(*(Path(__file__).parent / name for name in FILES))


def selected(request, test):
    """The cases that this run selected, so that one linter run serves them all."""
    return [item.callspec.params["variant"].case for item in request.session.items if item.function is test]


@pytest.fixture(scope="module")
def findings(linter, request):
    return linter.findings(selected(request, test_lint), None)


@pytest.fixture(scope="module")
def fixed(linter, request):
    return linter.fixed(selected(request, test_fix), None, unsafe=True)


@pytest.fixture(scope="module")
def fixed_safely(linter, request):
    return linter.fixed(selected(request, test_safe_fixes_are_safe), None, unsafe=False)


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


@each([variant for variant in VARIANTS if variant.fix])
def test_fix(variant, fixed, linter, frameworks):
    after = fixed[variant.case]
    text = "\n".join(after.files.values())
    assert after.files != variant.case.files, "no fix was applied"
    assert variant.code not in [f["code"] for f in linter.findings([after], None)[after]], text
    skip_without_tools(after)
    assert not frameworks.failure(after, ""), text


@each([variant for variant in VARIANTS if variant.fix])
def test_safe_fixes_are_safe(variant, fixed_safely, frameworks):
    case, after = variant.case, fixed_safely[variant.case]
    skip_without_tools(case)
    assert after.files == case.files or not frameworks.harm(case, after, safe=True), after.files[ENTRY]
