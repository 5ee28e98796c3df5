"""Put the server together and run it."""

import argparse

from modellint import __version__
from modellint_server.features import (
    actions,
    configuration,
    diagnostics,
    explain,
    fix_all,
    hints,
    hover,
    lenses,
    lifetime,
    sync,
    workspace_check,
)
from modellint_server.server import Server
from modellint_server.stdio import claim_streams

FEATURES = (
    lifetime,
    sync,
    configuration,
    diagnostics,
    actions,
    fix_all,
    hover,
    hints,
    lenses,
    workspace_check,
    explain,
)


def serve() -> int:
    parser = argparse.ArgumentParser(
        prog="modellint-server",
        description="modellint's language server. An editor starts it, and talks to it on standard input and output.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--stdio", action="store_true", help="the default and only transport")
    parser.add_argument("--clientProcessId", type=int, metavar="PID", help="end when this process does")

    server = Server(parser.parse_args().clientProcessId)
    for feature in FEATURES:
        feature.register(server)
    server.start_io(*claim_streams())
    return 0 if server.protocol.was_shut_down else 1
