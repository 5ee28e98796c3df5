"""Apply fixes pass after pass in memory, until none is left, and only then write."""

from collections import Counter
from collections.abc import Callable, Sequence

from modellint.checker import Checker, Outcome, apply_fixes, suppress_edit
from modellint.checker.documents import read_bytes
from modellint.checker.edits import is_applicable
from modellint.checker.notebook_file import BrokenNotebook
from modellint.cli import terminal, writing
from modellint.cli.drafts import BadEdit, Draft
from modellint.cli.places import Places
from modellint.findings import Finding, Fix
from modellint.syntax import DecodeError

MAX_PASSES = 100


def as_suppression(finding: Finding, text: str) -> Finding:
    """For `--add-ignore`: the finding with a suppression comment as its fix."""
    if finding.severity == "info" or finding.code.startswith("ML9"):
        return finding._replace(fix=None)
    return finding._replace(fix=Fix("safe", "suppress it", (suppress_edit(text, finding),)))


class Fixer:
    """`check` runs the analysis again. `given` is a draft that has no file, for standard input."""

    def __init__(
        self, checker: Checker, check: Callable[[], Outcome], *, unsafe: bool, suppress: bool, given: Draft | None
    ) -> None:
        self._checker = checker
        self._check = check
        self._unsafe = unsafe
        self._suppress = suppress
        self._name = Places(checker).path
        self._history: dict[str, list[Draft]] = {given.path: [given]} if given else {}
        self._abandoned: set[str] = set()
        self._refused: set[tuple[str, str, str, tuple[str, ...]]] = set()
        self._fixed: Counter[str] = Counter()
        self.could_not_write = False

    @property
    def fixed(self) -> int:
        return self._fixed.total()

    @property
    def changed(self) -> list[Draft]:
        return [drafts[-1] for _, drafts in sorted(self._history.items()) if drafts[-1].is_changed]

    def converge(self, outcome: Outcome) -> Outcome:
        while pending := self._pending(outcome):
            # A file is first held in memory and checked again, so that its edits surely fit what was read.
            for path, findings in pending.items():
                if path in self._history:
                    self._advance(path, findings)
                else:
                    self._hold(path)
            outcome = self._check()
        return outcome

    def save(self, outcome: Outcome) -> Outcome:
        """Write the files. The result tells what is on disk now, also where a write was refused."""
        drafts = self.changed
        for draft in drafts:
            try:
                writing.replace(draft.path, draft.data, expected=draft.original)
                continue
            except writing.ChangedMeanwhile:
                terminal.warning(f"{self._name(draft.path)} changed while it was being checked, so it was not fixed.")
            except OSError as error:
                terminal.error(f"Cannot write {self._name(draft.path)}: {error.strerror}.")
                self.could_not_write = True
            self._start_over(draft.path)
            self._checker.set_text(draft.path, None)
        return outcome if len(drafts) == len(self.changed) else self._check()

    def _pending(self, outcome: Outcome) -> dict[str, list[Finding]]:
        pending: dict[str, list[Finding]] = {}
        reported = set(outcome.files) - self._abandoned
        for finding in outcome.analysis.findings:
            path = finding.location.filename
            if path not in reported:
                continue
            if self._suppress:
                finding = as_suppression(finding, self._checker.documents.text(path))
            if is_applicable(finding, self._unsafe) and _identity(finding) not in self._refused:
                pending.setdefault(path, []).append(finding)
        return pending

    def _hold(self, path: str) -> None:
        try:
            draft = Draft.open(path, read_bytes(path))
        except (OSError, DecodeError, BrokenNotebook):
            self._abandoned.add(path)
            return
        self._history[path] = [draft]
        draft.show_to(self._checker)

    def _advance(self, path: str, findings: Sequence[Finding]) -> None:
        history = self._history[path]
        try:
            draft, count = self._apply(history[-1], findings)
        except BadEdit:
            sound = [finding for finding in findings if self._works_alone(history[-1], finding)]
            if not sound:
                return
            draft, count = self._apply(history[-1], sound[:1])
        if len(history) > MAX_PASSES or any(draft.data == earlier.data for earlier in history):
            codes = ", ".join(sorted({finding.code for finding in findings}))
            terminal.warning(f"The fixes for {codes} in {self._name(path)} do not settle, so the file was not fixed.")
            self._start_over(path)
            return
        history.append(draft)
        self._fixed[path] += count
        draft.show_to(self._checker)

    def _apply(self, draft: Draft, findings: Sequence[Finding]) -> tuple[Draft, int]:
        applied = apply_fixes(draft.text, findings, unsafe=self._unsafe)
        return draft.edited(applied.edits), len(applied.fixed)

    def _works_alone(self, draft: Draft, finding: Finding) -> bool:
        try:
            self._apply(draft, [finding])
        except BadEdit as reason:
            self._refused.add(_identity(finding))
            terminal.warning(
                f"The fix for {finding.code} in {self._name(draft.path)} was dropped: the result {reason}."
            )
            return False
        return True

    def _start_over(self, path: str) -> None:
        del self._history[path][1:]
        self._history[path][0].show_to(self._checker)
        self._abandoned.add(path)
        self._fixed.pop(path, None)


def _identity(finding: Finding) -> tuple[str, str, str, tuple[str, ...]]:
    """The same for one fix after other edits have moved it."""
    contents = tuple(edit.content for edit in finding.fix.edits) if finding.fix else ()
    return finding.location.filename, finding.code, finding.symbol, contents
