"""Keeps one report in step with the editor."""

import asyncio
from collections.abc import Callable

from modellint_server.analysis.keeping import Keeper
from modellint_server.analysis.messages import CheckOpen, Job, Report, Situation
from modellint_server.analysis.worker import Worker

_SETTLE_SECONDS = 0.5


class Analyst:
    """An edit cancels the running analysis and starts another at once. Edits that arrive meanwhile share that one.

    In a file that much else imports, the first report after an edit is provisional. The exact one follows once
    typing pauses.
    """

    def __init__(self, situation: Callable[[], Situation], configured: asyncio.Event, *, verdicts: bool) -> None:
        self.worker = Worker(background=verdicts)
        self.keeper = Keeper()
        self.listeners: list[Callable[[Report], None]] = []
        self._situation = situation
        self._configured = configured
        self._verdicts = verdicts
        self._report: Report | None = None
        self._task: asyncio.Task[None] | None = None
        self._settling: asyncio.TimerHandle | None = None
        self._stale = False
        self._rescan = False

    def invalidate(self, *, rescan: bool) -> None:
        self._report = None
        self._stale = True
        self._rescan |= rescan
        self.worker.cancel()

    def start(self) -> asyncio.Task[None]:
        if self._settling:
            self._settling.cancel()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._analyse())
        return self._task

    async def report(self, *, recheck: bool = False) -> Report:
        """The report for the text as it is when this returns.

        `recheck` looks at the disk again even if the editor has announced no change. It does not watch installed
        packages, and some editors watch nothing.
        """
        if recheck and self._report is not None and not self._report.is_provisional:
            await asyncio.shield(self.start())
        while self._report is None:
            await asyncio.shield(self.start())
        return self._report

    @property
    def finished(self) -> Report | None:
        """The report for the text as it is, if there is one yet."""
        return self._report

    async def exact_report(self) -> Report:
        while (report := await self.report()).is_provisional:
            await asyncio.shield(self.start())
        return report

    async def close(self) -> None:
        if self._settling:
            self._settling.cancel()
        if self._task:
            self._task.cancel()
        await self.worker.close()

    async def _analyse(self) -> None:
        while True:
            await self._configured.wait()
            rescan = self._rescan
            outcome = await self.worker.run(self._job)
            if isinstance(outcome, Report) and not self._stale:
                break
            self._rescan |= rescan
        self._report = outcome = self.keeper.completed(outcome, self._situation())
        if outcome.is_provisional:
            self._settling = asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self.start)
        for listener in self.listeners:
            listener(outcome)

    def _job(self) -> Job:
        again = self._report is not None
        job = CheckOpen(self._situation(), self._verdicts, self._rescan or again, not (again or self._verdicts))
        self._stale = self._rescan = False
        return job
