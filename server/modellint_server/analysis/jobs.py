"""What each job does."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from modellint.checker import Checker, describe
from modellint.checker.core import Outcome
from modellint.checker.edits import Applied
from modellint.checker.fixing import breaks_syntax, settle
from modellint.config import ConfigError
from modellint.engine import BadEnvironment, Cancelled
from modellint.findings import Analysis, Coverage, Finding
from modellint_server.analysis.checkers import Checkers, folder_of, for_explaining, give
from modellint_server.analysis.messages import (
    GAP,
    Buffer,
    CheckOpen,
    CheckWorkspace,
    Explain,
    Explained,
    FixAll,
    Job,
    Lens,
    Part,
    Problem,
    Progress,
    Report,
    Shaped,
    Situation,
)
from modellint_server.analysis.pages import page
from modellint_server.analysis.placing import Placer, differences
from modellint_server.analysis.shapes import shaped_names

_USER_ERRORS = (ConfigError, BadEnvironment)


class Jobs:
    def __init__(self, cancelled: Callable[[], bool], progress: Callable[[Progress], None]) -> None:
        self._cancelled = cancelled
        self._progress = progress
        self._checkers = Checkers()

    def run(self, job: Job) -> Report:
        if isinstance(job, CheckOpen):
            return self._check_open(job)
        if isinstance(job, Explain):
            return self._explain(job)
        return self._check_workspace(job) if isinstance(job, CheckWorkspace) else self._fix_all(job)

    def warm_up(self, cancelled: Callable[[], bool]) -> None:
        with suppress(Cancelled):
            self._checkers.warm_up(cancelled)

    def _check_open(self, job: CheckOpen) -> Report:
        situation, results = job.situation, _Results()
        if job.rescan:
            self._checkers.rescan(situation.folders)
        groups: dict[str | None, list[str]] = {}
        for buffer in situation.buffers:
            groups.setdefault(folder_of(buffer.path, situation), []).append(buffer.path)
        for folder, paths in groups.items():
            preferences = situation.preferences_of(folder)
            verdicts = job.verdicts and preferences.code_lens
            try:
                checker = self._checkers.get(folder, situation, verdicts=verdicts, shapes=job.verdicts)
                included = [path for path in paths if not checker.is_excluded(path)]
                outcome = checker.run(included, cancelled=self._cancelled, provisional=job.provisional)
            except _USER_ERRORS as error:
                results.errors.append(str(error))
                continue
            results.is_provisional |= checker.is_provisional
            results.syntax_errors.update(
                found.location.filename for found in outcome.analysis.findings if found.name == "syntax-error"
            )
            placer = Placer(checker, situation)
            if job.verdicts:
                results.add_lenses(outcome.analysis, placer)
                for path in included:
                    names, text = outcome.analysis.shapes.names, checker.documents.text(path)
                    results.add_shapes(shaped_names(names, path, text, placer, preferences.inlay_hints))
            else:
                results.add_problems(outcome, placer, lambda path: True)
        return results.report()

    def _check_workspace(self, job: CheckWorkspace) -> Report:
        situation, results = job.situation, _Results()
        self._checkers.rescan(situation.folders)
        for folder in situation.folders:
            try:
                checker = self._checkers.get(folder, situation)
                advance = functools.partial(self._advance, folder)
                # A walk of the folder would miss a file that was never saved.
                paths = [buffer.path for buffer in situation.buffers if folder_of(buffer.path, situation) == folder]
                paths = [folder, *(path for path in paths if not checker.is_excluded(path))]
                outcome = checker.run(paths, progress=advance, cancelled=self._cancelled)
            except _USER_ERRORS as error:
                results.errors.append(str(error))
                continue
            # A workspace folder inside this one has settings of its own.
            results.add_problems(outcome, Placer(checker, situation), functools.partial(_is_in, folder, situation))
        return results.report()

    def _advance(self, folder: str, done: int, total: int) -> None:
        if done == total or done % max(total // 100, 1) == 0:
            self._progress(Progress(folder, done, total))

    def _explain(self, job: Explain) -> Report:
        from modellint.explain import explain

        explained = Explained()
        for folder in job.situation.folders:
            checker_for = functools.cache(functools.partial(for_explaining, folder, job.situation))
            try:
                found = explain(job.log, checker_for, cancelled=self._cancelled)
                problems = tuple(map(Placer(checker_for(()), job.situation).problem, found.findings))
            except _USER_ERRORS as error:
                return Report(errors=(str(error),))
            rules = tuple((rule.code, rule.name, page(rule.code)) for rule in found.rules)
            explained = Explained(found.error, problems, rules, found.note)
            if problems:
                break
        return Report(explained=explained)

    def _fix_all(self, job: FixAll) -> Report:
        situation = job.situation
        original = situation.buffer_of(job.uri)
        if original is None:
            return Report()
        try:
            checker = self._checkers.get(folder_of(original.path, situation), situation)
            fixed = original if checker.is_excluded(original.path) else self._fixed(checker, original)
        except _USER_ERRORS as error:
            return Report(errors=(str(error),))
        changes = [
            change
            for before, after in zip(original.parts, fixed.parts)
            for change in differences(before.uri, before.text, after.text, situation.encoding)
        ]
        return Report(changes=tuple(changes))

    def _fixed(self, checker: Checker, buffer: Buffer) -> Buffer:
        """The next job gives the checker the editor's text again."""
        path, documents, fixed = buffer.path, checker.documents, buffer

        def find() -> list[Finding]:
            findings = checker.check([path], cancelled=self._cancelled).findings
            return [finding for finding in findings if finding.location.filename == path]

        def accept(applied: Mapping[str, Applied]) -> str:
            nonlocal fixed
            text, _, edits = applied[path]
            texts: Iterable[str] = ["\ufeff" * buffer.parts[0].text.startswith("\ufeff") + text]
            if notebook := documents.notebook(path):
                if not (edited := notebook.edited(edits)):
                    return "would not fit the notebook's cells"
                text, texts = edited.text, edited.cells
            if breaks_syntax(documents.text(path), text):
                return "would not parse"
            fixed = buffer._replace(parts=tuple(Part(part.uri, own) for part, own in zip(buffer.parts, texts)))
            give(checker, fixed)
            return ""

        return buffer if settle(find, documents.text, accept, unsafe=False).restless else fixed


