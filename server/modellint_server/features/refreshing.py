"""The client asks again by itself for the document that it edited, but not for the others."""

import asyncio
from collections.abc import Callable

from modellint_server.server import Server

_QUIET_SECONDS = 0.5


class Refresher:
    """Tells the client to ask again, once typing pauses."""

    def __init__(self, server: Server, capability: str, refresh: Callable[[None], object]) -> None:
        self.asked: set[str] = set()
        """The documents that the client has asked about."""
        self._server = server
        self._capability = capability
        self._refresh = refresh
        self._timer: asyncio.TimerHandle | None = None
        server.on_change.append(self._changed)

    def _changed(self, uri: str | None) -> None:
        self.asked &= self._server.documents.open.keys()
        if self.asked - {uri} and self._server.supports(self._capability):
            if self._timer:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._refresh, None)
