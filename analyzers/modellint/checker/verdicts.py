"""The wording of verdicts and coverage, shared by the command line and the editor."""

from collections.abc import Sequence
from typing import Literal

from modellint.findings import Coverage, Verdict

Status = Literal["blocked", "silent", "unknown", "clear"]


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """`A, B, C and 4 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def coverage_text(coverage: Coverage) -> str:
    """`Followed 3 models fully, and 1 not.`"""
    if not coverage.followed and not coverage.unfollowed:
        return "Followed no model."
    rest = f", and {len(coverage.unfollowed):,} not" if coverage.unfollowed else ""
    return f"Followed {plural(len(coverage.followed), 'model')} fully{rest}."


def status(verdict: Verdict) -> Status:
    """The worst that is known. Code that was not followed is never clear."""
    if verdict.blockers:
        return "blocked"
    return "silent" if verdict.silent else "unknown" if verdict.unknown else "clear"


def verdict_parts(verdict: Verdict) -> list[str]:
    """`["2 blockers", "1 silent", "2 fixable"]` without the counts of zero, or `["clear"]`, or `["unknown"]`."""
    counts = (
        (verdict.blockers, plural(verdict.blockers, "blocker")),
        (verdict.silent, f"{verdict.silent} silent"),
        (verdict.breaks, plural(verdict.breaks, "break")),
        (verdict.fixable, f"{verdict.fixable} fixable"),
    )
    return [words for count, words in counts if count] or [status(verdict)]


def verdict_text(verdict: Verdict, *, fixes: bool = False) -> str:
    """`clear`, `unknown`, or counts such as `2 blockers, 1 silent`, then with `fixes` also `(2 fixable)`."""
    text = ", ".join(verdict_parts(verdict._replace(fixable=0)))
    return f"{text} ({verdict_parts(verdict)[-1]})" if fixes and verdict.fixable else text


def describe(verdict: Verdict) -> str:
    """`fx: 2 blockers`."""
    return f"{verdict.target}: {verdict_text(verdict)}"
