"""Every rule's documentation is true: its example really fails, its remedy really works, and so does its fix."""

import pytest

from modellint.explain.texts import matching, quotes
from modellint.rule_pages import pages
from modellint.rules import catalogue
from tests.proofs.frameworks import skip_without_tools
from tests.proofs.labels import documented_cases
from tests.proofs.linter import listing, points_at

# ML9 is about the input files themselves, so no framework has anything to say.
RULES = [rule for rule in catalogue() if not rule.code.startswith("ML9")]

pytestmark = pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.code}-{rule.name}")


def examples(rule):
    cases = documented_cases(rule, "Example")
    assert cases, "the docstring has no python block under `## Example`"
    assert all(case.breaks for case in cases), "an example has no `# breaks:` line"
    return cases


def remedies(rule):
    """Each remedy with the targets that it must work for: those it lists, or else all that the examples break."""
    cases = documented_cases(rule, "Use instead")
    assert cases, "the docstring has no python block under `## Use instead`"
    for case in cases:
        assert not case.breaks
    pairs = []
    for case in cases:
        broken = {target for e in examples(rule) if e.framework == case.framework for target in e.breaks}
        targets = case.passes if len(cases) > 1 and case.passes else case.passes | broken
        assert targets, "a remedy has no example for its framework"
        pairs.append((case, sorted(targets)))
    return pairs


def test_real_example_fails(rule, frameworks):
    for case in examples(rule):
        skip_without_tools(case)
        assert not frameworks.eager_failure(case)
        for target in case.breaks:
            assert frameworks.failure(case, target), f"the example works under {target}"
        for target in case.passes:
            assert not frameworks.failure(case, target), target


def test_real_error_leads_to_the_rule(rule, frameworks):
    """`explain` and `rule` know a rule by the errors that its page quotes. Long ones reach us with a part cut out."""
    (page,) = (page for page in pages() if page.code == rule.code)
    errors = []
    for case in (case for case in examples(rule) if not case.needs):
        errors += [frameworks.failure(case, target) for target in case.breaks if target in rule.targets]
    whole = [
        error for error in errors if " ... " not in error and not error.startswith(("AssertionError", "the process"))
    ]
    if list(quotes(page)) and errors and whole == errors:
        assert any(match.page == page for error in errors for match in matching(error)), errors


def test_real_remedy_works(rule, frameworks):
    for case, targets in remedies(rule):
        skip_without_tools(case)
        for target in targets:
            assert not frameworks.failure(case, target), target


def test_lint_reports_example(rule, linter):
    for case in examples(rule):
        codes = set()
        for target in case.targets:
            findings = [f for f in linter.findings([case], target)[case] if target in f["targets"]]
            if target in case.passes:
                assert not findings, f"false alarm for {target}:\n{listing(findings)}"
                continue
            hits = {finding["code"] for finding in findings if points_at(finding, case.breaks[target])}
            expected = rule.code in hits if target in rule.targets else hits
            assert expected, f"not reported at {sorted(case.breaks[target])} for {target}:\n{listing(findings)}"
            codes |= hits
        assert rule.code in codes


def test_lint_accepts_remedy(rule, linter):
    for case, targets in remedies(rule):
        for target in targets:
            findings = [f for f in linter.findings([case], target)[case] if target in f["targets"]]
            assert not findings, listing(findings)


def test_fix_repairs_example(rule, linter, frameworks):
    for case in examples(rule):
        for target in sorted(case.breaks):
            fixes = [f["fix"] for f in linter.findings([case], target)[case] if f["code"] == rule.code and f["fix"]]
            if not fixes:
                continue
            safe = all(fix["applicability"] == "safe" for fix in fixes)
            fixed = linter.fixed([case], target, unsafe=not safe)[case]
            text = "\n".join(fixed.files.values())
            assert fixed.files != case.files, "the fix was offered, but changed nothing"
            left = [f for f in linter.findings([fixed], target)[fixed] if f["code"] == rule.code]
            assert not left, f"the fix does not converge:\n{listing(left)}\n{text}"
            skip_without_tools(case)
            assert not frameworks.harm(case, fixed, safe=safe, every_target=True), text
            assert not frameworks.failure(fixed, target), f"{target} still fails:\n{text}"
