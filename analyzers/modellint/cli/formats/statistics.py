"""`--statistics`: how often each rule fires."""

from collections.abc import Sequence

from modellint.checker.edits import is_applicable
from modellint.cli.formats.records import dump
from modellint.cli.terminal import Style
from modellint.findings import Finding


def _tally(findings: Sequence[Finding], unsafe: bool) -> list[tuple[str, str, int, int]]:
    """(code, name, count, fixable), the most frequent first."""
    by_rule: dict[tuple[str, str], list[bool]] = {}
    for finding in findings:
        by_rule.setdefault((finding.code, finding.name), []).append(is_applicable(finding, unsafe))
    rows = [(code, name, len(fixable), sum(fixable)) for (code, name), fixable in by_rule.items()]
    return sorted(rows, key=lambda row: (-row[2], row[0]))


def as_text(findings: Sequence[Finding], unsafe: bool, style: Style) -> str:
    rows = _tally(findings, unsafe)
    width = len(str(rows[0][2])) if rows else 0
    return "".join(
        f"{count:>{width}}  {style(code, 'accent')}  {name}{f' ({fixable} fixable)' if fixable else ''}\n"
        for code, name, count, fixable in rows
    )


def as_json(findings: Sequence[Finding], unsafe: bool) -> str:
    return dump(
        [
            {"code": code, "name": name, "count": count, "fixable": fixable == count, "fixable_count": fixable}
            for code, name, count, fixable in _tally(findings, unsafe)
        ]
    )
