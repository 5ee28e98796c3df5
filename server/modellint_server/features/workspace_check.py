"""The command that checks every file of the workspace, open or not."""

import contextlib
import os
import uuid
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from modellint_server.analysis.messages import CheckWorkspace, Problem, Progress, Report
from modellint_server.analysis.worker import Worker
from modellint_server.convert import to_diagnostic
from modellint_server.documents import path_of
from modellint_server.server import Server


def register(server: Server) -> None:
    check = _WorkspaceCheck(server)
    server.on_change.append(check.follow_document)
    server.on_disk_change.append(check.drop)

    @server.command("modellint.server.checkWorkspace")
    async def check_workspace() -> None:
        await check.run()


class _WorkspaceCheck:
    """Its findings are pushed for closed files. An open file shows live ones instead, and a changed file loses them."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._found: dict[str, tuple[str, list[Problem]]] = {}
        """By path, because the client may spell a URI differently."""
        self._published: set[str] = set()
        self._running = False

    async def run(self) -> None:
        server = self._server
        await server.configured.wait()
        if self._running or not server.folders:
            server.tell("The workspace is being checked already." if self._running else "Open a folder to check.")
            return
        # A process of its own, so that typing stays responsive and the memory is given back afterwards.
        worker = Worker(background=True)
        self._running = True
        try:
            async with _progress(server, worker.cancel) as advance:
                outcome = await worker.run(lambda: CheckWorkspace(server.situation()), advance)
        finally:
            self._running = False
            await worker.close()
        if isinstance(outcome, Report):
            self._show(outcome)

    def follow_document(self, uri: str | None) -> None:
        """After a file was opened, edited or closed."""
        entry = self._found.get(path_of(uri) or "") if uri else None
        if uri and entry:
            if self._is_open(uri):
                self._hide(entry[0])
            else:
                self._publish(*entry)

    def drop(self, uri: str) -> None:
        """After a file or folder changed on disk."""
        changed = path_of(uri)
        for path in [path for path in self._found if path == changed or path.startswith(f"{changed}{os.sep}")]:
            self._hide(self._found.pop(path)[0])

    def _show(self, report: Report) -> None:
        for uri, _ in self._found.values():
            self._hide(uri)
        self._found = {}
        for uri, problems in report.problems.items():
            if (path := path_of(uri)) and not self._is_unsaved(uri, path):
                self._found[path] = (uri, problems)
                if not self._is_open(uri):
                    self._publish(uri, problems)
        for error in report.errors:
            self._server.tell(error, types.MessageType.Error)
        findings = [problem.finding for problems in report.problems.values() for problem in problems]
        files = {finding.location.filename for finding in findings}
        if findings:
            self._server.tell(f"{_count(len(findings), 'finding')} in {_count(len(files), 'file')}.")
        elif not report.errors:
            self._server.tell("No findings in the workspace.")

    def _is_open(self, uri: str) -> bool:
        documents = self._server.documents
        return path_of(uri) in map(path_of, [*documents.open, *documents.notebooks])

    def _is_unsaved(self, uri: str, path: str) -> bool:
        """Then its findings would be wrong for the file that is left when it is closed."""
        document = self._server.documents.open.get(uri)
        try:
            return document is not None and document.text != Path(path).read_bytes().decode("utf-8-sig", "replace")
        except OSError:
            return True

    def _publish(self, uri: str, problems: list[Problem]) -> None:
        self._published.add(uri)
        items = [to_diagnostic(problem) for problem in problems]
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, items))

    def _hide(self, uri: str) -> None:
        if uri in self._published:
            self._publish(uri, [])
            self._published.remove(uri)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
