"""Diagnostics for open documents: pulled, or pushed to a client that cannot pull."""

from collections import Counter
from typing import NamedTuple

from lsprotocol import types

from modellint_server.analysis.messages import Problem, Report
from modellint_server.convert import to_diagnostic
from modellint_server.server import Server

_OPTIONS = types.DiagnosticOptions(identifier="modellint", inter_file_dependencies=True, workspace_diagnostics=False)


def register(server: Server) -> None:
    diagnostics = _Diagnostics(server)
    server.findings.listeners.append(diagnostics.announce)
    server.on_change.append(diagnostics.forget_closed)

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, _OPTIONS)
    async def pull(params: types.DocumentDiagnosticParams) -> types.RelatedFullDocumentDiagnosticReport:
        problems = await diagnostics.pull(params.text_document.uri)
        return types.RelatedFullDocumentDiagnosticReport([to_diagnostic(problem) for problem in problems])


class _Shown(NamedTuple):
    version: int | None
    problems: list[Problem]


class _Diagnostics:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._shown: dict[str, _Shown] = {}
        self._waiting: Counter[str] = Counter()

    @property
    def _client_pulls(self) -> bool:
        return self._server.supports("text_document.diagnostic") is not None

    async def pull(self, uri: str) -> list[Problem]:
        self._waiting += Counter([uri])
        try:
            report = await self._server.findings.report(recheck=True)
        finally:
            self._waiting -= Counter([uri])
        problems = report.problems.get(uri, [])
        if self._client_pulls and uri in self._server.documents.open:
            self._shown[uri] = _Shown(self._server.documents.version(uri), problems)
        return problems

    def announce(self, report: Report) -> None:
        """Bring the client up to date, also for documents that changed only because another file did."""
        now = {
            uri: _Shown(document.version, report.problems.get(uri, []))
            for uri, document in self._server.documents.open.items()
        }
        outdated = [uri for uri in now if self._shown.get(uri) != now[uri]]
        if not self._client_pulls:
            for uri in outdated:
                self._publish(uri, now[uri])
            self._shown = now
            return
        # The client pulls a document that it opened or edited without being asked.
        unnoticed = [
            uri
            for uri in outdated
            if uri in self._shown and self._shown[uri].version == now[uri].version and uri not in self._waiting
        ]
        if unnoticed and self._server.supports("workspace.diagnostics.refresh_support"):
            self._shown.update((uri, now[uri]) for uri in unnoticed)
            self._server.workspace_diagnostic_refresh(None)

    def forget_closed(self, changed: str | None) -> None:
        for uri in self._shown.keys() - self._server.documents.open.keys():
            del self._shown[uri]
            if not self._client_pulls:
                self._publish(uri, _Shown(None, []))

    def _publish(self, uri: str, shown: _Shown) -> None:
        items = [to_diagnostic(problem) for problem in shown.problems]
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, items, shown.version))
