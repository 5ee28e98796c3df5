"""A code lens above each model, with its verdicts."""

import asyncio

from lsprotocol import types

from modellint_server.convert import to_range
from modellint_server.server import Server

# Lenses in other files are brought up to date once typing pauses for this long.
_QUIET_SECONDS = 0.5


def register(server: Server) -> None:
    lenses = _Lenses(server)
    server.on_change.append(lenses.refresh_soon)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        return await lenses.of(params.text_document.uri)


class _Lenses:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._asked: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def of(self, uri: str) -> list[types.CodeLens]:
        server = self._server
        self._asked.add(uri)
        # Findings go first: they are what the user is waiting for.
        await server.findings.report()
        if not any(preferences.code_lens for preferences in (server.preferences, *server.folders.values())):
            return []
        report = await server.verdicts.report(recheck=True)
        return [
            types.CodeLens(to_range(lens.span), types.Command(lens.title, "")) for lens in report.lenses.get(uri, [])
        ]

    def refresh_soon(self, changed: str | None) -> None:
        """The client asks again by itself for the document that it edited, but not for the others."""
        self._asked &= self._server.documents.open.keys()
        if self._asked - {changed} and self._server.supports("workspace.code_lens.refresh_support"):
            if self._timer:
                self._timer.cancel()
            refresh = self._server.workspace_code_lens_refresh
            self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, refresh, None)
