"""Ending: when the editor asks, or when its process is gone."""

import asyncio
import os
import sys

from lsprotocol import types

from modellint_server.server import Server

_POLL_SECONDS = 2


def register(server: Server) -> None:
    @server.feature(types.SHUTDOWN)
    async def shutdown(params: None) -> None:
        await server.close()


async def end_with(server: Server, editor: int) -> None:
    """An editor that crashes may leave the server's input open, in a process that inherited it."""
    # On Windows, signal 0 is Ctrl-C. From inside a container, the editor's process is never visible.
    if sys.platform == "win32" or editor <= 0 or not _is_alive(editor):
        return
    while _is_alive(editor):
        await asyncio.sleep(_POLL_SECONDS)
    await server.close()
    os._exit(1)  # An orderly exit would wait for the thread that reads the input.


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
