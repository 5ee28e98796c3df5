"""Keeps one report in step with the editor."""

import asyncio
from collections.abc import Callable

from modellint_server.analysis.messages import CheckOpen, Job, Report, Situation
from modellint_server.analysis.worker import Worker


class Analyst:
    """No timer delays an analysis. An edit cancels the running one, and edits that arrive meanwhile share the next."""

    def __init__(self, situation: Callable[[], Situation], configured: asyncio.Event, *, verdicts: bool) -> None:
        self.worker = Worker(background=verdicts)
        self.listeners: list[Callable[[Report], None]] = []
        self._situation = situation
        self._configured = configured
        self._verdicts = verdicts
        self._report: Report | None = None
        self._task: asyncio.Task[None] | None = None
        self._stale = False
        self._rescan = False

    def invalidate(self, *, rescan: bool) -> None:
        self._report = None
        self._stale = True
        self._rescan |= rescan
        self.worker.cancel()

    def start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._analyse())
        return self._task

    async def report(self, *, recheck: bool = False) -> Report:
        """The report for the text as it is when this returns.

        `recheck` looks at the disk again even if the editor has announced no change. It does not watch installed
        packages, and some editors watch nothing.
        """
        if recheck and self._report is not None:
            await asyncio.shield(self.start())
        while self._report is None:
            await asyncio.shield(self.start())
        return self._report

    async def _analyse(self) -> None:
        while True:
            await self._configured.wait()
            rescan = self._rescan
            outcome = await self.worker.run(self._job)
            if isinstance(outcome, Report) and not self._stale:
                break
            self._rescan |= rescan
        self._report = outcome
        for listener in self.listeners:
            listener(outcome)

    def _job(self) -> Job:
        job = CheckOpen(self._situation(), self._verdicts, self._rescan or self._report is not None)
        self._stale = self._rescan = False
        return job
