"""Apply fixes pass after pass in memory, until none is left, and only then write."""

from collections import Counter
from collections.abc import Callable, Mapping

from modellint.checker import Checker, Outcome, suppress_edit
from modellint.checker.documents import read_bytes
from modellint.checker.edits import Applied, changes_of, is_applicable
from modellint.checker.fixing import settle
from modellint.checker.notebook_file import BrokenNotebook
from modellint.cli import terminal, writing
from modellint.cli.drafts import BadEdit, Draft
from modellint.cli.finishing import Jobs
from modellint.cli.places import Places
from modellint.findings import FileChange, Finding, Fix
from modellint.syntax import DecodeError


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
        self._originals: dict[str, Draft] = {given.path: given} if given else {}
        self._drafts = dict(self._originals)
        self._abandoned: set[str] = set()
        self._is_piped = given is not None
        self._linked: set[str] = set()
        """The files of fixes that span several. One is of no use without the others."""
        self._fixed: Counter[str] = Counter()
        self._is_stale = False
        """Whether the checker has been given a text since it last ran."""
        self._choose: Callable[[list[Finding]], list[Finding]] = list
        self.could_not_write = False

    @property
    def fixed(self) -> int:
        return self._fixed.total()

    @property
    def changed(self) -> list[Draft]:
        return [draft for _, draft in sorted(self._drafts.items()) if draft.is_changed]

    def converge(self, outcome: Outcome) -> Outcome:
        def find() -> list[Finding]:
            nonlocal outcome
            while True:
                if self._is_stale:
                    outcome, self._is_stale = self._check(), False
                pending = self._choose(self._pending(outcome))
                # A file is first held in memory and checked again, so that its edits surely fit what was read.
                touched = {one.filename: (one, finding) for finding in pending for one in changes_of(finding)}
                if not (fresh := touched.keys() - self._drafts.keys()):
                    return pending
                for change, finding in map(touched.__getitem__, fresh):
                    self._hold(change, "" if change.filename in outcome.files else finding.location.filename)

        settled = settle(find, lambda path: self._drafts[path].text, self._accept, unsafe=self._unsafe)
        for finding, objection in settled.attempts:
            if objection:
                name = self._name(finding.location.filename)
                terminal.warning(f"The fix for {finding.code} in {name} was dropped: the result {objection}.")
        for path, findings in settled.restless.items():
            codes = ", ".join(sorted({finding.code for finding in findings}))
            terminal.warning(f"The fixes for {codes} in {self._name(path)} do not settle, so the file was not fixed.")
            for other in self._linked if path in self._linked else [path]:
                self._start_over(other)
        return self._check() if self._is_stale else outcome

    def keep_complete(self, jobs: Jobs) -> Outcome:
        """After `converge`: start again, for the models alone that it left with no fault."""
        finished = jobs.finished(self.changed)
        for draft in self.changed:
            self._start_over(draft.path)
        self._choose = lambda findings: jobs.serving(finished, findings, self.changed)
        self._is_stale = False
        return self.converge(self._check())

    def save(self, outcome: Outcome) -> Outcome:
        """Write the files. The result tells what is on disk now, also where a write was refused."""
        drafts, is_link_broken = self.changed, False
        for draft in sorted(drafts, key=lambda draft: not draft.is_new):  # No import may come before its module.
            try:
                if not (is_link_broken and draft.path in self._linked):
                    draft.save()
                    continue
                terminal.warning(f"{self._name(draft.path)} was not fixed either, as its fixes need that file.")
            except writing.ChangedMeanwhile:
                terminal.warning(f"{self._name(draft.path)} changed while it was being checked, so it was not fixed.")
            except OSError as error:
                terminal.error(f"Cannot write {self._name(draft.path)}: {error.strerror}.")
                self.could_not_write = True
            is_link_broken |= draft.path in self._linked
            self._start_over(draft.path)
            self._checker.set_text(draft.path, None)
        return outcome if len(drafts) == len(self.changed) else self._check()

    def _pending(self, outcome: Outcome) -> list[Finding]:
        pending = []
        reported = set(outcome.files) - self._abandoned
        for finding in outcome.analysis.findings:
            path = finding.location.filename
            if path not in reported:
                continue
            if self._suppress:
                finding = as_suppression(finding, self._checker.documents.text(path))
            others = {change.filename for change in changes_of(finding)} - {path}
            is_within_reach = not (others and self._is_piped) and others.isdisjoint(self._abandoned)
            is_asked_for = all(one.filename in reported for one in changes_of(finding) if one.only_if_checked)
            if is_applicable(finding, self._unsafe) and is_within_reach and is_asked_for:
                pending.append(finding)
        return pending

    def _hold(self, change: FileChange, beside: str) -> None:
        path = change.filename
        try:
            draft = Draft.new(path) if change.is_new else Draft.open(path, read_bytes(path))
            self._originals[path] = draft._replace(beside=beside)
        except (OSError, DecodeError, BrokenNotebook):
            self._abandoned.add(path)
        else:
            self._show(self._originals[path])

    def _accept(self, applied: Mapping[str, Applied]) -> str:
        try:
            drafts = [self._drafts[path].edited(change.edits) for path, change in applied.items()]
        except BadEdit as reason:
            return str(reason)
        for draft in drafts:
            self._show(draft)
            self._fixed[draft.path] += len(applied[draft.path].fixed)
        for finding in (finding for change in applied.values() for finding in change.fixed):
            if (changes := changes_of(finding))[1:]:
                self._linked.update(change.filename for change in changes)
        return ""

    def _show(self, draft: Draft) -> None:
        self._drafts[draft.path], self._is_stale = draft, True
        draft.show_to(self._checker)

    def _start_over(self, path: str) -> None:
        self._show(self._originals[path])
        self._fixed.pop(path, None)
