"""Answers for the requests that pygls would leave hanging."""

from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol


class Protocol(LanguageServerProtocol):
    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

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
            super().handle_message(message)
        elif hasattr(message, "id"):
            self._refuse(message.id, *refusal)

    def _refusal(self, method: str | None) -> tuple[int, str] | None:
        if self._shutdown:
            return types.ErrorCodes.InvalidRequest, "The server has shut down."
        if self._workspace is None and method != types.INITIALIZE:
            return types.ErrorCodes.ServerNotInitialized, "The server is not initialized yet."
        return None

    def _refuse(self, request: int | str, code: int, message: str) -> None:
        self._send_response(request, error=types.ResponseError(code=code, message=message))
