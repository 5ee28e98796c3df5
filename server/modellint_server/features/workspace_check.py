"""The command that checks the whole workspace. From then on, the findings of closed files follow the project."""

import asyncio
import contextlib
import os
import uuid
from collections.abc import AsyncIterator, Callable

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from modellint.checker.verdicts import coverage_text, plural
from modellint.config.patterns import is_inside
from modellint_server.analysis.messages import CheckWorkspace, Problem, Progress, Report
from modellint_server.analysis.worker import Worker
from modellint_server.convert import to_diagnostic
from modellint_server.documents import path_of
from modellint_server.server import Server

# Closed files are brought up to date once nothing has changed for this long.
_QUIET_SECONDS = 1


def register(server: Server) -> None:
    check = _WorkspaceCheck(server)
    server.on_change.append(check.follow)
    server.on_disk_change.append(check.drop)
    server.on_close.append(check.close)

    @server.command("modellint.server.checkWorkspace")
    async def check_workspace() -> None:
        await check.run()


class _WorkspaceCheck:
    """Its findings are pushed for closed files. An open file shows live ones instead."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # A process of its own, so that typing stays responsive. It remembers, and redoes only what a change affects.
        self._worker = Worker(background=True)
        self._shown: dict[str, list[Problem]] = {}
        self._running = False
        self._following = False
        self._changes = 0
        self._timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        server = self._server
        await server.configured.wait()
        if self._running or not server.folders:
            server.tell("The workspace is being checked already." if self._running else "Open a folder to check.")
            return
        self._running, changes = True, self._changes
        try:
            async with _progress(server, self._worker.cancel) as advance:
                outcome = await self._worker.run(self._job, advance)
        finally:
            self._running = False
        if isinstance(outcome, Report):
            self._following = True
            self._show(outcome)
            self._summarise(outcome)
        elif not self._following:
            await self._worker.close()
        if changes != self._changes or not isinstance(outcome, Report):
            self.follow(None)

    def follow(self, uri: str | None) -> None:
        """After any change."""
        self._changes += 1
        if uri and (path := path_of(uri)):
            self.drop(path)
        if self._following and not self._running:
            self._worker.cancel()
            if self._timer:
                self._timer.cancel()
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_QUIET_SECONDS, lambda: self._server.spawn(self._update()))

    def drop(self, path: str) -> None:
        """At once, for a file or folder that was opened or has changed."""
        for uri in [uri for uri in self._shown if is_inside(path_of(uri) or "", path)]:
            self._publish(uri, [])

    async def close(self) -> None:
        self._following = False
        await self._worker.close()

    def _job(self) -> CheckWorkspace:
        return CheckWorkspace(self._server.situation())

    async def _update(self) -> None:
        await self._server.configured.wait()
        changes = self._changes
        outcome = await self._worker.run(self._job) if self._following else None
        if isinstance(outcome, Report) and changes == self._changes:
            self._show(outcome)
            self._server.set_errors("workspace", outcome.errors)

    def _show(self, report: Report) -> None:
        # By path, because the client may spell a URI differently. A cell's URI has none.
        live = {None, *self._server.documents.paths()}
        closed = {uri: problems for uri, problems in report.problems.items() if path_of(uri) not in live}
        for uri in sorted({*self._shown, *closed}):
            if self._shown.get(uri) != closed.get(uri):
                self._publish(uri, closed.get(uri, []))

    def _summarise(self, report: Report) -> None:
        self._server.set_errors("workspace", report.errors, repeat=True)
        findings = [problem.finding for problems in report.problems.values() for problem in problems]
        files = {finding.location.filename for finding in findings}
        found = f"{plural(len(findings), 'finding')} in {plural(len(files), 'file')}."
        words = [found if findings else "No findings in the workspace."]
        if report.coverage.gaps:
            words += [coverage_text(report.coverage), "There may be more to find: the log says where."]
        for gap in report.coverage.gaps:
            place = f"{gap.location.filename}:{gap.location.start.row}: " if gap.location else ""
            line = f"{place}{gap.message} {gap.advice}"
            self._server.window_log_message(types.LogMessageParams(types.MessageType.Warning, line))
        if findings or not report.errors:
            self._server.tell(" ".join(words))

    def _publish(self, uri: str, problems: list[Problem]) -> None:
        if problems:
            self._shown[uri] = problems
        else:
            del self._shown[uri]
        items = [to_diagnostic(problem) for problem in problems]
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, items))


@contextlib.asynccontextmanager
async def _progress(server: Server, cancel: Callable[[], None]) -> AsyncIterator[Callable[[Progress], None] | None]:
    bars, token = server.work_done_progress, str(uuid.uuid4())
    if server.supports("window.work_done_progress"):
        with contextlib.suppress(JsonRpcException):
            await bars.create_async(token)
    if token not in bars.tokens:
        yield None
        return

    def advance(step: Progress) -> None:
        if bars.tokens[token].cancelled():
            cancel()
        message = f"{os.path.basename(step.folder)}: {step.done} of {step.total} files"
        bars.report(
            token, types.WorkDoneProgressReport(message=message, percentage=100 * step.done // max(step.total, 1))
        )

    bars.tokens[token].add_done_callback(lambda _: cancel())
    bars.begin(token, types.WorkDoneProgressBegin("modellint: checking the workspace", cancellable=True, percentage=0))
    try:
        yield advance
    finally:
        bars.end(token, types.WorkDoneProgressEnd())
