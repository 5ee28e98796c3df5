"""One project's analysis, kept up to date. Only jobs that read something which changed are done again."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from modellint.engine import codec
from modellint.engine.cache import Cache
from modellint.engine.records import Cancelled, Job, Record
from modellint.engine.scope import with_importers
from modellint.engine.worker import Setup
from modellint.findings import Analysis, Failure
from modellint.project import Files, checked_packages, find_environment
from modellint.settings import Settings

if TYPE_CHECKING:
    from modellint.engine.pool import Pool
    from modellint.engine.retyping import Retyping
    from modellint.engine.runner import Runner

# A worker takes about as long to start, and to read the shared modules again, as it takes to check this much.
_BYTES_PER_WORKER = 300_000
# After its first check, a session writes the cache only once this much work is unsaved, not on each keystroke.
_UNSAVED_SECONDS = 20.0

# Importers this small are evaluated again at once, even for a check that may be provisional.
_PROMPT_BYTES = 40_000

Progress = Callable[[int, int], None]


class Session:
    """Use it from one thread at a time. The callbacks of `check` are called on another thread."""

    def __init__(
        self, settings: Settings, root: str, *, cache_dir: str | None = None, jobs: int = 1, trusted: bool = True
    ) -> None:
        self.is_provisional = False
        """Whether the last answer used outdated evidence, so that an exact check should follow."""
        self._settings = settings
        self._root = root
        self._cache_dir = cache_dir
        self._jobs = jobs
        self._trusted = trusted
        self._files = Files()
        self._setup: Setup | None = None
        self._cache: Cache | None = None
        self._runner: Runner | None = None
        self._pool: Pool | None = None
        self._records: dict[Job, Record] = {}
        self._unverified: dict[Job, Record] | None = None
        """Records from the disk, from workers or from before an edit. None until the disk has been read."""
        self._carried: dict[Job, Record] = {}
        """Results that typing has outdated, with their positions brought up to date."""
        self._retyping: Retyping | None = None
        self._typed: dict[str, str] = {}
        """The buffers as the last check saw them."""
        self._unsaved = _UNSAVED_SECONDS
        self._is_dirty = False
        self._interrupted = False
        self._cancelled: Callable[[], bool] | None = None

    def set_text(self, path: str, text: str | None) -> None:
        """Check this text in place of the file, which need not exist. None returns to the disk."""
        self._files.set_text(path, text)

    def check(
        self,
        reported: Sequence[str],
        project_files: Sequence[str],
        *,
        progress: Progress | None = None,
        cancelled: Callable[[], bool] | None = None,
        provisional: bool = False,
    ) -> Analysis:
        """The findings in `reported`, with evidence from all `project_files`. Raises Cancelled or BadEnvironment.

        With `provisional`, an edit to a buffer need not wait for the many unreported files that import it:
        what they said before the edit stands in for them. So it does for all but one of the buffer's own models.
        """
        self.is_provisional = False
        question = sorted(set(reported)), sorted({*reported, *project_files})
        self._update(question[1])
        # A caller that is about to type needs the records themselves, to carry them across its first edit.
        is_one_off = self._unverified is None and not provisional
        if self._cache and is_one_off and (answer := self._cache.answer(question, self._files)):
            return answer
        from modellint.engine.stack import run_deep

        self._interrupted, self._cancelled = False, cancelled
        return run_deep(lambda: self._analyse(*question, progress, provisional), self._interrupt)

    def warm_up(self, paths: Iterable[str], cancelled: Callable[[], bool]) -> None:
        """Read what these files need, if their results came from the cache, so that a first edit is as quick as any.

        Raises Cancelled.
        """
        from modellint.engine.stack import run_deep

        if self._setup is None:
            return
        runner = self._own_runner(self._setup)
        jobs = [job for path in paths if (job := Job("result", path)) in self._records and job not in runner.done]
        if jobs:
            self._interrupted, self._cancelled = False, cancelled
            run_deep(lambda: list(map(runner.run, jobs)), self._interrupt)

    def _update(self, paths: list[str]) -> None:
        environment = find_environment(self._settings.python, self._root, trusted=self._trusted)
        setup = Setup(self._root, self._settings, environment, checked_packages(paths, self._root), self._files.buffers)
        changed = self._files.refresh()
        if setup != self._setup:
            self._setup, self._runner, self._records, self._unverified = setup, None, {}, None
            self._carried, self._retyping = {}, None
            if self._cache_dir:
                self._cache = Cache(self._cache_dir, (self._root, self._settings, setup.checked), environment)
        elif changed and self._unverified is not None:
            outdated = {job: one for job, one in self._records.items() if not one.reads.keys().isdisjoint(changed)}
            for job in outdated:
                self._unverified[job] = self._records.pop(job)  # An undo may make it true again.
            self._carry(outdated, changed)
            if self._runner:
                self._runner.forget(changed)
        self._typed = dict(self._files.buffers)

    def _carry(self, outdated: dict[Job, Record], changed: set[str]) -> None:
        from modellint.engine.carrying import Shift, carry

        buffers = self._files.buffers
        typed = changed & buffers.keys() & self._typed.keys()
        shifts = {path: Shift.between(self._typed[path], buffers[path]) for path in typed}
        earlier, self._carried = self._carried | outdated, {}
        for job, record in earlier.items():
            is_evidence = job.kind == "result" and job.path not in buffers and job not in self._records
            if is_evidence and not record.failure and record.reads.keys().isdisjoint(changed - typed):
                self._carried[job] = Record(record.reads, carry(record.value(job.kind), shifts))

    def _stand_ins(self, jobs: list[Job], reported: list[str]) -> dict[Job, Record]:
        own = set(reported)
        waiting = [job for job in jobs if job in self._carried and job.path not in own and not self._current(job)]
        is_prompt = sum(self._files.size(job.path) for job in waiting) <= _PROMPT_BYTES
        stand_ins = {} if is_prompt else {job: self._carried[job] for job in waiting}
        assert self._setup is not None
        for job in [Job("result", path) for path in reported]:
            retyped = self._retyping.of(job.path) if self._retyping and not self._current(job) else None
            if retyped and (record := self._own_runner(self._setup).retype(job, retyped)):
                stand_ins[job] = record
        return stand_ins

    def _interrupt(self) -> None:
        self._interrupted = True
        if pool := self._pool:
            pool.stop()

    def _poll(self) -> None:
        if self._interrupted or (self._cancelled and self._cancelled()):
            raise Cancelled

    def _analyse(self, reported: list[str], paths: list[str], progress: Progress | None, provisional: bool) -> Analysis:
        from modellint.engine.dormant import hush
        from modellint.engine.merge import merge

        started = time.monotonic()
        scans = self._complete([Job("imports", path) for path in paths] if reported and reported != paths else [])
        imports = {job.path: record.value(job.kind) or () for job, record in scans.items()}
        scope, gaps = with_importers(reported, imports, exact=self._settings.exact)
        declaring = {deployment.file for deployment in self._settings.deployments}
        scope = declaring if self._settings.only_deployments else scope | declaring
        jobs = [*(Job("result", path) for path in sorted(scope)), *(Job("problems", path) for path in reported)]
        stand_ins = self._stand_ins(jobs, reported) if provisional else {}
        done = stand_ins | self._complete([job for job in jobs if job not in stand_ins], progress)
        if self._files.buffers:
            from modellint.engine.retyping import Retyping

            self._retyping = self._retyping or Retyping(self._files)
            self._retyping.keep({job.path: record for job, record in done.items() if job.kind == "result"})
        records = scans | {job: done[job] for job in jobs}
        values: dict[str, list[Any]] = {"result": [], "problems": [], "imports": []}
        failures = {}
        for job, record in records.items():
            if record.failure:
                failures[job.path] = Failure(job.path, record.failure)
            else:
                values[job.kind].append(record.value(job.kind))
        analysis = merge(values["result"], frozenset(reported) | declaring, self._settings)

        def imported() -> set[str]:
            found = self._complete([Job("imports", path) for path in paths])
            records.update(found)
            return {name for job, record in found.items() for name in record.value(job.kind) or ()}

        assert self._setup is not None
        findings = [
            *hush(analysis.findings, self._setup.environment, imported),
            *(finding for found in values["problems"] for finding in found),
        ]
        analysis = analysis._replace(
            findings=tuple(sorted(findings, key=lambda finding: (finding.location, finding.code))),
            coverage=analysis.coverage._replace(gaps=analysis.coverage.gaps + gaps),
            failures=(*analysis.failures, *sorted(failures.values())),
        )
        self._unsaved += time.monotonic() - started
        self.is_provisional = bool(stand_ins)
        if not stand_ins:
            self._save((reported, paths), records.values(), analysis)
        return analysis

    def _complete(self, jobs: list[Job], progress: Progress | None = None) -> dict[Job, Record]:
        """A record for each job, in the order of the jobs."""
        records = {job: record for job in jobs if (record := self._current(job))}
        batches: dict[str, tuple[Job, ...]] = {}
        for job in jobs:
            if job not in records:
                batches[job.path] = (*batches.get(job.path, ()), job)
        total = len({job.path for job in jobs})
        done = total - len(batches)
        self._poll()
        try:
            for finished in self._run(list(batches.values())):
                records |= finished
                if finished:
                    self._is_dirty = True
                    done += 1
                    if progress:
                        progress(done, total)
                self._poll()
        finally:
            if pool := self._pool:
                self._pool = None
                pool.stop()
        return {job: records[job] for job in jobs}

    def _current(self, job: Job) -> Record | None:
        """The job's record, if there is one that is still true."""
        if record := self._records.get(job):
            return record
        if self._unverified is None:
            self._unverified = self._cache.records() if self._cache else {}
        record = self._unverified.get(job)
        if record is None or job.path not in record.reads or not record.is_current(self._files):
            return None
        try:
            record.value(job.kind)
        except codec.Malformed:
            return None
        self._records[job] = self._unverified.pop(job)
        return record

    def _run(self, batches: list[tuple[Job, ...]]) -> Iterator[dict[Job, Record]]:
        if not batches:
            return
        assert self._setup and self._unverified is not None
        sizes = {batch: self._files.size(batch[0].path) for batch in batches}
        work = sum(size for batch, size in sizes.items() if batch[0].kind == "result")
        if (workers := min(self._jobs, len(batches), work // _BYTES_PER_WORKER)) > 1:
            from modellint.engine.pool import Pool

            self._pool = Pool(self._setup, workers)
            self._poll()
            for finished in self._pool.run(sizes):
                self._unverified |= finished  # The worker had its own view of the disk.
                for job in finished:
                    self._current(job)
                sizes.pop(tuple(finished), None)
                yield finished
        for batch in sizes:
            self._poll()
            finished = {job: self._own_runner(self._setup).run(job) for job in batch}
            self._records |= finished
            yield finished

    def _own_runner(self, setup: Setup) -> "Runner":
        if self._runner is None:
            from modellint.engine.runner import Runner

            self._runner = Runner(setup.project(self._files), self._settings)
            self._runner.project.checkpoint = self._poll
        return self._runner

    def _save(self, question: object, used: Iterable[Record], analysis: Analysis) -> None:
        if not self._cache or self._unsaved < _UNSAVED_SECONDS:
            return
        self._unsaved = 0.0
        if self._is_dirty:
            self._is_dirty = False
            others = {job: one for job, one in (self._unverified or {}).items() if self._files.size(job.path)}
            self._cache.save_records(others | self._records)
        states: set[tuple[str, str]] = set()
        for record in used:
            states.update(record.reads.items())
        # A path with two states changed during the run.
        if not analysis.failures and len(united := dict(states)) == len(states):
            self._cache.save_answer(question, united, analysis)
