"""Apply fixes to a text. Pure: nothing here reads or writes a file."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from modellint.findings import Edit, FileChange, Finding
from modellint.text.lines import Lines


class Applied(NamedTuple):
    text: str
    fixed: tuple[Finding, ...]
    """Those that sit in this file."""
    edits: tuple[Edit, ...]
    """In the order of the text, with positions in the original."""


def is_applicable(finding: Finding, unsafe: bool) -> bool:
    fix = finding.fix
    return fix is not None and bool(fix.edits or fix.elsewhere) and (unsafe or fix.applicability == "safe")


def changes_of(finding: Finding) -> list[FileChange]:
    """What its fix does to each file, its own first."""
    fix = finding.fix
    return [FileChange(finding.location.filename, fix.edits), *fix.elsewhere] if fix else []


def apply_fixes(text: str, findings: Iterable[Finding], *, unsafe: bool = False) -> Applied:
    """One pass over the findings of one file, without the fixes that need another file too."""
    own = [finding for finding in findings if is_applicable(finding, unsafe) and len(changes_of(finding)) == 1]
    return next(iter(apply_across(lambda path: text, own).values()), Applied(text, (), ()))


def apply_across(text_of: Callable[[str], str], findings: Iterable[Finding]) -> dict[str, Applied]:
    """One pass, by file. A fix is made in all its files or in none, and waits if it clashes with an earlier one.

    An edit that several fixes share, such as an import, is made once. The fixes of errors go first, as they mend a
    call that is known to fail, and otherwise the safe ones.
    """
    taken: dict[str, list[Edit]] = {}
    claimed: set[tuple[str, str]] = set()
    definitions: set[Edit] = set()
    fixed: dict[str, list[Finding]] = {}
    fixes = [(finding.fix, finding) for finding in findings if finding.fix]
    for fix, finding in sorted(fixes, key=lambda pair: (pair[1].severity != "error", pair[0].applicability != "safe")):
        changes = changes_of(finding)
        fresh = [(path, edit) for path, edits, *_ in changes for edit in edits if edit not in taken.get(path, ())]
        claims = {(change.filename, name) for change in changes for name in fix.claims}
        definitions.update(fix.definitions)
        pairs = [(edit, other) for path, edit in fresh for other in taken.get(path, ())]
        clashes = any(_clash(*pair) and not definitions.issuperset(pair) for pair in pairs)
        if fresh and (clashes or not claimed.isdisjoint(claims)):
            continue
        for change in changes:
            taken.setdefault(change.filename, []).extend(edit for path, edit in fresh if path == change.filename)
        claimed |= claims
        fixed.setdefault(finding.location.filename, []).append(finding)
    ordered = {path: tuple(sorted(edits, key=lambda edit: (edit.start, edit.end))) for path, edits in taken.items()}
    return {
        path: Applied(apply_edits(text_of(path), edits), tuple(fixed.get(path, ())), edits)
        for path, edits in ordered.items()
    }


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
