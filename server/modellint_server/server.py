"""The state that the features share."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from modellint import __version__
from modellint_server.analysis.analyst import Analyst
from modellint_server.analysis.messages import Situation
from modellint_server.documents import Documents
from modellint_server.preferences import Preferences
from modellint_server.protocol import Protocol

_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    notebook_selector=[types.NotebookDocumentFilterWithCells(cells=[types.NotebookCellLanguage(language="python")])]
)
logger = logging.getLogger(__name__)


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, editor_process: int | None = None) -> None:
        super().__init__("modellint", __version__, types.TextDocumentSyncKind.Full, _NOTEBOOKS, protocol_cls=Protocol)
        self.editor_process = editor_process
        self.documents = Documents()
        self.folders: dict[str, Preferences] = {}
        self.preferences = Preferences()
        self.trusted = True
        self.brief_hover = False
        """Whether the client puts a diagnostic's message in the hover by itself."""
        self.wants_status = False
        """Whether the client shows the errors of `modellint/status` for as long as they last."""
        self.configured = asyncio.Event()
        """Unset while settings are being fetched, so that nothing is analysed under the wrong ones."""
        self.findings = Analyst(self.situation, self.configured, verdicts=False)
        self.verdicts = Analyst(self.situation, self.configured, verdicts=True)
        """Verdicts and shapes take more analysis. They have their own process, so diagnostics never wait."""
        self.on_change: list[Callable[[str | None], None]] = []
        self.on_disk_change: list[Callable[[str], None]] = []
        self.on_close: list[Callable[[], Awaitable[None]]] = [self.findings.close, self.verdicts.close]
        self._tasks: set[asyncio.Task[None]] = set()
        self._errors: dict[str, Sequence[str]] = {}
        self.findings.listeners.append(lambda report: self.set_errors("findings", report.errors))

    @property
    def encoding(self) -> str:
        encoding = self.workspace.position_encoding or "utf-16"
        return encoding.value if isinstance(encoding, types.PositionEncodingKind) else encoding

    def supports(self, capability: str) -> Any:
        """A client capability by its dotted name, or None."""
        value: Any = self.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def situation(self) -> Situation:
        buffers = tuple(self.documents.buffers())
        return Situation(buffers, dict(self.folders), self.preferences, self.encoding, self.trusted)

    def changed(self, uri: str | None = None, *, rescan: bool = True) -> None:
        """Something that findings depend on has changed: the document `uri`, or else the disk or the settings."""
        if uri:
            self.documents.note_use(uri)
        self.findings.invalidate(rescan=rescan)
        self.verdicts.invalidate(rescan=rescan)
        self.findings.start()
        for listener in self.on_change:
            listener(uri)

    def forget_kept(self) -> None:
        self.findings.keeper.forget()
        self.verdicts.keeper.forget()

    async def close(self) -> None:
        await asyncio.gather(*(close() for close in self.on_close))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run in the background. Notification handlers use this, as pygls never frees one that is a coroutine."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.window_log_message(types.LogMessageParams(kind, message))
        # A notification shows only its first words, which a full path would fill.
        if len(self.folders) == 1 and os.path.basename(folder := min(self.folders)):
            message = message.replace(folder + os.sep, "")
        self.window_show_message(types.ShowMessageParams(kind, f"modellint: {message}"))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """To the log only: a malformed message is nothing that the user can act on."""
        logger.error("%s: %s", source.__name__, error)

    def set_errors(self, source: str, errors: Sequence[str], *, repeat: bool = False) -> None:
        """What now keeps one source from working. Each is announced once, unless it answers a command."""
        before = self._all_errors()
        self._errors[source] = errors
        for error in errors:
            if repeat or error not in before:
                self.tell(error, types.MessageType.Error)
        if self.wants_status and (now := self._all_errors()) != before:
            self.protocol.notify("modellint/status", {"errors": now})

    def _all_errors(self) -> list[str]:
        return sorted({error for errors in self._errors.values() for error in errors})