def _is_in(folder: str, situation: Situation, path: str) -> bool:
    return folder_of(path, situation) == folder


class _Results:
    def __init__(self) -> None:
        self.errors: list[str] = []
        self.is_provisional = False
        self.syntax_errors: Counter[str] = Counter()
        self._problems: dict[str, list[Problem]] = {}
        self._gaps: dict[str, list[Problem]] = {}
        self._coverage = Coverage()
        self._lenses: dict[str, list[Lens]] = {}
        self._shapes: dict[str, list[Shaped]] = {}

    def add_problems(self, outcome: Outcome, placer: Placer, is_wanted: Callable[[str], bool]) -> None:
        analysis, before = outcome.analysis, self._coverage
        followed, unfollowed, gaps, _ = analysis.coverage
        self._coverage = Coverage(before.followed + followed, before.unfollowed + unfollowed, before.gaps + gaps)
        unknown = [
            Finding(GAP, "not-followed", "warning", gap.message, (), False, gap.location, advice=gap.advice)
            for gap in gaps
            if gap.location
        ]
        for findings, by_uri in (
            (analysis.findings, self._problems),
            (unknown, self._problems if outcome.fails_on_gaps else self._gaps),
        ):
            for problem in (placer.problem(found) for found in findings if is_wanted(found.location.filename)):
                by_uri.setdefault(problem.span.uri, []).append(problem)
        # The configuration file is seldom open, and a deployment that is not checked must not pass unseen.
        if not any(found.name == "syntax-error" for found in analysis.findings):
            self.errors += [
                f"{found.location.filename}:{found.location.start.row}: {found.message} {found.advice}".strip()
                for found in analysis.findings
                if found.name == "unresolved-deployment"
            ]
        self.errors += [f"Internal error in {failure.filename}: {failure.message}" for failure in analysis.failures]

    def add_lenses(self, analysis: Analysis, placer: Placer) -> None:
        for model in analysis.models:
            if model.verdicts:
                span = placer.span(model.location)
                self._lenses.setdefault(span.uri, []).append(Lens(span, " · ".join(map(describe, model.verdicts))))

    def add_shapes(self, names: Iterable[Shaped]) -> None:
        for name in names:
            self._shapes.setdefault(name.span.uri, []).append(name)

    def report(self) -> Report:
        errors = tuple(dict.fromkeys(self.errors))
        return Report(
            self._problems,
            self._lenses,
            errors=errors,
            is_provisional=self.is_provisional,
            syntax_errors=self.syntax_errors,
            gaps=self._gaps,
            coverage=self._coverage,
            shapes=self._shapes,
        )
