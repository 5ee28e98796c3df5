"""Apply fixes to a text. Pure: nothing here reads or writes a file."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from modellint.findings import Edit, Finding, Fix
from modellint.text.lines import Lines


class Applied(NamedTuple):
    text: str
    fixed: tuple[Finding, ...]
    edits: tuple[Edit, ...]
    """In the order of the text, with positions in the original."""


def is_applicable(finding: Finding, unsafe: bool) -> bool:
    fix = finding.fix
    return fix is not None and bool(fix.edits) and (unsafe or fix.applicability == "safe")


def apply_fixes(text: str, findings: Iterable[Finding], *, unsafe: bool = False) -> Applied:
    """One pass over the findings of one file. A fix that clashes with an earlier one waits for the next pass.

    An edit that several fixes share, such as an import, is made once. The fixes of errors go first, as they mend a
    call that is known to fail, and otherwise the safe ones.
    """
    taken: list[Edit] = []
    claimed: set[str] = set()
    fixed: list[Finding] = []
    fixes = [(finding.fix, finding) for finding in findings if finding.fix and is_applicable(finding, unsafe)]
    for fix, finding in sorted(fixes, key=lambda pair: (pair[1].severity != "error", pair[0].applicability != "safe")):
        fresh = [edit for edit in fix.edits if edit not in taken]
        if fresh and _must_wait(fix, fresh, taken, claimed):
            continue
        taken += fresh
        claimed.update(fix.claims)
        fixed.append(finding)
    taken.sort(key=lambda edit: (edit.start, edit.end))
    return Applied(apply_edits(text, taken), tuple(fixed), tuple(taken))


def _must_wait(fix: Fix, fresh: list[Edit], taken: list[Edit], claimed: set[str]) -> bool:
    return not claimed.isdisjoint(fix.claims) or any(_clash(edit, other) for edit in fresh for other in taken)


def _clash(one: Edit, other: Edit) -> bool:
    both_insert_here = one.start == one.end == other.start == other.end
    return both_insert_here or (one.start < other.end and other.start < one.end)


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """The edits must not overlap. Insertions at one point keep their order."""
    lines = Lines(text)
    parts: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += (text[done : lines.offset(edit.start)], edit.content)
        done = max(done, lines.offset(edit.end))
    return "".join(parts) + text[done:]
