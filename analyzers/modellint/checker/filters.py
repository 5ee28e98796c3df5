"""From what the analysis found in a file to what the user asked to see."""

from collections.abc import Collection

from modellint.checker.documents import Documents, is_notebook
from modellint.checker.edits import changes_of
from modellint.config import Config
from modellint.config.selectors import SUPPRESSION_RULES, rules_matching
from modellint.findings import FileChange, Finding, Model
from modellint.rules import Listed

_ALWAYS_CHECKED = ("ML0", "ML1", "ML2", "ML3")


def visible(
    path: str, findings: list[Finding], config: Config, documents: Documents, inferred: Collection[str], unsure: bool
) -> list[Finding]:
    """Apply suppression comments, rule selection and severities. `unsure` means that findings may be missing."""
    if suppressions := documents.suppressions(path):
        complete = not unsure and not any(finding.code.startswith("ML9") for finding in findings)

        def was_checked(selector: str) -> bool:
            rules = [rule for rule in rules_matching(selector) if rule.name not in SUPPRESSION_RULES]
            ran = [_has_run(rule, path, config, inferred) for rule in rules]
            return complete and any(ran) and (all(ran) or not _is_narrowed(config))

        kept, complaints = suppressions.apply(findings, was_checked)
        findings = kept + complaints
    shown = []
    for finding in findings:
        if not config.enables(finding.code, finding.name, path):
            continue
        if severity := config.severity(finding.code, finding.name):
            finding = finding._replace(severity=severity)
        if finding.fix and not all(_fits(change, documents) for change in changes_of(finding)):
            finding = finding._replace(fix=None, advice=finding.advice or finding.fix.message)
        shown.append(_told_by_cell(finding, documents))
    return shown


def _fits(change: FileChange, documents: Documents) -> bool:
    notebook = documents.notebook(change.filename)
    return not notebook or notebook.cell_edits(change.edits) is not None


def _told_by_cell(finding: Finding, documents: Documents) -> Finding:
    """The analysis words a place in a notebook by its row in the joined cells, which the user never sees."""
    for location in (finding.location, *(related.location for related in finding.related)):
        if is_notebook(path := location.filename):
            message, trail = documents.by_cell(finding.message, path), documents.by_cell(finding.trail, path)
            finding = finding._replace(message=message, trail=trail)
    return finding


def model_by_cell(model: Model, documents: Documents) -> Model:
    if not is_notebook(path := model.location.filename):
        return model
    verdicts = (
        verdict._replace(unknown=tuple(documents.by_cell(reason, path) for reason in verdict.unknown))
        for verdict in model.verdicts
    )
    return model._replace(verdicts=tuple(verdicts))


def _is_narrowed(config: Config) -> bool:
    """Whether flags ask for less than the project's usual run may."""
    flags = config.overrides
    return bool(flags.targets or flags.models or flags.only or flags.select or flags.ignore)


def _has_run(rule: Listed, path: str, config: Config, inferred: Collection[str]) -> bool:
    """Whether the rule would have reported here. If not, another run may well need the suppression."""
    if config.overrides.models or config.overrides.only or not config.enables(rule.code, rule.name, path):
        return False
    targets = set(config.settings.targets)
    if not rule.targets or (not targets and rule.code.startswith(_ALWAYS_CHECKED)):
        return True
    if config.overrides.targets:
        return targets.issuperset(rule.targets)
    return not (targets or set(inferred)).isdisjoint(rule.targets)
