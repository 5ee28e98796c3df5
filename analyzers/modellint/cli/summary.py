"""The closing lines of a run: what was found, what can be fixed, and which targets were checked."""

from collections import Counter
from collections.abc import Iterator, Sequence

from modellint.checker import Outcome
from modellint.checker.verdicts import plural
from modellint.cli.terminal import Style
from modellint.findings import Finding


def summary(outcome: Outcome, unsafe: bool, style: Style) -> str:
    findings = outcome.analysis.findings
    lines = [_counts(outcome, findings, style), *_fixes(findings, unsafe), *_targets(outcome)]
    return "".join(line + "\n" for line in lines)


def _counts(outcome: Outcome, findings: Sequence[Finding], style: Style) -> str:
    tally = Counter(finding.severity for finding in findings)
    words = {"error": "errors", "warning": "warnings", "info": "info"}
    counts = [
        style(plural(tally[level], level, words[level]), level)
        for level in ("error", "warning", "info")
        if tally[level]
    ]
    asides = [f"{plural(len(outcome.files), 'file')} checked"]
    if outcome.baselined:
        asides.append(f"{plural(outcome.baselined, 'finding')} in the baseline")
    if failures := outcome.analysis.failures:
        asides.append(style(plural(len(failures), "internal error"), "error"))
    if counts:
        listed = " and ".join(filter(None, (", ".join(counts[:-1]), counts[-1])))
        return f"Found {listed} ({', '.join(asides)})."
    verdict = "No new findings" if outcome.baselined else "No findings"
    return f"{verdict if failures or outcome.analysis.coverage.gaps else style(verdict, 'good')} ({', '.join(asides)})."


def _fixes(findings: Sequence[Finding], unsafe: bool) -> Iterator[str]:
    tally = Counter(finding.fix.applicability for finding in findings if finding.fix)
    if unsafe and tally:
        yield f"{tally.total()} fixable with `--fix --unsafe-fixes`."
    elif tally["safe"]:
        more = f", and {tally['unsafe']} more with `--fix --unsafe-fixes`" if tally["unsafe"] else ""
        yield f"{tally['safe']} fixable with `--fix`{more}."
    elif tally["unsafe"]:
        yield f"{tally['unsafe']} fixable with `--fix --unsafe-fixes`."


def _targets(outcome: Outcome) -> Iterator[str]:
    settings = [project.config.settings for project in outcome.projects]
    failed = {finding.symbol for finding in outcome.unread if finding.name == "unresolved-deployment"}
    declared = [one for own in settings for one in own.deployments if one.targets]
    if checked := [f"{one.name} ({', '.join(one.targets)})" for one in declared if one.name not in failed]:
        yield f"Deployments checked: {', '.join(dict.fromkeys(checked))}."
    if all(own.targets or own.only_deployments for own in settings):
        return
    named = {target for one in declared for target in one.targets}
    if inferred := [target for target in outcome.analysis.inferred_targets if target not in named]:
        yield f"Targets inferred from calls in the project: {', '.join(inferred)}."
    elif not declared:
        yield "No target was given or found, so only the always-on checks ran. For more, pass one, as in `--target fx`."
