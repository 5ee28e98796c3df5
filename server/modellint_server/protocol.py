"""Answers for the requests that pygls would leave hanging."""

import json
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol


class Protocol(LanguageServerProtocol):
    was_initialized = False
    was_shut_down = False

    # These would keep pygls's own copy of each document, which `Documents` replaces.
    lsp_text_document__did_open: Any = None
    lsp_text_document__did_change: Any = None
    lsp_text_document__did_close: Any = None
    lsp_notebook_document__did_open: Any = None
    lsp_notebook_document__did_change: Any = None
    lsp_notebook_document__did_close: Any = None

    def structure_message(self, data: dict[str, Any]) -> Any:
        is_call = "jsonrpc" in data and "method" in data
        if is_call:
            data.setdefault("params", None)
        try:
            return super().structure_message(data)  # type: ignore[no-untyped-call,unused-ignore]
        except JsonRpcException:
            if is_call and "id" in data:
                self._refuse(data["id"], types.ErrorCodes.InvalidParams, f"Invalid parameters for {data['method']}.")
            raise

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        if method in (None, types.EXIT) or not (refusal := self._refusal(method)):
            self.was_initialized |= method == types.INITIALIZE
            self.was_shut_down |= method == types.SHUTDOWN
            super().handle_message(message)
        elif hasattr(message, "id"):
            self._refuse(message.id, *refusal)

    def _refusal(self, method: str | None) -> tuple[int, str] | None:
        if self.was_shut_down:
            return types.ErrorCodes.InvalidRequest, "The server has shut down."
        if not self.was_initialized and method != types.INITIALIZE:
            return types.ErrorCodes.ServerNotInitialized, "The server is not initialized yet."
        return None

    def _refuse(self, request: int | str, code: int, message: str) -> None:
        """pygls has no public way to answer a request that reaches no handler."""
        body = json.dumps({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}).encode()
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
