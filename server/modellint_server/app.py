"""Put the server together and run it."""

import argparse

from modellint import __version__
from modellint_server.features import actions, configuration, diagnostics, fix_all, hover, lenses, sync, workspace_check
from modellint_server.server import Server
from modellint_server.stdio import claim_streams

FEATURES = (sync, configuration, diagnostics, actions, fix_all, hover, lenses, workspace_check)


def serve() -> int:
    parser = argparse.ArgumentParser(
        prog="modellint-server",
        description="modellint's language server. An editor starts it, and talks to it on standard input and output.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--stdio", action="store_true", help="the default and only transport")
    parser.parse_args()

    server = Server()
    for feature in FEATURES:
        feature.register(server)
    server.start_io(*claim_streams())
    return 0 if server.protocol.was_shut_down else 1
